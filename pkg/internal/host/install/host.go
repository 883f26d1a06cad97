package install

import (
	"context"
	"errors"
	"slices"
)

// host is a machine with what is known of its records. Every change to those goes through write.
type host struct {
	machine Machine
	// disk is what was last written, with what the run's steps have found out since.
	disk Disk
	// unsure says that a write has failed, so that the machine may have other records than those.
	unsure      bool
	needsReboot bool
}

func open(machine Machine) (*host, error) {
	disk, err := machine.Read()
	return &host{machine: machine, disk: disk}, err
}

func openAndAsk(ctx context.Context, machine Machine) (*host, Activity, error) {
	activity, activityErr := machine.Activity(ctx)
	h, err := open(machine)
	return h, activity, errors.Join(activityErr, err)
}

// write stores new records, and brings the footprint into line around that.
func (h *host) write(ctx context.Context, next Disk) error {
	before, after := FootprintOf(h.disk), FootprintOf(next)
	wasUnsure := h.unsure
	h.unsure = true
	if between := before.onTheWayTo(after); between != before {
		if err := h.machine.Converge(ctx, between); err != nil {
			return err
		}
	}
	if err := h.save(next, wasUnsure); err != nil {
		return err
	}
	if err := h.machine.Converge(ctx, after); err != nil {
		return err
	}
	h.disk, h.unsure = next, false
	return nil
}

// writeAnyway is for after a failure. A disk that takes no record must not keep the services held, or let them start.
func (h *host) writeAnyway(ctx context.Context, next Disk) error {
	if h.write(ctx, next) == nil {
		return nil
	}
	err := errors.Join(h.save(next, true), h.machine.Converge(ctx, FootprintOf(next)))
	h.disk = next
	return err
}

// save goes in an order that any power cut may interrupt. An arming is spent before its run begins,
// and a run goes before its files: one that had lost them could never be finished.
func (h *host) save(next Disk, whole bool) error {
	if whole || next.Arm != h.disk.Arm {
		if err := h.machine.SaveArm(next.Arm); err != nil {
			return err
		}
	}
	if whole || next.Run != h.disk.Run {
		if err := h.machine.SaveRun(next.Run); err != nil {
			return err
		}
	}
	var err error
	for _, staged := range h.disk.Staged {
		if !slices.Contains(next.Staged, staged) {
			err = errors.Join(err, h.machine.RemoveSet(staged))
		}
	}
	return err
}

func (h *host) converge(ctx context.Context) error { return h.write(ctx, h.disk) }

// take does steps of the run until one fails.
func (h *host) take(ctx context.Context, steps []Step) *Failure {
	for _, step := range steps {
		if note, only := notes[step]; only {
			if err := h.write(ctx, note(h.disk)); err != nil {
				return &Failure{At: step, Cause: err}
			}
			continue
		}
		outcome, err := h.machine.Do(ctx, step, *h.disk.Run)
		h.disk = h.disk.withOutcome(outcome)
		h.needsReboot = h.needsReboot || outcome.NeedsReboot
		if err != nil {
			return &Failure{At: step, Cause: err, Untouched: outcome.Untouched}
		}
	}
	return nil
}
