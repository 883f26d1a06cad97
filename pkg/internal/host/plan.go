package host

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/images"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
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
	case run.Cut() && run.Rollback:
		return nil, problem.New("%s", describeUnfinished(run)).Then("finish it with rhel-upgrade rollback for this node")
	}
	set, err := h.setFor(job, run)
	if err != nil {
		return nil, err
	}
	excluded, unverified := job.Packages.Exclude, set != nil && set.Options.NoGPGCheck && !job.Packages.NoGPGCheck
	if set != nil {
		job.Packages = stagedOptions(set, job)
	}
	t, err := h.transaction(ctx, job)
	if err != nil {
		return nil, err
	}
	current, next, err := h.configs(job)
	if err != nil {
		return nil, err
	}

	plan := &agent.Plan{To: job.To}
	note := noteIn(plan)
	resolveErr := h.planPackages(ctx, plan, t, job, set, run)
	if run.Cut() { // the way past a package that fails every time
		plan.Changes = slices.DeleteFunc(plan.Changes, func(c agent.Change) bool { return packages.MatchesAny(excluded, c.Name) })
		plan.Changes, plan.Warnings = withoutOvertaken(t.Installed, plan.Changes)
		plan.Warnings = append(plan.Warnings, describeUnfinished(run), "its staged set is installed again; of the package options only --exclude applies")
	}
	if unverified && run.Cut() {
		note(problem.New("the unfinished install is of a set staged with --no-gpg-check, and a half-installed host cannot check it").Then("run this again with --no-gpg-check"))
	} else if unverified {
		plan.Warnings = append(plan.Warnings, "this set was staged with --no-gpg-check; without that option its signatures are checked before the cordon")
	}
	note(resolveErr, t.needs.CheckRHEL(h.rhelVersion()), h.checkFIPS(next))
	if resolveErr == nil {
		plan.Warnings = append(plan.Warnings, t.warnings(plan.Changes)...)
		note(t.checkPins(plan.Changes), t.checkErasures(plan.Changes), t.planErrata(ctx, plan, set))
		if run.Cut() {
			plan.Errata = plan.Errata.Without(func(name string) bool { return packages.MatchesAny(excluded, name) })
		}
		if job.Approved != nil {
			note(t.checkApproved(plan.Changes, *job.Approved))
		}
		note(h.checkPrograms(next, job.To, mayBring(plan.Changes))...)
		note(h.planWayBack(ctx, t, job, plan, run))
	}
	if !run.Cut() { // checks for a healthy host must not stand in the way of mending
		note(h.checkBeforeDownload(ctx, plan)...)
		note(h.checkEarlierTransaction(t))
	}
	note(h.planConfig(ctx, plan, current), h.planReboot(ctx, plan, run))
	if job.InPlace && len(plan.Changes) > 0 && len(plan.RebootReasons) == 0 {
		plan.RebootReasons = h.reasonsToReboot(ctx, t, plan.Changes, set)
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
	if run.Cut() { // podman itself may be among what is half installed
		plan.Images, plan.CourtesyImages = nil, nil
	}
	if arm, _ := h.store.Arm(); arm != nil && arm.Problem != nil && !run.Cut() {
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

func describeUnfinished(run *agent.Run) string {
	text := "an earlier install"
	if run.Rollback {
		text = "a rollback"
	}
	if text += " did not finish (the kubelet is held back until it does)"; run.Problem != nil {
		text += ": " + run.Problem.Cause
	}
	return text
}

// setFor returns the staged set that a job is to install, or nil if it has to resolve one.
func (h *Host) setFor(job agent.Job, run *agent.Run) (*store.Set, error) {
	set, err := h.store.Set(job.To)
	if set == nil || run.Cut() {
		return set, err
	}
	asStaged := reflect.DeepEqual(job.Packages, agent.PackageOptions{NoGPGCheck: job.Packages.NoGPGCheck}) || reflect.DeepEqual(job.Packages, stagedOptions(set, job))
	if job.Approved != nil {
		asStaged = sameTransaction(set.Changes, *job.Approved)
	}
	if installed := run.InEffect(h.bootID()) && run.To == job.To; job.Fresh || !asStaged || installed {
		return nil, nil
	}
	return set, nil
}

// stagedOptions are those that a set was staged with, but a signature check is waived only by the run that says so.
func stagedOptions(set *store.Set, job agent.Job) agent.PackageOptions {
	options := set.Options
	options.NoGPGCheck = job.Packages.NoGPGCheck
	return options
}

// configs returns what MCD validates now, and what the new packages will run with.
func (h *Host) configs(job agent.Job) (current, next *machineconfig.Config, err error) {
	if current, err = h.expectedConfig(job.FallbackConfig); err != nil || job.NextConfig == nil {
		return current, current, err
	}
	next, err = machineconfig.Parse(job.NextConfig)
	return current, next, err
}

func (h *Host) planPackages(ctx context.Context, plan *agent.Plan, t *transaction, job agent.Job, set *store.Set, run *agent.Run) (err error) {
	if set == nil {
		var resolved packages.Resolution
		if job.Approved != nil {
			resolved, err = t.resolveApproved(ctx, *job.Approved)
		} else {
			resolved, err = t.resolve(ctx)
		}
		plan.Changes, plan.Streams, h.proxied = resolved.Changes, resolved.Streams, t.Proxied
		for _, change := range plan.Changes {
			plan.DownloadBytes += change.Bytes
		}
		return err
	}
	plan.StagedAt, plan.Changes, plan.Streams = set.StagedAt, set.Changes, set.Streams
	if !run.Cut() && set.Tested != t.fingerprint(set) {
		plan.Changes = t.Installed.Remaining(set.Changes)
		plan.Warnings = append(plan.Warnings, "the host's packages have changed since this set was staged; it is tested again before the cordon")
	}
	if run.Cut() {
		return checkIrreplaceableFiles(set)
	}
	return set.CheckFiles()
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
		if change.From != "" && change.Action != agent.Erase {
			replaced = append(replaced, change.Name)
		}
	}
	files, listErr := packages.Replaceable(ctx, replaced)
	plan.Overwrites = slices.DeleteFunc(config.Paths(), func(path string) bool { return !slices.Contains(files, path) })
	return errors.Join(err, listErr)
}

// planReboot finds what is installed but not yet running.
func (h *Host) planReboot(ctx context.Context, plan *agent.Plan, run *agent.Run) error {
	if run.Cut() {
		plan.RebootReasons = append(plan.RebootReasons, "an earlier install did not finish")
	}
	if next := h.boot.Default(ctx); next != "" && next != h.boot.Running() {
		plan.RebootReasons = append(plan.RebootReasons, "kernel "+next+" is installed but not running")
	}
	stale, err := h.staleServices(ctx)
	plan.RebootReasons = append(plan.RebootReasons, stale...)
	return err
}
