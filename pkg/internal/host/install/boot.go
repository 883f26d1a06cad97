package install

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// OnBoot returns the records that a boot writes first, and the steps that it then takes. With no steps it has nothing more to do.
// An error is why the host stays half installed.
func OnBoot(d Disk, now time.Time) (Disk, []Step, error) {
	switch d.status() {
	case hoststate.Interrupted:
		if d.Run.Hung { // another try would keep the network down as long again
			return d, []Step{HoldServices}, cmp.Or(d.Run.Problem, problem.New("an earlier boot hung in the install"))
		}
		if d.Run.InPlace { // nothing serves yet
			d = d.withRun(func(run *hoststate.Run) { run.InPlace = false })
		}
		return d, stepsAtBoot(LoadInterrupted, FinishPackages), nil
	case hoststate.AwaitingReboot: // this boot has asked for that
		return d, nil, nil
	case hoststate.Requested:
		d = d.withRun(func(run *hoststate.Run) {
			run.Phase, run.LookAgain = hoststate.GaveUp, true
			run.Problem = problem.New("the host went down before the install began")
		})
	case hoststate.InEffect:
		if d.Run.Promise != nil {
			return d, []Step{CheckPromise, noteChecked}, nil
		}
		if len(d.Run.Kernels) > 0 {
			return d, []Step{EraseKernels, noteKernelsErased}, nil
		}
		if d.Run.Unattended {
			d = d.forgotten(d.Run.Target())
		}
	}
	if isDue(d.Arm, d.Config) {
		return fire(d, now), stepsAtBoot(LoadArmed, ChangePackages), nil
	}
	return d, nil, nil
}

// isDue takes any boot for a new minor, on whose config the old kubelet may not start.
// A patch release can come with no reboot, and the next one may then be of a node that nobody has drained.
func isDue(arm *hoststate.Arm, config Config) bool {
	return arm.Waiting() && config.Release.Reaches(arm.Target()) && (arm.Patch == 0 || config.RebootedInto)
}

// fire spends the arming before anything is done for it, so that whatever happens next it fires only once.
func fire(d Disk, now time.Time) Disk {
	arm := *d.Arm
	arm.Problem = problem.New("the install was interrupted")
	d.Arm = &arm
	d.Run = &hoststate.Run{
		To: arm.To, Patch: arm.Patch, Phase: hoststate.Stopping, BootID: d.BootID, Started: now, Config: d.Config.Name,
		Unattended: true, Timeout: arm.Timeout, Author: arm.Author,
	}
	if change := &d.Run.Author.Change; change.ID != "" && change.At.Before(now) { // errata that were installed meanwhile are older
		change.At = now
	}
	return d
}

// afterFailedArming keeps the cause with the arming. If no package has changed, the upgrade that follows chooses afresh.
func afterFailedArming(d Disk) Disk {
	if d.Arm == nil || d.Run.Problem == nil { // its packages are all in
		return d
	}
	arm := *d.Arm
	arm.Problem = d.Run.Problem
	d.Arm = &arm
	if d.status() == hoststate.EndedUnchanged {
		return d.withoutRun().withoutSet(arm.Target())
	}
	return d
}

// Boot is the body of the boot unit, which runs before the network, CRI-O and the kubelet.
// If it fails the boot goes on, but with no kubelet if packages have changed.
func Boot(ctx context.Context, machine Machine, now time.Time) error {
	h, err := open(machine)
	for done := false; err == nil && !done; {
		done, err = h.bootOnce(ctx, now)
	}
	return err
}

// bootOnce does the one thing that the records call for. That may leave another, as after erasing a kernel on an armed host.
func (h *host) bootOnce(ctx context.Context, now time.Time) (done bool, _ error) {
	next, steps, stuck := OnBoot(h.disk, now)
	err := h.write(ctx, next)
	if stuck != nil || len(steps) == 0 {
		if failure := h.take(ctx, steps); failure != nil {
			err = errors.Join(err, failure.Cause)
		}
		return true, errors.Join(stuck, err)
	}

	failure := &Failure{At: steps[0], Cause: err}
	if err == nil {
		failure = h.takeAtBoot(ctx, steps)
	} else {
		h.disk = next
	}
	if failure == nil {
		return false, nil
	}
	err = h.fail(ctx, *failure)
	if slices.Contains(steps, LoadArmed) {
		err = errors.Join(err, h.writeAnyway(ctx, afterFailedArming(h.disk)))
	}
	return true, err
}

// takeAtBoot keeps to the run's time limit, as the network waits for it.
func (h *host) takeAtBoot(ctx context.Context, steps []Step) *Failure {
	limited, stop := h.machine.Limit(ctx, h.disk.Run.Timeout)
	failure := h.take(limited, steps)
	if failure != nil && limited.Err() != nil {
		failure.Cause, failure.Hung = context.Cause(limited), true
	}
	stop()
	if failure != nil || !h.disk.Run.HalfInstalled() {
		return failure
	}
	return h.take(ctx, ending(h.needsReboot))
}
