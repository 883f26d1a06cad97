package install

import (
	"context"
	"errors"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// Failure is a step that has gone wrong.
type Failure struct {
	// At is empty if the unit was killed.
	At    Step
	Cause error
	// Untouched is the step's own word that no package has changed. Hung says that it ran out of time.
	Untouched, Hung bool
	// ShuttingDown says that the host is, all the same.
	ShuttingDown bool
}

// OnFailure returns the records of a run that has failed, and the steps that then leave the host as safe as it can be.
func OnFailure(d Disk, failure Failure) (Disk, []Step) {
	rebootsAnyway := failure.At == Reboot && failure.ShuttingDown // a failed run would be rebooted a second time
	if d.status() == hoststate.InEffect || rebootsAnyway {
		return d, nil
	}
	d = d.withRun(func(run *hoststate.Run) {
		if failure.At == ChangePackages && failure.Untouched {
			run.Changed = false
		}
		run.Phase, run.Problem, run.Hung = hoststate.GaveUp, problem.From(failure.Cause), failure.Hung
		if run.Changed {
			run.Phase = hoststate.Failed
		}
	})
	switch {
	case failure.At == StartUnit:
		return d, nil
	case d.Run.InPlace:
		return d, []Step{RecordFailure}
	case d.Run.Changed: // the services stay held, and whoever releases them finds the config in place
		return d, []Step{RestoreConfig, RecordFailure}
	}
	return d, []Step{StartServices, RecordFailure}
}

// CleanUpTime is for making the host safe after a failure, which may be that the install's own time is up.
const CleanUpTime = 5 * time.Minute

func cleaningUp(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), CleanUpTime)
}

// fail does all that OnFailure says, whatever else goes wrong, and returns the cause with the rest.
func (h *host) fail(ctx context.Context, failure Failure) error {
	ctx, cancel := cleaningUp(ctx)
	defer cancel()
	if failure.At == Reboot {
		activity, _ := h.machine.Activity(ctx) // a host that cannot say is not known to reboot
		failure.ShuttingDown = activity.ShuttingDown
	}
	failed, steps := OnFailure(h.disk, failure)
	err := errors.Join(failure.Cause, h.writeAnyway(ctx, failed))

	var warnings []string
	for _, step := range steps {
		outcome, stepErr := h.machine.Do(ctx, step, *failed.Run)
		warnings = append(warnings, outcome.Warnings...)
		if stepErr != nil && step != failure.At {
			warnings = append(warnings, "after the failure: "+stepErr.Error())
		}
	}
	if warnings == nil {
		return err
	}
	return errors.Join(err, h.writeAnyway(ctx, failed.withOutcome(Outcome{Warnings: warnings})))
}
