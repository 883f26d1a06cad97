package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/images"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/machineconfig"
)

// plan works out what a job would do. It changes nothing but dnf's metadata cache.
func (h *Host) plan(ctx context.Context, job agent.Job) (*agent.Plan, error) {
	run, err := h.store.Run()
	switch {
	case err != nil:
		return nil, err
	case job.Back:
		return h.planRollback(ctx, job, run)
	case run.HalfInstalled() && run.Rollback:
		return nil, problem.New("%s", describeUnfinished(run)).Then("finish it with rhel-upgrade rollback for this node")
	}
	staged, err := h.store.Set(job.To)
	if err != nil {
		return nil, err
	}
	current, next, err := h.configs(job)
	if err != nil {
		return nil, err
	}
	t, err := h.transaction(ctx, job)
	if err != nil {
		return nil, err
	}
	defer t.close()

	d, undecided := h.decide(ctx, t, job, staged, run)
	plan := describeDecision(job, d, staged)
	note := noteIn(plan)
	note(undecided, t.needs.CheckRHEL(h.rhelVersion()), h.checkFIPS(next), t.checkUnverified(d.set, run))
	switch {
	case run.HalfInstalled() && d.set != nil: // checks for a healthy host must not stand in the way of mending
		t.warn("%s", describeUnfinished(run))
		t.warn("its staged set is installed again; of the package options only --exclude applies")
	case run.HalfInstalled():
		t.warn("%s", describeUnfinished(run))
		t.warn("its staged set is gone, so the packages are chosen anew; check the others with rpm --verify --all")
		note(t.checkDuplicates(func(string) bool { return true }))
	default:
		note(h.checkBeforeDownload(ctx, d.Move, plan.DownloadBytes)...)
		note(h.checkEarlierTransaction(t, d.Move))
	}
	if undecided == nil {
		note(h.checkPrograms(next, job.To, mayBring(plan.Changes))...)
		note(h.planPackages(ctx, t, job, plan, d, run)...)
	}
	plan.Warnings = t.warnings
	note(h.planConfig(ctx, plan, current), h.planReboot(ctx, plan, run))
	if job.InPlace && len(plan.Changes) > 0 && len(plan.RebootReasons) == 0 {
		plan.RebootReasons = h.reasonsToReboot(ctx, t, plan.Changes, d.set)
		plan.InPlace = len(plan.RebootReasons) == 0
	}

	if plan.Installs() {
		note(h.checkProgramRuns(ctx))
	}
	if plan.Disruptive() {
		plan.Settings = t.needs.Settings
		required := slices.Compact(slices.Sorted(slices.Values(slices.Concat(job.Images, calls.Images(next)))))
		plan.Images = images.Missing(ctx, required)
		plan.CourtesyImages = images.Missing(ctx, slices.DeleteFunc(job.CourtesyImages, func(image string) bool { return slices.Contains(required, image) }))
	}
	if run.HalfInstalled() { // podman itself may be among what is half installed
		plan.Images, plan.CourtesyImages = nil, nil
	}
	if arm, _ := h.store.Arm(); arm != nil && arm.Problem != nil && !run.HalfInstalled() {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the host was armed for %s but did not install it at boot: %s", arm.To, arm.Problem.Cause))
	}
	return plan, ctx.Err()
}

func noteIn(plan *agent.Plan) func(...error) {
	return func(errs ...error) {
		for _, err := range errs {
			if err != nil {
				plan.Problems = append(plan.Problems, problem.From(err))
			}
		}
	}
}

func describeUnfinished(run *hoststate.Run) string {
	text := "an earlier install"
	if run.Rollback {
		text = "a rollback"
	}
	if text += " did not finish (the kubelet is held back until it does)"; run.Problem != nil {
		text += ": " + run.Problem.Cause
	}
	return text
}

