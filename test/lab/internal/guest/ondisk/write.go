package ondisk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

func backupOf(path string) string { return "/etc/machine-config-daemon/orig" + path + ".mcdorig" }
func markerOf(path string) string { return "/etc/machine-config-daemon/noorig" + path + ".mcdnoorig" }

// Write puts the config's files and units on the disk, and enables and disables units as it says.
func (d Disk) Write(config Ignition) error {
	for _, file := range config.Storage.Files {
		data, err := file.bytes()
		if err != nil {
			return fmt.Errorf("could not decode file %q: %w", file.Path, err)
		}
		if err := d.recordOriginal(file.Path); err != nil {
			return err
		}
		if err := d.WriteFile(file.Path, data, file.mode()); err != nil {
			return err
		}
	}
	byVerb := map[string][]string{}
	for _, unit := range config.Systemd.Units {
		if err := d.writeUnit(unit); err != nil {
			return err
		}
		switch {
		case unit.Enabled == nil:
			_, _ = d.System.Systemctl("preset", unit.Name)
		case *unit.Enabled:
			byVerb["enable"] = append(byVerb["enable"], unit.Name)
		default:
			byVerb["disable"] = append(byVerb["disable"], unit.Name)
		}
	}
	for verb, names := range byVerb {
		if out, err := d.System.Systemctl(append([]string{verb}, names...)...); err != nil {
			return fmt.Errorf("could not %s units: %s: %w", verb, out, err)
		}
	}
	return nil
}

func (d Disk) writeUnit(unit Unit) error {
	for _, dropin := range unit.Dropins {
		var err error
		if dropin.Contents == "" {
			err = d.remove(unit.dropinPath(dropin))
		} else {
			err = d.WriteFile(unit.dropinPath(dropin), []byte(dropin.Contents), 0o644)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case unit.masked():
		return errors.Join(d.remove(unit.path()), os.MkdirAll(d.at(unitDir), 0o755), os.Symlink(os.DevNull, d.at(unit.path())))
	case unit.Contents != "":
		return d.WriteFile(unit.path(), []byte(unit.Contents), 0o644)
	case unit.Mask != nil:
		return d.remove(unit.path())
	}
	return nil
}

// recordOriginal notes what to do with a path once it leaves the config.
func (d Disk) recordOriginal(path string) error {
	switch {
	case !d.exists(path):
		return errors.Join(d.remove(backupOf(path)), d.WriteFile(markerOf(path), nil, 0o644))
	case d.exists(backupOf(path)):
		return nil
	case d.System.Packaged(path):
		return d.copy(path, backupOf(path))
	}
	return d.WriteFile(markerOf(path), nil, 0o644)
}

// DeleteStale removes, or gives back to its RPM, whatever only the old config manages.
func (d Disk) DeleteStale(old, updated Ignition) error {
	kept := append(updated.Paths(), "/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt")
	for _, unit := range old.Systemd.Units {
		if unit.Contents != "" && !slices.Contains(kept, unit.path()) {
			_, _ = d.System.Systemctl("preset", unit.Name)
		}
	}
	for _, path := range old.Paths() {
		if slices.Contains(kept, path) || slices.Contains(unvalidated, path) {
			continue
		}
		var err error
		if !d.exists(markerOf(path)) && d.exists(backupOf(path)) && d.System.Packaged(path) {
			err = d.copy(backupOf(path), path)
		} else {
			err = d.remove(path)
		}
		if err := errors.Join(err, d.remove(markerOf(path)), d.remove(backupOf(path))); err != nil {
			return err
		}
	}
	return nil
}

// WriteFile replaces a file atomically.
func (d Disk) WriteFile(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(d.at(path))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, ".mcd-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Chmod(mode.Perm()), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), d.at(path))
}

func (d Disk) copy(from, to string) error {
	info, err := os.Stat(d.at(from))
	if err != nil {
		return err
	}
	data, err := os.ReadFile(d.at(from))
	if err != nil {
		return err
	}
	return d.WriteFile(to, data, info.Mode())
}

func (d Disk) exists(path string) bool {
	_, err := os.Lstat(d.at(path))
	return err == nil
}

func (d Disk) remove(path string) error {
	if err := os.Remove(d.at(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
