// Package prepare is all that comes before an install, while the node serves: plans, downloads and their checks.
package prepare

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/footprint"
	"rhel-upgrade/pkg/internal/host/images"
	"rhel-upgrade/pkg/internal/host/inplace"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/machineconfig"
)

// Host is one to prepare.
type Host struct {
	*probe.Host
	Machine install.Machine
}

// Plan works out what a job would do. It changes nothing but dnf's metadata cache.
func (h *Host) Plan(ctx context.Context, job agent.Job) (*agent.Plan, error) {
	run, err := h.Store.Run()
	switch {
	case err != nil:
		return nil, err
	case job.Rollback:
		return h.planRollback(ctx, job, run)
	case run.HalfInstalled() && run.Rollback:
		return nil, problem.New("%s", describeUnfinished(run)).Then("finish it with rhel-upgrade rollback for this node")
	}
	staged, err := h.Store.Set(job.Target())
	if err != nil {
		return nil, err
	}
	current, next, err := h.Configs(job)
	if err != nil {
		return nil, err
	}
	t, err := resolve.Begin(ctx, h.Host, job)
	if err != nil {
		return nil, err
	}
	defer t.Close()

	d, undecided := t.Decide(ctx, job, staged, run)
	plan := describeDecision(job, d, staged)
	note := noteIn(plan)
	note(undecided, t.Needs.CheckRHEL(h.RHELVersion()), h.CheckFIPS(next), t.CheckUnverified(d.Set, run))
	switch {
	case run.HalfInstalled() && d.Set != nil: // checks for a healthy host must not stand in the way of mending
		t.Warn("%s", describeUnfinished(run))
		t.Warn("its staged set is installed again; of the package options only --exclude applies")
	case run.HalfInstalled():
		t.Warn("%s", describeUnfinished(run))
		t.Warn("its staged set is gone, so the packages are chosen anew; check the others with rpm --verify --all")
		note(t.CheckDuplicates(func(string) bool { return true }))
	default:
		note(h.CheckBeforeDownload(ctx, d.Move, plan.DownloadBytes)...)
		note(t.CheckEarlierTransaction(d.Move))
	}
	var fixes *fixing
	if undecided == nil {
		note(h.CheckPrograms(next, job.To, probe.MayBring(plan.Changes))...)
		note(h.planPackages(ctx, t, job, plan, d, run)...)
		fixes = &fixing{Host: h, t: t, job: job, decision: d}
		note(fixes.read(ctx, run.HalfInstalled()), fixes.makeThemRun(ctx, plan, run.HalfInstalled()))
	}
	note(h.planConfig(ctx, plan, current), h.planReboot(ctx, plan, run))
	if job.InPlace && len(plan.Changes) > 0 && len(plan.RebootReasons) == 0 {
		plan.RebootReasons = inplace.ReasonsToReboot(ctx, h.Host, t, plan.Changes, d.Set)
		plan.InPlace = len(plan.RebootReasons) == 0
	}
	if fixes != nil {
		note(fixes.describe(ctx, plan))
	}
	t.WarnOfReleaseRepo(d.Move)
	plan.Warnings = t.Warnings
	for _, warning := range []string{t.Needs.SupportWarning(h.RHELVersion()), h.FirewalldWarning(ctx)} {
		if warning != "" {
			plan.Warnings = append(plan.Warnings, warning)
		}
	}
	if plan.Disruptive() && !run.HalfInstalled() {
		note(h.CheckSwap(next))
	}
	if job.Arming && undecided == nil {
		note(h.checkArming(job, plan))
	}

	if plan.Installs() {
		note(footprint.CheckProgramRuns(ctx, h.Host))
	}
	if plan.Disruptive() {
		plan.NewMinor = t.CrossesMinor() || noUndoReason(d.Set) == acrossAMinor
		plan.Settings, plan.UsualSeconds = t.PendingSettings(ctx, d.After), h.Store.UsualTimeOutOfService()
		required := slices.Compact(slices.Sorted(slices.Values(slices.Concat(job.Images, calls.Images(next)))))
		plan.Images = images.Missing(ctx, required)
		plan.CourtesyImages = images.Missing(ctx, slices.DeleteFunc(job.CourtesyImages, func(image string) bool { return slices.Contains(required, image) }))
	}
	if run.HalfInstalled() { // podman itself may be among what is half installed
		plan.Images, plan.CourtesyImages = nil, nil
	}
	if arm, _ := h.Store.Arm(); arm != nil && arm.Problem != nil && !run.HalfInstalled() {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("the host was armed for %s but did not install it at boot: %s", arm.Target(), arm.Problem.Cause))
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
	text += " did not finish (the kubelet is held back until it does)"
	if run.Problem != nil {
		text += ": " + run.Problem.Cause
	}
	return text
}

func describeDecision(job agent.Job, d resolve.Decision, staged *store.Set) *agent.Plan {
	plan := &agent.Plan{To: job.To, Patch: job.Patch, Arming: job.Arming, Changes: d.Changes(), Streams: d.Streams, StaleSet: d.StaleSet}
	toFetch := d.Added()
	if staged != nil {
		_, toFetch = staged.Files.Pick(toFetch)
	}
	plan.DownloadBytes = packages.BytesOf(toFetch, d.Origins)
	if d.Set != nil {
		plan.StagedAt, plan.Waived = d.Set.StagedAt, resolve.StagedOptions(d.Set, job).Waivers()
	}
	return plan
}

// planPackages judges a decision, and adds the way back to its plan.
func (h *Host) planPackages(ctx context.Context, t *resolve.Transaction, job agent.Job, plan *agent.Plan, d resolve.Decision, run *hoststate.Run) (errs []error) {
	if run.HalfInstalled() && d.Set != nil {
		errs = append(errs, t.CheckPins(d.After), h.planWayBack(ctx, t, job, plan, d.Move, run))
		if job.Approved != nil { // what is left of it is seen through
			errs = append(errs, t.CheckApproved(d.Set.Move, *job.Approved))
		}
		return errs
	}
	errs = append(t.Judge(ctx, d.Move), t.WarnOfChoices(ctx, d.Move), h.planWayBack(ctx, t, job, plan, d.Move, run))
	if job.Approved != nil {
		errs = append(errs, t.CheckApproved(d.Move, *job.Approved))
	}
	return errs
}

func (h *Host) planConfig(ctx context.Context, plan *agent.Plan, config *machineconfig.Config) error {
	result, err := machineconfig.Verify(ctx, config, machineconfig.Options{Root: h.Root, Minor: int(plan.To)})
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
	if next := h.Boot.Default(ctx); next != "" && next != h.Boot.Running() && plan.Kernel == "" {
		plan.RebootReasons = append(plan.RebootReasons, "kernel "+next+" is installed but not running")
	}
	stale, err := h.StaleServices(ctx)
	plan.RebootReasons = append(plan.RebootReasons, stale...)
	return err
}
