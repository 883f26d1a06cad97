package ondisk

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// System is what the rules ask of systemd and rpm.
type System interface {
	// Systemctl runs systemctl and returns its trimmed output.
	Systemctl(args ...string) (string, error)
	// Packaged reports whether an RPM owns the path.
	Packaged(path string) bool
}

// Disk is a node's file system.
type Disk struct {
	Root   string
	System System
}

// The certificate writer keeps these up to date, outside the config.
var unvalidated = []string{
	"/etc/kubernetes/kubelet-ca.crt",
	"/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem",
	"/etc/mco/internal-registry-pull-secret.json",
}

func (d Disk) at(path string) string { return filepath.Join(d.Root, path) }

// Validate returns the first difference between the disk and the config: files first, then units.
func (d Disk) Validate(config Ignition) error {
	for _, file := range config.Storage.Files {
		if slices.Contains(unvalidated, file.Path) {
			continue
		}
		want, err := file.bytes()
		if err != nil {
			return fmt.Errorf("couldn't decode file %q: %w", file.Path, err)
		}
		if err := d.validateFile(file.Path, want, file.mode()); err != nil {
			return err
		}
	}
	for _, unit := range config.Systemd.Units {
		if err := d.validateUnit(unit); err != nil {
			return err
		}
	}
	return nil
}

func (d Disk) validateFile(path string, want []byte, mode fs.FileMode) error {
	info, err := os.Lstat(d.at(path))
	if err != nil {
		return fmt.Errorf("could not stat file %q: %w", path, err)
	}
	if got := info.Mode(); got != mode {
		return fmt.Errorf("mode mismatch for file: %q; expected: %[2]v/%[2]d/%#[2]o; received: %[3]v/%[3]d/%#[3]o", path, mode, got)
	}
	got, err := os.ReadFile(d.at(path))
	if err != nil {
		return fmt.Errorf("could not read file %q: %w", path, err)
	}
	if !bytes.Equal(got, want) {
		return fmt.Errorf("content mismatch for file %q", path)
	}
	return nil
}

func (d Disk) validateUnit(unit Unit) error {
	for _, dropin := range unit.Dropins {
		err := d.validateFile(unit.dropinPath(dropin), []byte(dropin.Contents), 0o644)
		if err != nil && (dropin.Contents != "" || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	if unit.Contents == "" {
		return nil
	}
	if unit.masked() {
		target, err := filepath.EvalSymlinks(d.at(unit.path()))
		if err != nil {
			return fmt.Errorf("state validation: error while evaluation symlink for path %q: %w", unit.path(), err)
		}
		if target != os.DevNull {
			return fmt.Errorf("state validation: invalid unit masked setting. path: %q; expected: /dev/null; received: %s", unit.path(), target)
		}
		return nil
	}
	if err := d.validateFile(unit.path(), []byte(unit.Contents), 0o644); err != nil {
		return err
	}
	// Like the real daemon, this misses a unit that should be enabled and is not.
	if unit.Enabled != nil && !*unit.Enabled {
		if state, _ := d.System.Systemctl("is-enabled", unit.Name); state == "enabled" {
			return fmt.Errorf("unit %q expected enabled=false, but systemd reports %q", unit.Name, state)
		}
	}
	return nil
}
