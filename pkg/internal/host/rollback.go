package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// undoFor returns the set that a rollback would install. Its Problem says why there is none.
func (h *Host) undoFor(job agent.Job, run *hoststate.Run) (*store.Set, error) {
	const goForward = "finish the upgrade with rhel-upgrade --node"
	if run.HalfInstalled() && !run.Rollback {
		staged, err := h.store.Set(run.To)
		if err != nil {
			return nil, err
		}
		undo, err := h.wholeUndo(staged, run.Record)
		if err != nil {
			return nil, err
		} else if undo == nil {
			return nil, problem.New("the unfinished install cannot be rolled back: %s", noUndoReason(staged)).Then(goForward)
		}
		return undo, checkSameMinor(undo, job.To)
	}
	switch kept, err := h.store.Kept(); {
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
			kept = skipping(kept, job)
		}
		return kept, checkSameMinor(kept, job.To)
	}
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

// wayOf describes a set that could be gone back to, or is nil.
func wayOf(undo *store.Set) *agent.Way {
	if undo == nil || undo.Used {
		return nil
	}
	return &agent.Way{Possible: true, Bytes: undo.Files.Bytes(), Unsupported: unsupported(undo.Chosen.Changes())}
}

// unsupported lists the families that some changes downgrade against Red Hat's advice.
func unsupported(changes []hoststate.Change) (families []string) {
	for _, c := range changes {
		if family := release.OneWayFamily(c.Name); family != "" && c.Action == hoststate.Downgrade && !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	slices.Sort(families)
	return families
}

// checkSupported takes the name of a family, or of one of its packages, for the whole family.
func checkSupported(changes []hoststate.Change, allowed []string) error {
	families := slices.DeleteFunc(unsupported(changes), func(family string) bool {
		return slices.ContainsFunc(allowed, func(name string) bool { return release.OneWayFamily(strings.ToLower(name)) == family })
	})
	if len(families) == 0 {
		return nil
	}
	return problem.New("a rollback would downgrade %s, which Red Hat does not support", strings.Join(families, " and ")).
		Then("to accept that, add --allow-downgrade %s", strings.Join(families, ","))
}

func (h *Host) planRollback(ctx context.Context, job agent.Job, run *hoststate.Run) (*agent.Plan, error) {
	undo, err := h.undoFor(job, run)
	if err != nil {
		return nil, err
	}
	config, err := h.expectedConfig(job.FallbackConfig)
	if err != nil {
		return nil, err
	}
	t, err := h.transaction(ctx, agent.Job{To: job.To, Packages: rollbackOptions(undo, job)})
	if err != nil {
		return nil, err
	}
	defer t.close()
	plan := &agent.Plan{To: job.To, Back: true, Undoes: undo.StagedAt}
	note := noteIn(plan)
	move, err := h.whatGoesBack(ctx, t, undo, run)
	if err != nil {
		note(err)
		return plan, ctx.Err()
	}
	plan.Changes, plan.Warnings = move.Changes(), t.warnings
	if !move.Empty() {
		plan.Errata = undo.Errata.Undone(move.Touched().Names())
	}
	note(h.planConfig(ctx, plan, config))
	if move.Empty() && !run.HalfInstalled() {
		plan.RebootReasons, err = h.staleServices(ctx) // or a rollback whose kubelet has died could never be confirmed
		return plan, err
	}
	note(t.checkPins(move.After), h.checkProgramRuns(ctx))
	if move.ChangesKernel() {
		note(h.boot.CheckPresent(ctx, undo.Kernel))
	}
	if run.HalfInstalled() {
		plan.RebootReasons, plan.Warnings = []string{"an earlier install did not finish"}, append(plan.Warnings, describeUnfinished(run))
	} else {
		note(append(h.checkBeforeDownload(ctx, move, 0), h.checkStagedSince(job, undo, plan))...)
	}
	switch {
	case run.HalfInstalled() && run.Rollback: // it has been agreed to, and has begun
	case run.HalfInstalled() && undo.Options.NoGPGCheck && !job.Packages.NoGPGCheck:
		note(problem.New("the earlier packages were staged with --no-gpg-check, and a half-installed host cannot check them").Then("run this again with --no-gpg-check"))
		fallthrough
	default:
		note(checkSupported(plan.Changes, job.Rollback.AllowDowngrade))
	}
	return plan, ctx.Err()
}

// checkIrreplaceableFiles is for a set that cannot be staged anew.
func checkIrreplaceableFiles(set *store.Set) error {
	if err := set.Files.Check(); err != nil {
		return problem.From(err).Then("fetch that very package with dnf download, put it there, then run this again")
	}
	return nil
}

// checkStagedSince keeps the rollback of a rollout that stopped halfway from undoing the one before it on the nodes that it never reached.
func (h *Host) checkStagedSince(job agent.Job, undo *store.Set, plan *agent.Plan) error {
	for _, to := range h.store.Staged() {
		switch set, _ := h.store.Set(to); {
		case set == nil || set.Move.Empty() || !set.StagedAt.After(undo.StagedAt):
		case to == job.To && !job.Named:
			return problem.New("the latest upgrade is only staged on this node, so a rollback would undo the one before it, of %s", undo.StagedAt.Format(time.DateOnly)).
				Then("if that is what you want, name the node with --node")
		case set.Fixed:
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

// stageRollback has dnf test the signatures and the transaction, with no repository.
func (h *Host) stageRollback(ctx context.Context, job agent.Job) error {
	run, err := h.store.Run()
	if err != nil {
		return err
	}
	undo, err := h.undoFor(job, run)
	if err != nil {
		return err
	}
	if run.HalfInstalled() { // a half-installed host cannot be tested on
		return h.noteRollbackOptions(job, run, undo)
	}
	undo.Options, undo.FallbackConfig = rollbackOptions(undo, job), job.FallbackConfig
	t, err := h.transaction(ctx, agent.Job{To: job.To, Packages: undo.Options})
	if err != nil {
		return err
	}
	defer t.close()
	h.progress("checking signatures and testing the transaction")
	if undo.Move, err = t.fitRollback(ctx, undo); err != nil {
		return err
	} else if err := t.testRollback(ctx, undo.Move); err != nil {
		return err
	} else if err := h.checkRoom(ctx, undo.Move, undo.Files); err != nil {
		return err
	} else if err := h.checkArmingSurvives(ctx, job.To, undo.Move, undo.Files); err != nil {
		return err
	} else if err := h.refreshProgram(); err != nil {
		return err
	}
	return h.store.Keep(undo)
}

// noteRollbackOptions stores for the install what a job says of going back from an unfinished one.
func (h *Host) noteRollbackOptions(job agent.Job, run *hoststate.Run, undo *store.Set) error {
	if err := h.refreshProgram(); err != nil {
		return err
	}
	disableExcludes := job.Packages.DisableExcludes
	if run.Rollback {
		undo.Options.DisableExcludes = disableExcludes
		return h.store.Keep(undo)
	}
	staged, err := h.store.Set(run.To)
	if err != nil || staged.Undo.Options.DisableExcludes == disableExcludes {
		return err
	}
	staged.Undo.Options.DisableExcludes = disableExcludes
	return h.store.SaveSet(staged)
}

// eraseKernels ends a rollback, at the boot that follows it. A failure keeps the run from being confirmed, and harms nothing else.
func (h *Host) eraseKernels(ctx context.Context, run *hoststate.Run) {
	ctx, stop := h.limited(ctx, run)
	defer stop()
	running, going := h.boot.Running(), outgoing(run.Kernels)
	var err error
	if slices.ContainsFunc(going, func(p packages.Package) bool { return strings.HasPrefix(running, unameOf(p)) }) {
		err = problem.New("the host has booted kernel %s again, and not the previous one", running).Then("choose that in its boot loader, then run this again")
	} else if err = packages.Force(ctx, packages.Move{Before: going, SideBySide: going.Names()}, nil); err != nil {
		err = fmt.Errorf("erase the new kernel: %w", errors.Join(context.Cause(ctx), err))
	}
	if run.Kernels = nil; err != nil {
		run.Problem = problem.From(err)
	}
	if err := h.store.SaveRun(run); err != nil {
		h.progress(err.Error())
	}
}

// discard removes the kept packages.
func (h *Host) discard(ctx context.Context) (*agent.Staging, error) {
	unlock, err := h.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	kept, err := h.store.Kept()
	if kept == nil {
		return &agent.Staging{}, err
	} else if err := h.store.Keep(nil); err != nil {
		return nil, err
	}
	return &agent.Staging{Changed: true}, h.tidy()
}
