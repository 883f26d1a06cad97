package probe

import (
	"context"
	"errors"
	"os"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/settings"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/machineconfig"
)

// CurrentConfig is the host's own record of what MCD will validate against. It is nil when MCD would go by the Node instead.
func (h *Host) CurrentConfig() (*machineconfig.Config, error) {
	data, err := os.ReadFile(h.Path(machineconfig.CurrentConfigPath))
	if errors.Is(err, os.ErrNotExist) || h.Exists("/etc/machine-config-daemon/node-annotations.json") {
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

// ExpectedConfig is what MCD will validate against.
func (h *Host) ExpectedConfig(fallback []byte) (*machineconfig.Config, error) {
	config, err := h.CurrentConfig()
	switch {
	case config != nil || err != nil:
		return config, err
	case fallback == nil:
		return nil, problem.New("the host has no %s to go by", machineconfig.CurrentConfigPath).
			Then("run rhel-upgrade with access to the cluster, which knows the node's config")
	}
	return machineconfig.Parse(fallback)
}

// Configs returns what MCD validates now, and what the new packages will run with.
func (h *Host) Configs(job agent.Job) (current, next *machineconfig.Config, err error) {
	if current, err = h.ExpectedConfig(job.FallbackConfig); err != nil || job.NextConfig == nil {
		return current, current, err
	}
	next, err = machineconfig.Parse(job.NextConfig)
	return current, next, err
}

func (h *Host) Verify(ctx context.Context, job agent.Job) (*agent.Inspection, error) {
	config, err := h.ExpectedConfig(job.FallbackConfig)
	if err != nil {
		return nil, err
	}
	result, err := FindDrift(ctx, config, machineconfig.Options{Root: h.Root, Minor: int(job.To)})
	return &agent.Inspection{Config: config.Name, Drift: result.Drift, Warnings: result.Warnings}, err
}

// FindDrift does not let a missing unit hide the drift that there is: beside that, it is a warning.
func FindDrift(ctx context.Context, config *machineconfig.Config, options machineconfig.Options) (machineconfig.Result, error) {
	result, err := machineconfig.Verify(ctx, config, options)
	if errors.Is(err, machineconfig.ErrUnitMissing) && len(result.Drift) > 0 {
		result.Warnings, err = append(result.Warnings, err.Error()), nil
	}
	return result, err
}

// Damage is what rpm finds wrong with some packages, apart from the files that are meant to differ.
func (h *Host) Damage(ctx context.Context, list packages.List, set *store.Set) ([]string, error) {
	config, err := h.ExpectedConfig(set.FallbackConfig)
	if err != nil {
		return nil, err
	}
	found, err := packages.Damage(ctx, list)
	meant := append(config.Paths(), settings.ContainersConf)
	return slices.DeleteFunc(found, func(path string) bool { return slices.Contains(meant, path) }), err
}
