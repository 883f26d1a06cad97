package machine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
)

// kernelToBoot is empty if the set has no say in that, or if the host boots no kernel of its own.
func (m *Machine) kernelToBoot(ctx context.Context) string {
	if m.Boot.Default(ctx) == "" {
		return ""
	}
	return m.set.KernelToBoot(m.t.Installed, m.Boot.Running())
}

// chooseKernel does not count on the kernel's own scripts to move the default.
func (m *Machine) chooseKernel(ctx context.Context) error {
	kernel := m.kernelToBoot(ctx)
	if kernel == "" {
		return nil
	}
	if err := m.Boot.CheckBootable(ctx, kernel, m.began); err != nil {
		return err
	}
	m.entry.Kernel = kernel
	if m.run.Rollback {
		m.entry.KernelLeft = m.set.Boots
	}
	return m.Boot.Choose(ctx, kernel)
}

func (m *Machine) noteFixesThatWait(ctx context.Context) {
	armed := m.entry.Unattended && m.run.Unattended
	if !armed || m.set.Errata == nil || len(m.set.Errata.Fixes) == 0 {
		return
	}
	if now, err := m.t.Running(ctx); err == nil { // noteErrata tells of an error
		waiting := errata.WithStatus(errata.Judge(m.set.Errata.Fixes, now), agent.NeedsReboot)
		m.outcome.NeedsReboot = slices.ContainsFunc(waiting, func(a agent.Advisory) bool { return a.Obstacle == "" })
	}
}

// noteErrata has the history's entry call fixed only what runs already.
func (m *Machine) noteErrata(ctx context.Context) {
	known := errata.Stored(m.set.Errata)
	if len(known.Advisories) == 0 {
		return
	}
	if m.run.Rollback {
		undone := packages.Move{Before: m.set.Move.Before, After: m.t.Installed}
		m.entry.Reopens = agent.ForTheRecord(errata.Undoing(known, undone, cmp.Or(m.entry.Kernel, m.Boot.Default(ctx))).Reopens)
		return
	}
	now, err := m.t.Running(ctx)
	if err != nil {
		m.warn("the history does not say which errata are fixed: " + err.Error())
		return
	}
	compared := errata.Compare(known, now.After(m.set.Move.Before), now)
	m.entry.Fixes = agent.ForTheRecord(compared.Fixes)
	m.entry.NeedsReboot = agent.ForTheRecord(errata.WithStatus(compared.Open, agent.NeedsReboot))
}

// promise leaves the rest to the boot that follows, if one does.
func (m *Machine) promise() {
	if m.entry.Kernel != "" || len(m.entry.NeedsReboot) > 0 {
		m.outcome.Promise = &hoststate.Promise{Kernel: m.entry.Kernel, Advisories: agent.IDsOf(m.entry.NeedsReboot), Entry: m.entry.ID}
	}
}

// checkPromise does not fail, as the boot has to go on. The wrong kernel keeps the run from being confirmed.
func (m *Machine) checkPromise(ctx context.Context) error {
	promise, running := m.run.Promise, m.Boot.Running()
	line := agent.Entry{ID: promise.Entry}
	if promise.Kernel != "" && promise.Kernel != running {
		m.outcome.Problem = problem.New("the host has booted kernel %s, and not %s, which is its default", running, promise.Kernel).
			Then("see why its boot loader takes another, then run this again")
		line.Outcome, line.Problem = string(hoststate.Failed), m.outcome.Problem.Cause
	}
	fixed, err := m.fixedOf(ctx, promise.Advisories)
	line.Fixes = fixed
	if err := cmp.Or(m.Store.Record(line), err); err != nil {
		m.warn("the host's history does not say which errata the reboot has fixed: " + err.Error())
	}
	return nil
}

// fixedOf judges some of the set's advisories at a boot, when no process is older than the packages.
func (m *Machine) fixedOf(ctx context.Context, ids []string) ([]agent.Advisory, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	set, setErr := m.Store.SetOf(&m.run)
	installed, err := packages.ReadInstalled(ctx)
	if err := errors.Join(setErr, err); err != nil || set == nil {
		return nil, err
	}
	now := errata.Host{Installed: installed}
	if m.Boot.Default(ctx) != "" {
		now.Kernel = m.Boot.Running()
	}
	promised := slices.DeleteFunc(set.Errata.All(), func(a agent.Advisory) bool { return !slices.Contains(ids, a.ID) })
	return agent.ForTheRecord(errata.WithStatus(errata.Judge(promised, now), agent.Fixed)), nil
}
