package prepare

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/kernel"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// fixing works out what an upgrade does about errata, and what it takes for their fixes to run.
type fixing struct {
	*Host
	t        *resolve.Transaction
	job      agent.Job
	decision resolve.Decision

	known errata.Known
	now   errata.Host
}

func (f *fixing) read(ctx context.Context, halfInstalled bool) (err error) {
	if set := f.decision.Set; halfInstalled && set != nil { // its database is not to be believed, and may not open
		f.known = resolve.StoredErrata(set, "they are not read while an install is unfinished")
		f.now = errata.Host{Installed: set.Move.Before}
		return nil
	}
	var runningErr error
	f.known, err = f.t.KnownErrata(ctx, f.job, f.decision.Set)
	f.now, runningErr = f.t.Running(ctx)
	return cmp.Or(err, runningErr)
}

// wants reports whether the job is to reboot for an advisory whose fix the host has installed.
func (f *fixing) wants(a agent.Advisory) bool {
	options := f.t.Options
	asked := !options.Patching.Security || options.Patching.Covers(a)
	allowed := !options.NoOSUpdates && (f.job.Approved == nil || f.job.RebootApproved)
	return asked && allowed && a.Status == agent.NeedsReboot && a.Obstacle == ""
}

func (f *fixing) overdueOn(host errata.Host) []agent.Advisory {
	return slices.DeleteFunc(errata.Judge(f.known.Advisories, host), func(a agent.Advisory) bool { return !f.wants(a) })
}

// makeThemRun adds to a plan the kernel to boot, and the fixes that only a reboot puts into effect.
func (f *fixing) makeThemRun(ctx context.Context, plan *agent.Plan, halfInstalled bool) error {
	var waiting layout.Alike
	for _, a := range f.overdueOn(f.now) {
		waiting.Add(a.ID, a.Reason)
	}
	for _, reason := range waiting.Texts {
		plan.RebootReasons = append(plan.RebootReasons, "the fix for "+layout.FirstFew(waiting.Names[reason])+" is installed and does not run: "+reason)
	}

	next, running := f.Boot.Default(ctx), f.Boot.Running()
	if next == "" {
		return nil
	}
	if halfInstalled && f.decision.Set != nil { // it has been agreed to
		plan.Kernel = f.decision.Set.KernelToBoot(f.decision.After, running)
		return nil
	}
	if plan.Kernel = f.decision.KernelBrought(running); plan.Kernel != "" {
		return f.checkNotPinned(ctx, plan.Kernel, false)
	}
	if len(f.overdueOn(f.now.Rebooted(running)))+len(f.overdueOn(f.now.Rebooted(next))) == 0 {
		return nil
	}
	newest, parts := f.decision.After.NewestKernel(running)
	plan.Kernel = newest
	if newest == "" { // the host runs a later one that is no package's
		return nil
	}
	if newest == running {
		plan.RebootReasons = append(plan.RebootReasons, "the default is kernel "+next+", which lacks fixes that the running one has")
	}
	return cmp.Or(f.checkNotPinned(ctx, plan.Kernel, true), f.Boot.CheckBootable(ctx, plan.Kernel, time.Time{}), f.t.CheckDriversOfInstalled(ctx, parts, f.decision.Move))
}

const kernelSettings = "/etc/sysconfig/kernel"

// checkNotPinned refuses to move a default that the site keeps where it is on purpose.
func (h *Host) checkNotPinned(ctx context.Context, wanted string, installed bool) error {
	next, updates := h.Boot.Default(ctx), strings.ToLower(h.Variable(kernelSettings, "UPDATEDEFAULT"))
	const keep = "to keep it, add --exclude 'kernel*'"
	switch {
	case next == wanted:
	case updates == "no":
		moveOn := "set UPDATEDEFAULT=yes there"
		if installed {
			moveOn = "run " + kernel.SetDefaultCommand(wanted) + " on the host"
		}
		return problem.New("the host is pinned to kernel %s by UPDATEDEFAULT=no in %s, so kernel %s would never run", next, kernelSettings, wanted).
			Then("%s; to move on, %s", keep, moveOn)
	case updates == "yes" && installed:
		return problem.New("the host is pinned to kernel %s: %s should have become the default when it was installed, so somebody seems to have chosen the older one", next, wanted).
			Then("%s; to move on, run %s on the host", keep, kernel.SetDefaultCommand(wanted))
	}
	return nil
}

// describe comes once it is known whether the plan has a reboot.
func (f *fixing) describe(ctx context.Context, plan *agent.Plan) error {
	after := f.now.After(f.decision.After)
	if plan.Disruptive() {
		after = after.Rebooted(cmp.Or(plan.Kernel, f.Boot.Default(ctx)))
	}
	plan.Errata = errata.Compare(f.known, f.now, after)
	plan.Errata.Unmet = unmet(plan.Errata, f.t.Options.Patching, f.job, f.decision.Set)

	var left []string
	for _, a := range plan.Errata.Open {
		if f.t.Options.Patching.Covers(a) {
			left = append(left, a.Packages...)
		}
	}
	return f.t.WarnOfHolds(ctx, left)
}

// unmet takes the set that a job goes by, or nil.
func unmet(left *agent.Errata, asked agent.Patching, job agent.Job, set *store.Set) []*problem.Problem {
	switch {
	case set != nil && set.Fixed:
		return errata.UnmetOfASet(left, asked, set.Chosen)
	case job.Approved != nil:
		return errata.UnmetOfASet(left, asked, packages.MoveOf(*job.Approved))
	}
	return errata.Unmet(left, asked)
}
