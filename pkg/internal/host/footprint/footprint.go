// Package footprint puts on a host, and takes away, what an install needs beside its records.
package footprint

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/store"
)

// Host is one to do that to.
type Host struct{ *probe.Host }

// Converge adds before it removes, and goes on after an error, so that one part that fails takes no other with it.
func (h *Host) Converge(ctx context.Context, f install.Footprint) error {
	var errs []error
	if f.Hold == install.HoldEveryBoot {
		errs = append(errs, h.holdEveryBoot())
	}
	if f.Program {
		errs = append(errs, h.addProgram(ctx, f))
	}

	// The hold goes before the boot unit, which would end one that was left behind.
	if f.Hold == install.NoHold {
		if err := h.release(); err != nil {
			return errors.Join(append(errs, err)...)
		}
	}
	if !f.BootUnit {
		errs = append(errs, h.removeBootUnit())
	}
	if !f.Program {
		h.Store.RemoveIfEmpty()
		errs = append(errs, h.removeProgram())
	}
	return errors.Join(errs...)
}

func (h *Host) addProgram(ctx context.Context, f install.Footprint) error {
	program, err := h.KeepProgram()
	if err != nil || !f.BootUnit {
		return err
	}
	return h.enableBootUnit(ctx, program, f.BootTimeout)
}

// writeSynced leaves a file alone that is right already, as the disk may be full.
func writeSynced(path, text string) error {
	if present, _ := os.ReadFile(path); string(present) == text {
		return nil
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(text), 0o644, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return errors.Join(store.Sync(dir), store.Sync(filepath.Dir(dir)))
}
