package prepare

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/footprint"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// undoFor returns the set that a rollback would install. Its Problem says why there is none.
func (h *Host) undoFor(job agent.Job, run *hoststate.Run) (*store.Set, error) {
	const goForward = "finish the upgrade with rhel-upgrade --node"
	if run.HalfInstalled() && !run.Rollback {
		staged, err := h.Store.Set(run.Target())
		if err != nil {
			return nil, err
		}
		undo, err := h.Store.WholeUndo(staged, run)
		if err != nil {
			return nil, err
		} else if undo == nil {
			return nil, problem.New("the unfinished install cannot be rolled back: %s", noUndoReason(staged)).Then(goForward)
		}
		return undo, checkSameMinor(undo, job.To)
	}
	switch kept, err := h.Store.Kept(); {
	case err != nil:
		return nil, err
	case kept == nil:
		return nil, problem.New("the host keeps no earlier packages. They are kept after errata and patch releases, if staging could fetch them; %s", acrossAMinor).
			Then("choose versions with rhel-upgrade --package SPEC, or replace the node")
	case !job.Record.IsZero() && !job.Record.Equal(kept.Record) && !run.HalfInstalled():
		return nil, problem.New("the unfinished upgrade has changed no package, and those that the host keeps are from an earlier one").
			Then(goForward + ", or end it with rhel-upgrade abort")
	default:
		if run.HalfInstalled() {
			kept = resolve.Skipping(kept, job)
		}
		return kept, checkSameMinor(kept, job.To)
	}
}

// undoOfTheChange refuses to go back from any other than the job's.
func (h *Host) undoOfTheChange(job agent.Job, run *hoststate.Run) (*store.Set, error) {
	undo, err := h.undoFor(job, run)
	if err == nil && job.Record.IsZero() && undo.Undoes.ID != job.Undo {
		return nil, problem.New("the host keeps the way back only from its last change, and that is another: %s", cmp.Or(undo.Undoes.ID, "one with no ID, which --change calls none")).
			Then("see rhel-upgrade history for this node, and roll that one back, or choose versions with rhel-upgrade --package SPEC")
	}
	return undo, err
}

func checkSameMinor(undo *store.Set, to release.Minor) error {
	if undo.To != to {
		return problem.New("the earlier packages are of %s and the cluster is at %s: %s", undo.To, to, acrossAMinor).Then("upgrade the node with rhel-upgrade --node")
	}
	return nil
}

// noUndoReason goes by the changes, as a half-installed host's database no longer says where it came from.
func noUndoReason(staged *store.Set) string {
	if staged != nil {
		needs := release.Needs{Minor: staged.To}
		for _, c := range staged.Move.Changes() {
			if c.Action != hoststate.Erase && !strings.HasPrefix(packages.WithoutEpoch(c.From), needs.VersionPrefix(c.Name)) {
				return acrossAMinor
			}
		}
	}
	return "it was staged without the packages that it replaces"
}

// RollbackStatus describes the rollback that the host could make now, or is nil.
func (h *Host) RollbackStatus(run *hoststate.Run) (*agent.RollbackStatus, error) {
	undo, err := h.Store.Kept()
	if run.HalfInstalled() {
		undo, _ = h.undoFor(agent.Job{To: run.To}, run)
	}
	return statusOf(undo), err
}

// statusOf describes a set that could be gone back to, or is nil.
func statusOf(undo *store.Set) *agent.RollbackStatus {
	if undo == nil || undo.Used {
		return nil
	}
	return &agent.RollbackStatus{Possible: true, Bytes: undo.Files.Bytes(), Unsupported: unsupported(undo.Chosen.Changes())}
}

