package host

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

const acrossAMinor = "across a minor release the old kubelet cannot run on the new config, and OpenShift does not go back"

// crossesMinor reports whether the host's kubelet or CRI-O is of another minor than the transaction's.
func (t *transaction) crossesMinor() bool { return t.checkPins(t.Installed) != nil }

// leftByRollbacks is true of the boot loader: once a new shim has booted, Secure Boot may refuse the old shim and GRUB.
func leftByRollbacks(p packages.Package) bool { return release.BootLoader(p.Name) }

// wayBack is the move that undoes another, but for the packages that stay: the boot loader, and those that it cannot do without.
func (t *transaction) wayBack(ctx context.Context, move packages.Move) (back packages.Move, stays []string) {
	staying := move.Added().Where(leftByRollbacks)
	if len(staying) == 0 {
		return move.Reverse(), nil
	}
	// If dnf cannot say, the test of the rollback will.
	if needed, err := t.session.Solve(ctx, packages.Request{Install: staying.Specs(), RetireNone: true, NoExtras: true}); err == nil {
		staying = staying.With(move.Added().Named(needed.Added().Names()...))
	}
	stays = staying.Names()
	return move.Reverse().OnHost(move.After, func(p packages.Package) bool { return slices.Contains(stays, p.Name) }), stays
}

// planWayBack says in an upgrade's plan whether it could be rolled back. It refuses only if the admin relies on that.
func (h *Host) planWayBack(ctx context.Context, t *transaction, job agent.Job, plan *agent.Plan, move packages.Move, run *hoststate.Run) error {
	if move.Empty() {
		return nil
	}
	staged, err := h.store.Set(job.To)
	if err != nil {
		return err
	}
	if run.HalfInstalled() { // it is too late to insist
		undo, err := h.wholeUndo(staged, run.Record)
		plan.Rollback = cmp.Or(wayOf(undo), &agent.Way{Reason: noUndoReason(staged)})
		return err
	}
	back, _ := t.wayBack(ctx, move)
	bytes, obstacle := h.findEarlier(ctx, t, job, plan, staged, back.Added())
	if obstacle != nil {
		plan.Rollback = &agent.Way{Reason: obstacle.Cause}
		return requireWay(job, obstacle)
	}
	plan.Rollback = &agent.Way{Possible: true, Bytes: bytes, Unsupported: unsupported(back.Changes())}
	if job.Rollback.OnFailure {
		return checkSupported(back.Changes(), job.Rollback.AllowDowngrade)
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
func (h *Host) findEarlier(ctx context.Context, t *transaction, job agent.Job, plan *agent.Plan, staged *store.Set, needed packages.List) (int64, *problem.Problem) {
	have, missing := earlierFiles(staged).Pick(needed)
	switch {
	case t.crossesMinor():
		return 0, problem.New(acrossAMinor)
	case job.Rollback.Forgo:
		return 0, problem.New("--no-rollback is given")
	case len(missing) == 0:
		return have.Bytes(), nil
	case !t.online:
		return 0, problem.New("the staged set lacks %s", someOf(missing)).Then("run rhel-upgrade stage for this node again")
	}
	origins, err := t.findOffered(ctx, missing)
	toFetch := bytesOf(missing, origins)
	if err == nil {
		err = h.checkStoreRoom(plan.DownloadBytes+toFetch, "the download and the packages that it replaces")
	}
	if err != nil {
		return 0, problem.From(err)
	}
	for _, p := range missing {
		if hold := origins[p].Hold; hold != "" {
			t.warn("a rollback would need --disable-excludes to bring back %s, which is %s", p.Name, hold)
		}
	}
	return have.Bytes() + toFetch, nil
}

// findOffered fails unless the repositories have all of some builds.
func (t *transaction) findOffered(ctx context.Context, wanted packages.List) (map[packages.Package]packages.Origin, error) {
	origins, err := t.session.Offered(ctx, wanted)
	gone := wanted.Where(func(p packages.Package) bool { return origins[p].Repo == "" })
	if err == nil && len(gone) > 0 {
		err = problem.New("no enabled repository still offers %s", someOf(gone)).Then("name one that does with --enable-repo")
	}
	return origins, err
}

// earlierFiles are those that a staged set has for its way back already.
func earlierFiles(staged *store.Set) store.Files {
	if staged == nil || staged.Undo == nil {
		return nil
	}
	return staged.Undo.Files.Intact()
}

func someOf(list packages.List) string {
	if len(list) > 1 {
		return fmt.Sprintf("%s and %d more", list[0], len(list)-1)
	}
	return list[0].String()
}

// prepareUndo fetches and checks the packages that a set replaces. It returns nil if there will be no way back.
func (h *Host) prepareUndo(ctx context.Context, t *transaction, job agent.Job, plan *agent.Plan, set, old *store.Set, staging *agent.Staging) (*store.Set, error) {
	staging.Rollback = plan.Rollback
	if plan.Rollback.Open() {
		undo, fetched, err := h.fetchUndo(ctx, t, set, old)
		if err == nil || ctx.Err() != nil {
			staging.Changed = staging.Changed || fetched
			return undo, err
		}
		obstacle := problem.From(err)
		staging.Rollback = &agent.Way{Reason: obstacle.Cause}
		if job.Rollback.Require {
			return nil, requireWay(job, obstacle)
		}
	}
	if expected := job.Rollback.Forgo || t.crossesMinor(); staging.Rollback != nil && (!expected || job.Rollback.OnFailure) {
		staging.Warnings = append(staging.Warnings, "no rollback will be possible: "+staging.Rollback.Reason)
	}
	return nil, nil
}

func (h *Host) fetchUndo(ctx context.Context, t *transaction, set, old *store.Set) (undo *store.Set, fetched bool, _ error) {
	back, stays := t.wayBack(ctx, set.Move)
	undo = &store.Set{
		To: set.To, StagedAt: now(), Chosen: back, Move: back, Stays: stays, Kernel: h.boot.Running(),
		Options: agent.PackageOptions{NoGPGCheck: t.Options.NoGPGCheck, Overrides: t.Options.Overrides},
		Errata:  set.Errata,
	}
	var missing packages.List
	undo.Files, missing = earlierFiles(old).Pick(back.Added())
	if len(missing) > 0 {
		h.progress("downloading the packages that will be replaced, for a rollback")
		files, err := t.fetchOwn(ctx, missing, filepath.Join(h.store.DownloadDir(set.To), "earlier"))
		if err != nil {
			return nil, false, err
		}
		undo.Files = append(undo.Files, files...)
	}
	checkedBefore := len(missing) == 0 && (len(undo.Files) == 0 || !old.Undo.Options.NoGPGCheck)
	if checkedBefore || t.Options.NoGPGCheck {
		return undo, len(missing) > 0, nil
	}
	err := t.open(ctx, undo.Files.Source())
	if err == nil {
		err = t.session.CheckSignatures(ctx)
	}
	return undo, len(missing) > 0, err
}

// fetchOwn downloads builds that the host has installed.
func (t *transaction) fetchOwn(ctx context.Context, wanted packages.List, dir string) (store.Files, error) {
	if err := t.open(ctx, packages.Source{}); err != nil {
		return nil, err
	}
	origins, err := t.findOffered(ctx, wanted)
	if err != nil {
		return nil, err
	}
	return t.fetch(ctx, packages.Request{Install: wanted.Specs()}, wanted, origins, dir)
}
