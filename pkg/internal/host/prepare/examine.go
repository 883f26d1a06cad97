package prepare

import (
	"context"
	"errors"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
)

// Examine looks for whatever speaks against leaving the host as it is.
func (h *Host) Examine(ctx context.Context, job agent.Job) (*agent.Examination, error) {
	run, err := h.Store.Run()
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
	stale, staleErr := h.StaleServices(ctx)
	inspection, err := h.Verify(ctx, job)
	if err := errors.Join(staleErr, err); err != nil {
		return nil, err
	}
	found.Faults = append(found.Faults, stale...)
	if len(inspection.Drift) > 0 {
		found.Faults = append(found.Faults, inspection.Drift[0].Path+" differs from the config")
	}
	return found, nil
}

// packageFaults is empty if an interrupted install has been completed by hand, or wholly undone.
func (h *Host) packageFaults(ctx context.Context, run *hoststate.Run) (faults []string, _ error) {
	set, err := h.Store.SetOf(run)
	if set == nil {
		return []string{"the record of which packages were to change is gone"}, err
	}
	t, err := resolve.Begin(ctx, h.Host, agent.Job{To: run.To, Packages: set.Options})
	if err != nil {
		return nil, err
	}
	move, _ := set.Move.WithoutKernelErasures() // a kernel too many does no harm
	settled := func(p packages.Package) bool {
		return packages.MatchesAny(set.Skip, p.Name) || move.UpdatedSince(p, t.Installed) != "" || move.Added().Has(p) && t.ErasedAfterTheAttempt(set, p)
	}
	if left := move.OnHost(t.Installed, settled).Undone(t.Installed); left != "" && !move.Untouched(t.Installed) {
		faults = append(faults, "only part of the transaction is in: it did not "+left)
	}
	if err := h.Boot.CheckInitramfs(ctx, set.StagedAt); err != nil {
		faults = append(faults, err.Error())
	}
	damage, err := h.Damage(ctx, t.Installed.Named(move.Touched().Names()...), set)
	if len(damage) > 0 {
		faults = append(faults, "rpm --verify finds: "+damage[0])
	}
	return faults, err
}
