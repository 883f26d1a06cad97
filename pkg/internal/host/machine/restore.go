package machine

import (
	"context"
	"errors"
	"fmt"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/settings"
	"rhel-upgrade/pkg/machineconfig"
)

// recordInDnf stores what dnf would have, had it taken the packages from the repositories.
func (m *Machine) recordInDnf(ctx context.Context) error {
	if err := m.t.MarkDependencies(ctx, m.move); err != nil {
		m.warn("dnf takes the new dependencies for packages that you chose: " + err.Error())
	}
	return m.t.EnableStreams(m.set.Streams)
}

// applySettings loads the set itself for a run that is abandoned.
func (m *Machine) applySettings(ctx context.Context) error {
	if m.t == nil {
		if err := m.readSet(); err != nil {
			return err
		}
		if err := m.beginTransaction(ctx); err != nil {
			return err
		}
	}
	if err := settings.ExtractTrust(ctx, m.Store, m.run.Target()); err != nil {
		m.warn(err.Error())
	}
	return m.t.ApplySettings(ctx)
}

func (m *Machine) restoreConfig(ctx context.Context) error {
	if m.set == nil { // the run has failed before it had one, so this attempt has changed nothing
		return nil
	}
	config, err := m.ExpectedConfig(m.set.FallbackConfig)
	if err != nil {
		return err
	}
	result, err := machineconfig.Apply(ctx, config, machineconfig.Options{Root: m.Root, Minor: int(m.run.To)})
	m.entry.Restored = append(m.entry.Restored, agent.PathsOf(result.Drift)...)
	if err != nil {
		return fmt.Errorf("restore the machine config: %w", err)
	}
	return nil
}

func (m *Machine) checkBoot(ctx context.Context) error {
	config, err := m.ExpectedConfig(m.set.FallbackConfig)
	if err != nil {
		return err
	}
	if err := errors.Join(m.CheckPrograms(config, m.run.To, probe.Among(nil))...); err != nil {
		return err
	}
	if err := m.chooseKernel(ctx); err != nil {
		return err
	}
	if err := m.Boot.CheckInitramfs(ctx, m.began); err != nil {
		return err
	}
	m.noteFixesThatWait(ctx)
	return m.Boot.RecordBlocks(ctx)
}
