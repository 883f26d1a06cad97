// Package store keeps a host's run state and staged sets: versioned, root-only and synced to disk.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
)

// Dir is where the state lives on a host.
const Dir = "/var/lib/rhel-upgrade"

const (
	// Each version only adds fields. A release that passed over them would take a rollback for an upgrade, or a patch release for its minor.
	recordVersion = 3
	runFile       = "run.json"
	armFile       = "arm.json"
)

// Store is the state of the host under Root.
type Store struct{ Root string }

func (s Store) path(parts ...string) string {
	return filepath.Join(s.Root, Dir, filepath.Join(parts...))
}

// Run returns the record of an install, or nil.
func (s Store) Run() (*hoststate.Run, error) {
	return load[hoststate.Run](s.path(runFile), recordVersion)
}

// SaveRun stores the record of an install.
func (s Store) SaveRun(run *hoststate.Run) error {
	run.Version = recordVersion
	return s.save(s.path(runFile), run)
}

// RemoveRun forgets the install.
func (s Store) RemoveRun() error { return os.RemoveAll(s.path(runFile)) }

// Arm returns what the host is armed for, or nil.
func (s Store) Arm() (*hoststate.Arm, error) {
	return load[hoststate.Arm](s.path(armFile), recordVersion)
}

// SaveArm stores what the host is armed for.
func (s Store) SaveArm(arm *hoststate.Arm) error {
	arm.Version = recordVersion
	return s.save(s.path(armFile), arm)
}

// RemoveArm forgets the arm.
func (s Store) RemoveArm() error { return os.RemoveAll(s.path(armFile)) }

// RemoveIfEmpty leaves no empty directories behind.
func (s Store) RemoveIfEmpty() {
	for _, dir := range []string{stagedDir, earlierDir, ""} {
		_ = os.Remove(s.path(dir)) // refused unless empty
	}
}

// Lock keeps two processes from changing the state at once.
func (s Store) Lock(ctx context.Context) (unlock func(), err error) {
	// The parent, because the state's own directory comes and goes.
	dir, err := os.Open(filepath.Dir(s.path()))
	if err != nil {
		return nil, err
	}
	for {
		if err = unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
			if err = command.Pause(ctx, 100*time.Millisecond); err == nil {
				continue
			}
		}
		if err != nil {
			dir.Close()
			return nil, err
		}
		return func() { dir.Close() }, nil
	}
}

func load[T any](path string, newest int) (*T, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var header struct{ Version int }
	var value T
	if err = json.Unmarshal(data, &header); err == nil && (header.Version < 1 || header.Version > newest) {
		return nil, problem.New("%s has format %d, and this rhel-upgrade reads formats up to %d", path, header.Version, newest).
			Then("use the release of rhel-upgrade that wrote it, or a newer one")
	}
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		return nil, problem.New("%s is unreadable: %v", path, err).Then("check the host with dnf check, move that file away, then run this again")
	}
	return &value, nil
}

func (s Store) save(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path))); errors.Is(err, unix.ENOSPC) {
		err = s.saveInSpare(path, data, err)
	}
	if err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Sync makes a file, or the entries of a directory, survive a power cut.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}

// Now is the host's time, as the records have it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Second) }