func (h *Host) planRollback(ctx context.Context, job agent.Job, run *hoststate.Run) (*agent.Plan, error) {
	undo, err := h.undoOfTheChange(job, run)
	if err != nil {
		return nil, err
	}
	config, err := h.ExpectedConfig(job.FallbackConfig)
	if err != nil {
		return nil, err
	}
	t, err := resolve.Begin(ctx, h.Host, agent.Job{To: job.To, Packages: rollbackOptions(undo, job)})
	if err != nil {
		return nil, err
	}
	defer t.Close()
	plan := &agent.Plan{To: job.To, Rollback: true, Undoes: undo.StagedAt}
	note := noteIn(plan)
	move, err := t.WhatGoesBack(ctx, undo, run)
	if err != nil {
		note(err)
		return plan, ctx.Err()
	}
	plan.Changes, plan.Warnings = move.Changes(), t.Warnings
	if !move.Empty() {
		if h.Boot.Default(ctx) != "" {
			plan.Kernel = undo.KernelToBoot(move.After, h.Boot.Running())
		}
		plan.Errata = h.reopenedBy(ctx, undo, move, plan.Kernel)
	}
	note(h.planConfig(ctx, plan, config))
	if move.Empty() && !run.HalfInstalled() {
		plan.RebootReasons, err = h.StaleServices(ctx) // or a rollback whose kubelet has died could never be confirmed
		return plan, err
	}
	note(t.CheckPins(move.After), footprint.CheckProgramRuns(ctx, h.Host))
	if plan.Kernel != "" {
		note(h.Boot.CheckPresent(ctx, undo.Kernel))
	}
	if run.HalfInstalled() {
		plan.RebootReasons, plan.Warnings = []string{"an earlier install did not finish"}, append(plan.Warnings, describeUnfinished(run))
	} else {
		note(append(h.CheckBeforeDownload(ctx, move, 0), h.checkStagedSince(job, undo, move, plan), h.CheckSwap(config))...)
	}
	switch {
	case run.HalfInstalled() && run.Rollback: // it has been agreed to, and has begun
	case run.HalfInstalled() && undo.Options.NoGPGCheck && !job.Packages.NoGPGCheck:
		note(problem.New("the earlier packages were staged with --no-gpg-check, and a half-installed host cannot check them").Then("run this again with --no-gpg-check"))
		fallthrough
	default:
		note(checkSupported(plan.Changes, job.RollbackOptions.AllowDowngrade))
	}
	return plan, ctx.Err()
}

// reopenedBy goes by the errata that the upgrade was known to fix, as a rollback needs no repository.
func (h *Host) reopenedBy(ctx context.Context, undo *store.Set, move packages.Move, kernel string) *agent.Errata {
	if undo.Errata == nil {
		return nil
	}
	return errata.Undoing(errata.Stored(undo.Errata), move, cmp.Or(kernel, h.Boot.Default(ctx)))
}

// checkStagedSince keeps the rollback of a change that has got no further than staging from undoing the one before it.
// A release has one staged set, so any but the one that the kept set came from is a later one.
func (h *Host) checkStagedSince(job agent.Job, undo *store.Set, back packages.Move, plan *agent.Plan) error {
	for _, to := range h.Store.Staged() {
		set, _ := h.Store.Set(to)
		if set == nil || set.Move.Empty() || set.Undo != nil && set.Undo.StagedAt.Equal(undo.StagedAt) {
			continue
		}
		if to == job.Target() && !job.Named {
			return problem.New("the latest upgrade is only staged on this node, so a rollback would undo the one before it, of %s", undo.StagedAt.Format(time.DateOnly)).
				Then("if that is what you want, name the change with --change, or the node with --node")
		} else if set.Fixed && set.Move.Before.Equal(back.Before) {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("what is staged for %s was chosen for the packages that the host has now; stage or arm it again afterwards", to))
		}
	}
	return nil
}

// rollbackOptions are those of the upgrade, but only the job itself can let anything through.
func rollbackOptions(undo *store.Set, job agent.Job) agent.PackageOptions {
	options := undo.Options
	options.NoGPGCheck, options.DisableExcludes = job.Packages.NoGPGCheck, job.Packages.DisableExcludes
	return options
}
