package install

import (
	"context"
	"errors"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// ErrBegun answers a request that the host has had before.
var ErrBegun = errors.New("this install has begun already")

// OnRequest returns the records of a host that has taken a request, and the steps that come before those are written.
// Any error but ErrBegun is a refusal that a new plan may get past.
func OnRequest(d Disk, activity Activity, wanted hoststate.Run) (Disk, []Step, error) {
	changed := d.Run != nil && d.Run.Changed
	switch {
	case d.Run != nil && d.Run.Started.Equal(wanted.Started):
		return d, nil, ErrBegun
	case wanted.BootID != d.BootID: // which is why no request can reboot a host twice
		return d, nil, refusal("the host rebooted before the install began")
	case activity.ShuttingDown:
		return d, nil, refusal("the host is shutting down")
	case activity.AtWork:
		return d, nil, refusal("another install is under way on the host")
	case d.status() == hoststate.InEffect:
		return d, nil, refusal("an earlier install has yet to be confirmed")
	case wanted.InPlace && changed:
		return d, nil, refusal("an earlier install did not finish")
	}
	var first []Step
	if wanted.Rollback && d.Run.HalfInstalled() && !d.Run.Rollback {
		first = []Step{KeepWayBack}
	}
	wanted.Phase, wanted.Changed = hoststate.Stopping, changed
	d.Run = &wanted
	return d, first, nil
}

func refusal(cause string) error { return problem.New("%s", cause).Then("run this again") }

// requestTime is for starting the unit, whatever becomes of the connection that asked for it.
const requestTime = time.Minute

// Request starts an install in a unit of its own. It returns the run's end if that has come already, and otherwise nil.
func Request(ctx context.Context, machine Machine, wanted hoststate.Run) (ended *hoststate.Run, _ error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTime)
	defer cancel()
	h, activity, err := openAndAsk(ctx, machine)
	if err != nil {
		return nil, err
	}
	next, first, err := OnRequest(h.disk, activity, wanted)
	if errors.Is(err, ErrBegun) {
		return nil, nil
	} else if err != nil {
		wanted.LookAgain = true
		return notBegun(h.disk, activity, wanted, err), nil
	}
	if err := h.start(ctx, next, first); err != nil {
		return afterFailedStart(ctx, machine, wanted, err)
	}
	return nil, nil
}

func (h *host) start(ctx context.Context, next Disk, first []Step) error {
	for _, step := range first {
		if _, err := h.machine.Do(ctx, step, *next.Run); err != nil {
			return err
		}
	}
	if err := h.write(ctx, next); err != nil {
		return err
	}
	_, err := h.machine.Do(ctx, StartUnit, *next.Run)
	return err
}

// notBegun is the end of a run that the host has no record of. Packages may have changed all the same, under another.
func notBegun(d Disk, activity Activity, wanted hoststate.Run, cause error) *hoststate.Run {
	wanted.Phase, wanted.Problem = hoststate.GaveUp, problem.From(cause)
	wanted.Changed = activity.AtWork || d.Run != nil && d.Run.Changed
	return &wanted
}

// afterFailedStart looks again, as a write or a start that reports an error may still have happened.
func afterFailedStart(ctx context.Context, machine Machine, wanted hoststate.Run, cause error) (*hoststate.Run, error) {
	ctx, cancel := cleaningUp(ctx)
	defer cancel()
	h, activity, err := openAndAsk(ctx, machine)
	switch {
	case err != nil:
		return nil, errors.Join(cause, err)
	case h.disk.Run == nil || !h.disk.Run.Started.Equal(wanted.Started):
		return notBegun(h.disk, activity, wanted, errors.Join(cause, h.converge(ctx))), nil
	case activity.AtWork || h.disk.Run.Ended():
		return nil, nil
	}
	_ = h.fail(ctx, Failure{At: StartUnit, Cause: cause}) // the run has the cause
	return h.disk.Run, nil
}

// Follow looks once at how the install is doing. It is over when its unit has ended or, if somebody will confirm it, is about to reboot.
func Follow(ctx context.Context, machine Machine) (run *hoststate.Run, over bool, _ error) {
	// In this order, so that a unit that ends in between is not taken for one that was killed.
	activity, unknown := machine.Activity(ctx)
	h, err := open(machine)
	if err != nil {
		return nil, false, err
	}
	run = h.disk.Run
	awaitsReboot := h.disk.status() == hoststate.AwaitingReboot
	switch {
	case run == nil:
		return &hoststate.Run{Phase: hoststate.GaveUp, LookAgain: true, Problem: problem.New("the host has no record of the install")}, true, nil
	case awaitsReboot && (!run.Unattended || activity.ShuttingDown), h.disk.status() == hoststate.InEffect && !run.InPlace:
		return run, true, nil
	case run.Ended() && !awaitsReboot:
		return run, !activity.AtWork, nil
	case activity.AtWork || unknown != nil:
		return run, false, nil
	}
	failure := Failure{Cause: problem.New("the install ended without a result").Then("see journalctl -u rhel-upgrade-install on the host, then run this again")}
	if run.Changed { // it has its hold already, and the boot unit may be about to take it up
		failed, _ := OnFailure(h.disk, failure)
		return failed.Run, true, nil
	}
	_ = h.fail(ctx, failure) // the run has the cause
	return h.disk.Run, true, nil
}

// Install is the body of the unit that Request starts.
func Install(ctx context.Context, machine Machine) error {
	h, err := open(machine)
	if err != nil {
		return err
	}
	if h.disk.Run == nil || h.disk.Run.Phase != hoststate.Stopping {
		return errors.New("no install has been requested; use rhel-upgrade host upgrade")
	}
	if failure := h.take(ctx, stepsOfUnit(h.disk.Run)); failure != nil {
		return h.fail(ctx, *failure)
	}
	return nil
}
