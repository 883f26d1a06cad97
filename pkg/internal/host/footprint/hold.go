package footprint

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/probe"
)

// systemd itself keeps the services from starting while either file exists, so a hold does not depend on this program running.
const (
	briefHold = "/run/rhel-upgrade.hold"
	// A condition, because a mask would have to take the place of the MCO's unit file.
	holdDropin = "[Unit]\nConditionPathExists=!" + briefHold + "\nConditionPathExists=!" + agent.HoldPath + "\n"
	holdNote   = "The kubelet and CRI-O do not start while this file exists, because an install by rhel-upgrade is unfinished.\n" +
		"To see what happened and how to go on, run: rhel-upgrade plan --node NAME\n"
)

func (h *Host) holdPath(unit string) string {
	return h.Path("/etc/systemd/system/" + unit + ".d/rhel-upgrade-hold.conf")
}

func (h *Host) writeHoldDropins() error {
	return errors.Join(writeSynced(h.holdPath(probe.CRIOUnit), holdDropin), writeSynced(h.holdPath(probe.KubeletUnit), holdDropin))
}

// HoldThisBoot keeps the kubelet and CRI-O from starting, whoever asks, for the rest of this boot.
func (h *Host) HoldThisBoot(ctx context.Context) error {
	if err := h.writeHoldDropins(); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(h.Path(briefHold), nil, 0o600), h.Systemd.Reload(ctx))
}

// holdEveryBoot leaves one file for an admin to remove. It does not reload systemd, which can take devices away
// from containers, so under workloads it is for later boots alone.
func (h *Host) holdEveryBoot() error {
	if err := h.writeHoldDropins(); err != nil {
		return err
	}
	if err := writeSynced(h.Path(agent.HoldPath), holdNote); err != nil {
		return err
	}
	return os.RemoveAll(h.Path(briefHold))
}

// release takes effect at once: systemd tests a condition each time that it starts a unit.
func (h *Host) release() error {
	err := errors.Join(os.RemoveAll(h.Path(agent.HoldPath)), os.RemoveAll(h.Path(briefHold)))
	for _, unit := range probe.HeldUnits {
		if dropin := h.holdPath(unit); os.Remove(dropin) == nil {
			_ = os.Remove(filepath.Dir(dropin)) // refused unless empty
		}
	}
	return err
}
