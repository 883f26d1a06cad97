package host

import (
	"context"
	"errors"
	"slices"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/settings"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
)

// examine looks for whatever speaks against leaving the host as it is.
func (h *Host) examine(ctx context.Context, job agent.Job) (*agent.Examination, error) {
	run, err := h.store.Run()
	if err != nil {
		return nil, err
	}
	undo, noUndo := h.undoFor(job, run)
	found := &agent.Examination{CanRollBack: noUndo == nil && !undo.Used}
	if run.HalfInstalled() {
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
func (h *Host) packageFaults(ctx context.Context, run *hoststate.Run) (faults []string, _ error) {
	set, err := h.setOf(run)
	if set == nil {
		return []string{"the record of which packages were to change is gone"}, err
	}
	t, err := h.transaction(ctx, agent.Job{To: run.To, Packages: set.Options})
	if err != nil {
		return nil, err
	}
	move, _ := withoutKernelErasures(set.Move) // a kernel too many does no harm
	settled := func(p packages.Package) bool {
		return packages.MatchesAny(set.Skip, p.Name) || move.UpdatedSince(p, t.Installed) != "" || move.Added().Has(p) && t.erasedAfterTheAttempt(set, p)
	}
	if left := undone(move.OnHost(t.Installed, settled), t.Installed); left != "" && !untouched(move, t.Installed) {
		faults = append(faults, "only part of the transaction is in: it did not "+left)
	}
	if err := h.boot.CheckInitramfs(ctx, set.StagedAt); err != nil {
		faults = append(faults, err.Error())
	}
	damage, err := h.damage(ctx, t.Installed.Named(move.Touched().Names()...), set)
	if len(damage) > 0 {
		faults = append(faults, "rpm --verify finds: "+damage[0])
	}
	return faults, err
}

// untouched reports whether a host has made none of a move.
func untouched(move packages.Move, installed packages.List) bool {
	changes := move.Changes()
	return len(installed.Pending(changes)) == len(changes)
}

// damage is what rpm finds wrong with some packages, apart from the files that are meant to differ.
func (h *Host) damage(ctx context.Context, list packages.List, set *store.Set) ([]string, error) {
	config, err := h.expectedConfig(set.FallbackConfig)
	if err != nil {
		return nil, err
	}
	found, err := packages.Damage(ctx, list)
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
	if run.HalfInstalled() {
		err = errors.Join(h.moveOnToDefaultKernel(ctx, set), err)
	}
	if err := errors.Join(setErr, err); err != nil {
		return nil, err
	}
	if !run.Changed || run.Rollback || set == nil || untouched(set.Move, installed) {
		return done, errors.Join(h.store.RemoveRun(), h.tidy())
	}
	if run.HalfInstalled() { // the admin has completed the packages, and no later run would see that the settings are owed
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