func describeDecision(job agent.Job, d decision, staged *store.Set) *agent.Plan {
	plan := &agent.Plan{To: job.To, Changes: d.Changes(), Streams: d.Streams, StaleSet: d.staleSet}
	toFetch := d.Added()
	if staged != nil {
		_, toFetch = staged.Files.Pick(toFetch)
	}
	plan.DownloadBytes = bytesOf(toFetch, d.Origins)
	if d.set != nil {
		plan.StagedAt = d.set.StagedAt
	}
	return plan
}

// checkUnverified is for a set that was staged with --no-gpg-check, and a run without.
func (t *transaction) checkUnverified(set *store.Set, run *hoststate.Run) error {
	if set == nil || !set.Options.NoGPGCheck || t.Options.NoGPGCheck {
		return nil
	} else if run.HalfInstalled() {
		return problem.New("the unfinished install is of a set staged with --no-gpg-check, and a half-installed host cannot check it").Then("run this again with --no-gpg-check")
	}
	t.warn("this set was staged with --no-gpg-check; without that option its signatures are checked before the cordon")
	return nil
}

// planPackages judges a decision, and adds to its plan the way back and the errata.
func (h *Host) planPackages(ctx context.Context, t *transaction, job agent.Job, plan *agent.Plan, d decision, run *hoststate.Run) (errs []error) {
	if run.HalfInstalled() && d.set != nil {
		plan.Errata = unknownErrata(d, "they are not read while an install is unfinished")
		errs = append(errs, t.checkPins(d.After), h.planWayBack(ctx, t, job, plan, d.Move, run))
		if job.Approved != nil { // what is left of it is seen through
			errs = append(errs, t.checkApproved(d.set.Move, *job.Approved))
		}
		return errs
	}
	errs = append(t.judge(ctx, d.Move), t.warnOfChoices(ctx, d.Move), h.planWayBack(ctx, t, job, plan, d.Move, run))
	if job.Approved != nil {
		errs = append(errs, t.checkApproved(d.Move, *job.Approved))
	}
	var err error
	plan.Errata, err = t.planErrata(ctx, job, d) // last, as that ends the session
	return append(errs, err)
}

// configs returns what MCD validates now, and what the new packages will run with.
func (h *Host) configs(job agent.Job) (current, next *machineconfig.Config, err error) {
	if current, err = h.expectedConfig(job.FallbackConfig); err != nil || job.NextConfig == nil {
		return current, current, err
	}
	next, err = machineconfig.Parse(job.NextConfig)
	return current, next, err
}

func (h *Host) planConfig(ctx context.Context, plan *agent.Plan, config *machineconfig.Config) error {
	result, err := machineconfig.Verify(ctx, config, machineconfig.Options{Root: h.root, Minor: int(plan.To)})
	if errors.Is(err, machineconfig.ErrUnitMissing) && len(plan.Changes) > 0 {
		err = nil // the packages may bring it, which staging checks
	}
	for _, drift := range result.Drift {
		drift.Diff = ""
		plan.Drift = append(plan.Drift, drift)
	}
	var replaced []string
	for _, change := range plan.Changes {
		if change.From != "" && change.Action != hoststate.Erase {
			replaced = append(replaced, change.Name)
		}
	}
	files, listErr := packages.Replaceable(ctx, replaced)
	plan.Overwrites = slices.DeleteFunc(config.Paths(), func(path string) bool { return !slices.Contains(files, path) })
	return errors.Join(err, listErr)
}

// planReboot finds what is installed but not yet running.
func (h *Host) planReboot(ctx context.Context, plan *agent.Plan, run *hoststate.Run) error {
	if run.HalfInstalled() {
		plan.RebootReasons = append(plan.RebootReasons, "an earlier install did not finish")
	}
	if next := h.boot.Default(ctx); next != "" && next != h.boot.Running() {
		plan.RebootReasons = append(plan.RebootReasons, "kernel "+next+" is installed but not running")
	}
	stale, err := h.staleServices(ctx)
	plan.RebootReasons = append(plan.RebootReasons, stale...)
	return err
}
