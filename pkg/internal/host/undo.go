package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/problem"
)

const acrossAMinor = "across a minor release the old kubelet cannot run on the new config, and OpenShift does not go back"

// crossesMinor reports whether the host's kubelet or CRI-O is of another minor than the transaction's.
func (t *transaction) crossesMinor() bool { return t.checkPins(nil) != nil }

// planWayBack says in an upgrade's plan whether it could be rolled back. It refuses only if the admin relies on that.
func (h *Host) planWayBack(ctx context.Context, t *transaction, job agent.Job, plan *agent.Plan, run *agent.Run) error {
	if len(plan.Changes) == 0 {
		return nil
	}
	staged, err := h.store.Set(job.To)
	if err != nil {
		return err
	}
	if run.Cut() { // it is too late to insist
		undo, err := h.wholeUndo(staged, run.Record)
		plan.Rollback = cmp.Or(wayOf(undo), &agent.Way{Reason: noUndoReason(staged)})
		return err
	}
	undo := t.Installed.Inverse(plan.Changes)
	bytes, obstacle := h.findEarlier(ctx, t, job, plan, staged, packages.Needed(undo))
	if obstacle != nil {
		plan.Rollback = &agent.Way{Reason: obstacle.Cause}
		return requireWay(job, obstacle)
	}
	if plan.Rollback = (&agent.Way{Possible: true, Bytes: bytes, Unsupported: unsupported(undo)}); job.Rollback.OnFailure {
		return checkSupported(undo, job.Rollback.AllowDowngrade)
	}
	return nil
}

func requireWay(job agent.Job, obstacle *problem.Problem) error {
	if !job.Rollback.Require {
		return nil
	}
	return problem.New("no rollback would be possible: %s", obstacle.Cause).Then("%s", strings.TrimPrefix(obstacle.Next+", or leave out --require-rollback", ", or "))
}

// findEarlier returns the size of the packages that an upgrade would replace, or why they cannot be kept.
func (h *Host) findEarlier(ctx context.Context, t *transaction, job agent.Job, plan *agent.Plan, staged *store.Set, needed []packages.Package) (int64, *problem.Problem) {
	have, missing := earlierFiles(staged, needed)
	bytes := (&store.Set{Files: have}).Bytes()
	switch {
	case t.crossesMinor():
		return 0, problem.New(acrossAMinor)
	case job.Rollback.Forgo:
		return 0, problem.New("--no-rollback is given")
	case len(missing) == 0:
		return bytes, nil
	case !plan.StagedAt.IsZero(): // which has to do without the repositories
		return 0, problem.New("the staged set lacks %s", someOf(missing)).Then("run rhel-upgrade stage for this node again")
	}
	gone, toFetch, err := t.Offered(ctx, missing)
	if err == nil && len(gone) > 0 {
		err = problem.New("no enabled repository still offers %s", someOf(gone)).Then("name one that does with --enable-repo")
	} else if err == nil {
		err = h.checkStoreRoom(plan.DownloadBytes+toFetch, "the download and the packages that it replaces")
	}
	if err != nil {
		return 0, problem.From(err)
	}
	return bytes + toFetch, nil
}

// earlierFiles finds which of some packages a staged set has for its way back already.
func earlierFiles(staged *store.Set, needed []packages.Package) (have []store.File, missing []packages.Package) {
	var files []store.File
	if staged != nil && staged.Undo != nil && staged.Undo.CheckFiles() == nil {
		files = staged.Undo.Files
	}
	return pickFiles(files, needed)
}

// pickFiles takes the first file that holds each of some packages.
func pickFiles(files []store.File, needed []packages.Package) (have []store.File, missing []packages.Package) {
	for _, p := range needed {
		if i := slices.IndexFunc(files, func(file store.File) bool { return packageIn(file) == p }); i >= 0 {
			have = append(have, files[i])
		} else {
			missing = append(missing, p)
		}
	}
	return have, missing
}

func someOf(list []packages.Package) string {
	if len(list) > 1 {
		return fmt.Sprintf("%s and %d more", list[0], len(list)-1)
	}
	return list[0].String()
}

// prepareUndo fetches and checks the packages that a plan replaces. It returns nil if there will be no way back.
func (h *Host) prepareUndo(ctx context.Context, t *transaction, job agent.Job, plan *agent.Plan, staged *store.Set, staging *agent.Staging) (*store.Set, error) {
	staging.Rollback = plan.Rollback
	if plan.Rollback.Open() {
		undo, fetched, err := h.fetchUndo(ctx, t, plan, staged)
		if err == nil || ctx.Err() != nil {
			staging.Changed = staging.Changed || fetched
			return undo, err
		}
		obstacle := problem.From(err)
		if staging.Rollback = (&agent.Way{Reason: obstacle.Cause}); job.Rollback.Require {
			return nil, requireWay(job, obstacle)
		}
	}
	if expected := job.Rollback.Forgo || t.crossesMinor(); staging.Rollback != nil && (!expected || job.Rollback.OnFailure) {
		staging.Warnings = append(staging.Warnings, "no rollback will be possible: "+staging.Rollback.Reason)
	}
	return nil, nil
}

func (h *Host) fetchUndo(ctx context.Context, t *transaction, plan *agent.Plan, staged *store.Set) (undo *store.Set, fetched bool, _ error) {
	undo = &store.Set{
		To: plan.To, StagedAt: now(), Changes: t.Installed.Inverse(plan.Changes), Kernel: h.boot.Running(),
		Options: agent.PackageOptions{NoGPGCheck: t.Options.NoGPGCheck, Overrides: t.Options.Overrides},
	}
	var missing []packages.Package
	if undo.Files, missing = earlierFiles(staged, packages.Needed(undo.Changes)); len(missing) > 0 {
		h.progress("downloading the packages that will be replaced, for a rollback")
		dir := filepath.Join(h.store.DownloadDir(plan.To), "earlier")
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, false, err
		} else if err := t.DownloadOwn(ctx, missing, dir); err != nil {
			return nil, false, err
		}
		files, err := collect(ctx, dir, missing)
		if err != nil {
			return nil, false, err
		}
		undo.Files = append(undo.Files, files...)
	} else if len(undo.Files) == 0 || !staged.Undo.Options.NoGPGCheck || t.Options.NoGPGCheck {
		return undo, false, nil
	}
	var request packages.Request
	for _, file := range undo.Files {
		request.Reinstall = append(request.Reinstall, file.Path)
	}
	_, err := t.Test(ctx, request)
	return undo, len(missing) > 0, err
}
