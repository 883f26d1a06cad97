package prepare

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

const acrossAMinor = "across a minor release the old kubelet cannot run on the new config, and OpenShift does not go back"

// planWayBack says in an upgrade's plan whether it could be rolled back. It refuses only if the admin relies on that.
func (h *Host) planWayBack(ctx context.Context, t *resolve.Transaction, job agent.Job, plan *agent.Plan, move packages.Move, run *hoststate.Run) error {
	if move.Empty() {
		return nil
	}
	staged, err := h.Store.Set(job.Target())
	if err != nil {
		return err
	}
	if run.HalfInstalled() { // it is too late to insist
		undo, err := h.Store.WholeUndo(staged, run)
		plan.RollbackStatus = cmp.Or(statusOf(undo), &agent.RollbackStatus{Reason: noUndoReason(staged)})
		return err
	}
	back, _ := t.WayBack(ctx, move)
	bytes, obstacle := h.findEarlier(ctx, t, job, plan, staged, back.Added())
	if obstacle != nil {
		plan.RollbackStatus = &agent.RollbackStatus{Reason: obstacle.Cause}
		return requireRollback(job, obstacle)
	}
	plan.RollbackStatus = &agent.RollbackStatus{Possible: true, Bytes: bytes, Unsupported: unsupported(back.Changes())}
	if job.RollbackOptions.OnFailure {
		return checkSupported(back.Changes(), job.RollbackOptions.AllowDowngrade)
	}
	return nil
}

func requireRollback(job agent.Job, obstacle *problem.Problem) error {
	if !job.RollbackOptions.Require {
		return nil
	}
	return problem.New("no rollback would be possible: %s", obstacle.Cause).Then("%s", strings.TrimPrefix(obstacle.Next+", or leave out --require-rollback", ", or "))
}

// findEarlier returns the size of the packages that an upgrade would replace, or why they cannot be kept.
func (h *Host) findEarlier(ctx context.Context, t *resolve.Transaction, job agent.Job, plan *agent.Plan, staged *store.Set, needed packages.List) (int64, *problem.Problem) {
	have, missing := earlierFiles(staged).Pick(needed)
	switch {
	case t.CrossesMinor():
		return 0, problem.New(acrossAMinor)
	case job.RollbackOptions.Forgo:
		return 0, problem.New("--no-rollback is given")
	case len(missing) == 0:
		return have.Bytes(), nil
	case !t.Online:
		return 0, problem.New("the staged set lacks %s", missing.Brief()).Then("run rhel-upgrade stage for this node again")
	}
	origins, err := t.FindOffered(ctx, missing)
	toFetch := packages.BytesOf(missing, origins)
	if err == nil {
		err = h.CheckStoreRoom(plan.DownloadBytes+toFetch, "the download and the packages that it replaces")
	}
	if err != nil {
		return 0, problem.From(err)
	}
	for _, p := range missing {
		if hold := origins[p].Hold; hold != "" {
			t.Warn("a rollback would need --disable-excludes to bring back %s, which is %s", p.Name, hold)
		}
	}
	return have.Bytes() + toFetch, nil
}

// earlierFiles are those that a staged set has for its way back already.
func earlierFiles(staged *store.Set) store.Files {
	if staged == nil || staged.Undo == nil {
		return nil
	}
	return staged.Undo.Files.Intact()
}

// prepareUndo fetches and checks the packages that a set replaces. It returns nil if there will be no way back.
func (h *Host) prepareUndo(ctx context.Context, t *resolve.Transaction, job agent.Job, plan *agent.Plan, set, old *store.Set, staging *agent.Staging) (*store.Set, error) {
	staging.RollbackStatus = plan.RollbackStatus
	if plan.RollbackStatus.Open() {
		undo, fetched, err := h.fetchUndo(ctx, t, set, old)
		if err == nil || ctx.Err() != nil {
			staging.Changed = staging.Changed || fetched
			return undo, err
		}
		obstacle := problem.From(err)
		staging.RollbackStatus = &agent.RollbackStatus{Reason: obstacle.Cause}
		if job.RollbackOptions.Require {
			return nil, requireRollback(job, obstacle)
		}
	}
	if expected := job.RollbackOptions.Forgo || t.CrossesMinor(); staging.RollbackStatus != nil && (!expected || job.RollbackOptions.OnFailure) {
		staging.Warnings = append(staging.Warnings, "no rollback will be possible: "+staging.RollbackStatus.Reason)
	}
	return nil, nil
}

func (h *Host) fetchUndo(ctx context.Context, t *resolve.Transaction, set, old *store.Set) (undo *store.Set, fetched bool, _ error) {
	back, stays := t.WayBack(ctx, set.Move)
	undo = &store.Set{
		To: set.To, StagedAt: store.Now(), Chosen: back, Move: back, Stays: stays, Kernel: h.Boot.Running(),
		Options: agent.PackageOptions{NoGPGCheck: t.Options.NoGPGCheck, Overrides: t.Options.Overrides},
		Errata:  set.Errata, Boots: set.Boots,
	}
	var missing packages.List
	undo.Files, missing = earlierFiles(old).Pick(back.Added())
	if len(missing) > 0 {
		h.Progress("downloading the packages that will be replaced, for a rollback")
		files, err := t.FetchOwn(ctx, missing, filepath.Join(h.Store.DownloadDir(set.Target()), "earlier"))
		if err != nil {
			return nil, false, err
		}
		undo.Files = append(undo.Files, files...)
	}
	checkedBefore := len(missing) == 0 && (len(undo.Files) == 0 || !old.Undo.Options.NoGPGCheck)
	if checkedBefore || t.Options.NoGPGCheck {
		return undo, len(missing) > 0, nil
	}
	return undo, len(missing) > 0, t.CheckSignatures(ctx, undo.Files)
}
