package install

import (
	"context"
	"slices"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// This file has the changes to the records that the admin's commands make. None may come while one of our units is at work.

// change writes what a function makes of the records, and returns those that there were.
func change(ctx context.Context, machine Machine, next func(Disk) (Disk, error)) (Disk, error) {
	h, err := open(machine)
	before := h.disk
	if err != nil {
		return before, err
	}
	after, err := next(before)
	if err != nil {
		return before, err
	}
	return before, h.write(ctx, after)
}

// Tidy removes whatever the records no longer need.
func Tidy(ctx context.Context, machine Machine) error {
	_, err := change(ctx, machine, func(d Disk) (Disk, error) { return d, nil })
	return err
}

// BeforeStaging has the units run this program, as that of an earlier release may not read the set that is about to be stored.
func BeforeStaging(ctx context.Context, machine Machine, to release.Version) error {
	_, err := change(ctx, machine, func(d Disk) (Disk, error) {
		d.Staged = append(slices.Clip(d.Staged), to)
		return d, nil
	})
	return err
}

// Arm has the boot into a release's config install its staged set. The set of an arming that it replaces goes.
func Arm(ctx context.Context, machine Machine, arm hoststate.Arm) error {
	_, err := change(ctx, machine, func(d Disk) (Disk, error) {
		if d.Arm != nil && d.Arm.Target() != arm.Target() {
			d = d.withoutSet(d.Arm.Target())
		}
		d.Arm = &arm
		return d, nil
	})
	return err
}

// Disarm undoes that, and removes the set unless an unfinished install needs it.
func Disarm(ctx context.Context, machine Machine) (wasArmed bool, _ error) {
	before, err := change(ctx, machine, func(d Disk) (Disk, error) {
		if d.Arm != nil && !d.Run.HalfInstalled() {
			d = d.withoutSet(d.Arm.Target())
		}
		d.Arm = nil
		return d, nil
	})
	return before.Arm != nil, err
}

func checkOver(d Disk) error {
	if d.Run.HalfInstalled() {
		return problem.New("the host has an unfinished install").Then("run this again")
	}
	return nil
}

// Finish removes the run that is over, and the armings and sets of a release and of those before it.
func Finish(ctx context.Context, machine Machine, to release.Version) error {
	_, err := change(ctx, machine, func(d Disk) (Disk, error) { return d.forgotten(to), checkOver(d) })
	return err
}

// ForgetRun removes the run alone, so that the next one plans anew.
func ForgetRun(ctx context.Context, machine Machine) error {
	_, err := change(ctx, machine, func(d Disk) (Disk, error) { return d.withoutRun(), checkOver(d) })
	return err
}

// Abandon forgets a run whose host has been found sound. upgraded says that it has the run's new packages.
// Otherwise the set stays staged.
func Abandon(ctx context.Context, machine Machine, upgraded bool) error {
	h, err := open(machine)
	if err != nil || h.disk.Run == nil {
		return err
	}
	if !upgraded {
		return h.write(ctx, h.disk.withoutRun())
	}
	steps := []Step{KeepWayBack}
	if h.disk.Run.HalfInstalled() { // the admin has completed the packages, and no later run would see that the settings are owed
		steps = []Step{ApplySettings, KeepWayBack}
	}
	if failure := h.take(ctx, steps); failure != nil {
		return failure.Cause
	}
	return h.write(ctx, h.disk.forgotten(h.disk.Run.Target()))
}
