package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/store"
)

// systemd itself keeps the services from starting while either file exists, so a hold does not depend on this program running.
const (
	briefHold = "/run/rhel-upgrade.hold"
	// A condition, because a mask would have to take the place of the MCO's unit file.
	holdDropin = "[Unit]\nConditionPathExists=!" + briefHold + "\nConditionPathExists=!" + agent.HoldPath + "\n"
	holdNote   = "The kubelet and CRI-O do not start while this file exists, because an install by rhel-upgrade is unfinished.\n" +
		"To see what happened and how to go on, run: rhel-upgrade plan --node NAME\n"
)

var heldUnits = []string{crioUnit, kubeletUnit}

func (h *Host) holdPath(unit string) string {
	return h.path("/etc/systemd/system/" + unit + ".d/rhel-upgrade-hold.conf")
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

func (h *Host) writeHoldDropins() error {
	return errors.Join(writeSynced(h.holdPath(crioUnit), holdDropin), writeSynced(h.holdPath(kubeletUnit), holdDropin))
}

// hold keeps the kubelet and CRI-O from starting, whoever asks, for the rest of this boot.
func (h *Host) hold(ctx context.Context) error {
	if err := h.writeHoldDropins(); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(h.path(briefHold), nil, 0o600), h.systemd.Reload(ctx))
}

// holdAcrossBoots extends that to every later boot, and leaves one file for an admin to remove.
// Under workloads it is for those boots alone, since a reload of systemd can take devices away from containers.
func (in *installer) holdAcrossBoots(ctx context.Context) error {
	h := in.Host
	if in.stayOnThisKernel(ctx); in.run.InPlace {
		return errors.Join(h.writeHoldDropins(), writeSynced(h.path(agent.HoldPath), holdNote))
	} else if !h.exists(briefHold) {
		if err := h.hold(ctx); err != nil {
			return err
		}
	}
	if err := writeSynced(h.path(agent.HoldPath), holdNote); err != nil {
		return err
	}
	return os.Remove(h.path(briefHold))
}

// stayOnThisKernel lets the next boot get as far as finishing the install. A boot loader that will not be told is no reason to stop.
func (in *installer) stayOnThisKernel(ctx context.Context) {
	if set, _ := in.setOf(in.run); set == nil || !set.Move.ChangesKernel() {
		return
	} else if err := in.boot.Stay(ctx); err != nil {
		in.run.Warnings = append(in.run.Warnings, "a reboot before the install is finished would take the new kernel: "+err.Error())
	}
}

// moveOnToDefaultKernel ends that. A set that is nil or has no kernel leaves the boot loader alone.
func (h *Host) moveOnToDefaultKernel(ctx context.Context, set *store.Set) error {
	if set == nil || !set.Move.ChangesKernel() {
		return nil
	}
	return h.boot.MoveOn(ctx)
}

// release takes effect at once: systemd tests a condition each time that it starts a unit.
func (h *Host) release() error {
	err := errors.Join(os.RemoveAll(h.path(agent.HoldPath)), os.RemoveAll(h.path(briefHold)))
	for _, unit := range heldUnits {
		if dropin := h.holdPath(unit); os.Remove(dropin) == nil {
			_ = os.Remove(filepath.Dir(dropin)) // refused unless empty
		}
	}
	return err
}

// resume releases the services and starts them again.
func (h *Host) resume(ctx context.Context) error {
	err := errors.Join(h.release(), h.systemd.Reload(ctx))
	for _, unit := range heldUnits {
		err = errors.Join(err, h.systemd.Queue(ctx, unit))
	}
	return err
}
