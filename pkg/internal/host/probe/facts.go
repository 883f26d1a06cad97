package probe

import (
	"context"
	"errors"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/systemd"
)

func (h *Host) BootID() string { return h.Read("/proc/sys/kernel/random/boot_id") }

func (h *Host) Facts(ctx context.Context) (*agent.Facts, error) {
	kubelet, kubeletErr := h.settledService(ctx, KubeletUnit) // first, as it may take a while
	daemon := h.mcdValidation()
	facts := &agent.Facts{
		KubeletActive: kubelet.Active,
		Hostname:      h.Read("/proc/sys/kernel/hostname"),
		// The places where the kubelet looks, in its order.
		SystemUUID:    h.Read("/sys/class/dmi/id/product_uuid", "/proc/device-tree/system-id", "/proc/device-tree/vm,uuid", "/etc/machine-id"),
		MachineID:     h.Read("/etc/machine-id"),
		BootID:        h.BootID(),
		OSTree:        h.Exists(ostreeMarker),
		MCDRunning:    len(h.MCDProcesses()) > 0,
		MCDValidated:  daemon == validated,
		MCDValidating: daemon == validating,
		ForceFile:     h.Exists(agent.ForceFilePath),
		Staged:        h.Store.Staged(),
		Held:          h.Exists(agent.HoldPath),
	}
	config, err := h.CurrentConfig()
	if err != nil {
		return nil, err
	}
	if config != nil {
		facts.Config = &agent.ConfigInfo{Name: config.Name, Release: config.Release, ControllerVersion: config.ControllerVersion, OSImageURL: config.OSImageURL}
	}
	// Before the run is read, so that a unit that ends in between is not taken for one that was cut.
	unit, err := h.unitAtWork(ctx)
	if err != nil {
		return nil, err
	}
	facts.Installing = unit.Active
	if unit.PID != 0 {
		facts.Working = h.DescribeWork(unit.PID)
	}
	var runErr, armErr, stoppingErr error
	facts.Run, runErr = h.Store.Run()
	facts.Arm, armErr = h.Store.Arm()
	facts.Stopping, stoppingErr = h.Systemd.Stopping(ctx)
	return facts, errors.Join(kubeletErr, runErr, armErr, stoppingErr, h.noteHealth(ctx, facts))
}

// unitAtWork is whichever of our units is active, or else is zero.
func (h *Host) unitAtWork(ctx context.Context) (systemd.Service, error) {
	for _, unit := range []string{InstallUnit, BootUnit} {
		if service, err := h.Systemd.Service(ctx, unit); err != nil || service.Active {
			return service, err
		}
	}
	return systemd.Service{}, nil
}

func (h *Host) Installing(ctx context.Context) (bool, error) {
	unit, err := h.unitAtWork(ctx)
	return unit.Active, err
}
