package install

import (
	"cmp"
	"slices"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/release"
)

// status does not count the caller's own unit as one at work.
func (d Disk) status() hoststate.Status { return d.Run.Status(d.BootID, false) }

func (d Disk) withRun(change func(*hoststate.Run)) Disk {
	d.Run = new(*d.Run)
	change(d.Run)
	return d
}

// withOutcome takes into the run what one of its steps has found out.
func (d Disk) withOutcome(outcome Outcome) Disk {
	return d.withRun(func(run *hoststate.Run) {
		run.Warnings = lists.Union(run.Warnings, outcome.Warnings...)
		if outcome.Kernels != nil {
			run.Kernels = outcome.Kernels
		}
		run.Promise = cmp.Or(outcome.Promise, run.Promise)
		run.LookAgain = run.LookAgain || outcome.LookAgain
		run.RebootReasons = slices.Concat(run.RebootReasons, outcome.RebootReasons)
		run.Problem = cmp.Or(outcome.Problem, run.Problem)
	})
}

// completed also spends the arming, or the next boot would install for it again.
func (d Disk) completed(phase hoststate.Phase) Disk {
	return d.withoutSpentArm(d.Run.Target()).withRun(func(run *hoststate.Run) {
		run.Phase, run.BootID, run.Problem = phase, d.BootID, nil
		if phase != hoststate.Rebooting {
			run.Promise = nil
		}
	})
}

func (d Disk) withoutSpentArm(installed release.Version) Disk {
	if d.Arm.SpentBy(installed) {
		d.Arm = nil
	}
	return d
}

func (d Disk) withoutSets(unwanted func(release.Version) bool) Disk {
	d.Staged = slices.DeleteFunc(slices.Clone(d.Staged), unwanted)
	return d
}

func (d Disk) withoutSet(to release.Version) Disk {
	return d.withoutSets(func(staged release.Version) bool { return staged == to })
}

func (d Disk) withoutRun() Disk {
	d.Run = nil
	return d
}

// forgotten has nothing left of a release, or of those before it. A patch release's set lasts only as long as its arming.
func (d Disk) forgotten(to release.Version) Disk {
	d = d.withoutRun().withoutSpentArm(to)
	return d.withoutSets(func(staged release.Version) bool {
		return to.Covers(staged) || staged.Patch > 0 && !d.Arm.WaitsFor(staged)
	})
}
