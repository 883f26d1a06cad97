package host

import (
	"context"
	"errors"
	"slices"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/settings"
	"rhel-upgrade/pkg/internal/host/store"
)

// examine looks for whatever speaks against leaving the host as it is.
func (h *Host) examine(ctx context.Context, job agent.Job) (*agent.Examination, error) {
	run, err := h.store.Run()
	if err != nil {
		return nil, err
	}
	undo, noUndo := h.undoFor(job, run)
	found := &agent.Examination{CanRollBack: noUndo == nil && !undo.Used}
	if run.Cut() {
		if found.Faults, err = h.packageFaults(ctx, run); err != nil {
			return nil, err
		}
	}
	stale, staleErr := h.staleServices(ctx)
	inspection, err := h.verify(ctx, job)
	if err := errors.Join(staleErr, err); err != nil {
		return nil, err
	}
	if found.Faults = append(found.Faults, stale...); len(inspection.Drift) > 0 {
		found.Faults = append(found.Faults, inspection.Drift[0].Path+" differs from the config")
	}
	return found, nil
}

// packageFaults is empty if an interrupted install has been completed by hand, or wholly undone.
func (h *Host) packageFaults(ctx context.Context, run *agent.Run) (faults []string, _ error) {
	set, err := h.setOf(run)
	if set == nil {
		return []string{"the record of which packages were to change is gone"}, err
	}
	t, err := h.transaction(ctx, agent.Job{To: run.To, Packages: set.Options})
	if err != nil {
		return nil, err
	}
	changes, _ := withoutKernelErasures(set.Changes)
	changes, _ = withoutOvertaken(t.Installed, changes)
	if left := undone(t.Installed, changes); left != "" && len(t.Installed.Pending(changes)) < len(changes) {
		faults = append(faults, "only part of the transaction is in: it did not "+left)
	}
	if err := h.boot.CheckInitramfs(ctx, set.StagedAt); err != nil {
		faults = append(faults, err.Error())
	}
	damage, err := h.damage(ctx, t, set)
	if len(damage) > 0 {
		faults = append(faults, "rpm --verify finds: "+damage[0])
	}
	return faults, err
}

// damage is what rpm finds wrong with the packages that a set is about, apart from the files that are meant to differ.
func (h *Host) damage(ctx context.Context, t *transaction, set *store.Set) ([]string, error) {
	config, err := h.expectedConfig(set.FallbackConfig)
	if err != nil {
		return nil, err
	}
	found, err := packages.Damage(ctx, slices.DeleteFunc(slices.Clone(t.Installed), func(p packages.Package) bool {
		return !slices.ContainsFunc(set.Changes, func(c agent.Change) bool { return c.Name == p.Name })
	}))
	meant := append(config.Paths(), settings.ContainersConf)
	return slices.DeleteFunc(found, func(path string) bool { return slices.Contains(meant, path) }), err
}

// abandon forgets a run that the admin's side has found harmless. A set that is yet to be installed stays staged.
func (h *Host) abandon(ctx context.Context) (*agent.Staging, error) {
	unlock, err := h.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	run, err := h.store.Run()
	if run == nil {
		return &agent.Staging{}, err
	}
	done := &agent.Staging{Changed: true}
	set, setErr := h.setOf(run)
	installed, err := packages.ReadInstalled(ctx)
	if run.Cut() {
		err = errors.Join(h.moveOnToDefaultKernel(ctx, set), err)
	}
	if err := errors.Join(setErr, err); err != nil {
		return nil, err
	}
	if !run.Changed || run.Rollback || set == nil || len(installed.Pending(set.Changes)) == len(set.Changes) {
		return done, errors.Join(h.store.RemoveRun(), h.tidy())
	}
	if run.Cut() { // the admin has completed the packages, and no later run would see that the settings are owed
		t, err := h.transaction(ctx, agent.Job{To: run.To, Packages: set.Options})
		if err != nil {
			return nil, err
		} else if err := t.applySettings(ctx); err != nil {
			return nil, err
		}
	}
	if err := h.keepUndo(run.To, run.Record); err != nil {
		return nil, err
	}
	return done, h.forget(run.To)
}
