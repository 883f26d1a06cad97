package host

import (
	"context"
	"errors"
	"os"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/systemd"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/machineconfig"
)

func (h *Host) bootID() string { return h.read("/proc/sys/kernel/random/boot_id") }

func (h *Host) facts(ctx context.Context) (*agent.Facts, error) {
	kubelet, kubeletErr := h.settledService(ctx, kubeletUnit) // first, as it may take a while
	daemon := h.mcdValidation()
	facts := &agent.Facts{
		KubeletActive: kubelet.Active,
		Hostname:      h.read("/proc/sys/kernel/hostname"),
		// The places where the kubelet looks, in its order.
		SystemUUID:    h.read("/sys/class/dmi/id/product_uuid", "/proc/device-tree/system-id", "/proc/device-tree/vm,uuid", "/etc/machine-id"),
		MachineID:     h.read("/etc/machine-id"),
		BootID:        h.bootID(),
		OSTree:        h.exists(ostreeMarker),
		MCDRunning:    len(h.mcdProcesses()) > 0,
		MCDValidated:  daemon == validated,
		MCDValidating: daemon == validating,
		ForceFile:     h.exists(agent.ForceFilePath),
		Staged:        h.store.Staged(),
		Held:          h.exists(agent.HoldPath),
	}
	config, err := h.currentConfig()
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
	} else if facts.Installing = unit.Active; unit.PID != 0 {
		facts.Working = h.describeWork(unit.PID)
	}
	var runErr, armErr, stoppingErr error
	facts.Run, runErr = h.store.Run()
	facts.Arm, armErr = h.store.Arm()
	facts.Stopping, stoppingErr = h.systemd.Stopping(ctx)
	return facts, errors.Join(kubeletErr, runErr, armErr, stoppingErr, h.noteHealth(ctx, facts))
}

// unitAtWork is whichever of our units is active, or else is zero.
func (h *Host) unitAtWork(ctx context.Context) (systemd.Service, error) {
	for _, unit := range []string{installUnit, bootUnit} {
		if service, err := h.systemd.Service(ctx, unit); err != nil || service.Active {
			return service, err
		}
	}
	return systemd.Service{}, nil
}

func (h *Host) installing(ctx context.Context) (bool, error) {
	unit, err := h.unitAtWork(ctx)
	return unit.Active, err
}

// currentConfig is the host's own record of what MCD will validate against. It is nil when MCD would go by the Node instead.
func (h *Host) currentConfig() (*machineconfig.Config, error) {
	data, err := os.ReadFile(h.path(machineconfig.CurrentConfigPath))
	if errors.Is(err, os.ErrNotExist) || h.exists("/etc/machine-config-daemon/node-annotations.json") {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	config, err := machineconfig.ParseCurrent(data)
	if err != nil {
		return nil, problem.New("cannot use %s: %v", machineconfig.CurrentConfigPath, err).
			Then("put back the JSON of the MachineConfig that the node's currentConfig annotation names")
	}
	return config, nil
}

// expectedConfig is what MCD will validate against.
func (h *Host) expectedConfig(fallback []byte) (*machineconfig.Config, error) {
	config, err := h.currentConfig()
	switch {
	case config != nil || err != nil:
		return config, err
	case fallback == nil:
		return nil, problem.New("the host has no %s to go by", machineconfig.CurrentConfigPath).
			Then("run rhel-upgrade with access to the cluster, which knows the node's config")
	}
	return machineconfig.Parse(fallback)
}
