package resolve

import (
	"context"
	"reflect"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// Decision is what a job does to the host's packages.
type Decision struct {
	packages.Transaction
	// Set is the staged set that it comes from. It is nil if it comes from the repositories.
	Set *store.Set
	// StaleSet says that there is a staged set which no run will install.
	StaleSet bool
}

// Decide takes what is left of the staged set if that binds the job, and otherwise asks the repositories.
// With an error it still returns what is known.
func (t *Transaction) Decide(ctx context.Context, job agent.Job, staged *store.Set, run *hoststate.Run) (Decision, error) {
	d := Decision{Transaction: packages.Transaction{Move: packages.Standstill(t.Installed)}}
	if t.binds(staged, job, run) {
		d.Set = staged
		move, err := t.whatIsLeft(ctx, job, staged, run)
		if err != nil {
			return d, err
		}
		// A run keeps to its own set even if that has no packages, so that it needs the repositories only once.
		ownAndEmpty := staged.Change == job.Change && staged.Chosen.Empty()
		if !move.Empty() || run.HalfInstalled() || ownAndEmpty {
			d.Move, d.Streams = move, staged.Streams
			return d, nil
		}
		d.Set, d.StaleSet, t.Warnings = nil, true, nil
		for _, hold := range t.Held {
			t.Warn("%s; the hold is kept, which leaves nothing of the staged set", hold)
		}
		if err := t.useOptions(job.Packages); err != nil {
			return d, err
		}
	}
	d.StaleSet = d.StaleSet || staged != nil && !staged.Fixed

	choose := t.choose
	if job.Approved != nil {
		choose = func(ctx context.Context) (*packages.Transaction, error) { return t.chooseApproved(ctx, *job.Approved) }
	}
	chosen, err := choose(ctx)
	if err == nil {
		d.Transaction = *chosen
	}
	return d, err
}

// binds reports whether a staged set fixes a job's versions. One that a mere run has left only saves a download.
func (t *Transaction) binds(set *store.Set, job agent.Job, run *hoststate.Run) bool {
	switch {
	case set == nil:
		return false
	case run.HalfInstalled():
		return true
	case job.Fresh, run.Status(t.host.BootID(), false) == hoststate.InEffect && run.Target() == job.Target():
		return false
	case job.Approved != nil:
		return isApproved(set.Chosen, *job.Approved) || isApproved(set.Move, *job.Approved)
	case !set.Fixed && (set.Change == "" || set.Change != job.Change):
		return false
	}
	asked := choices(job.Packages)
	return reflect.DeepEqual(asked, agent.PackageOptions{}) || reflect.DeepEqual(asked, choices(set.Options))
}

// choices leaves out the options that only let something through.
func choices(options agent.PackageOptions) agent.PackageOptions {
	options.NoGPGCheck, options.AllowErase, options.WithoutDrivers = false, nil, nil
	return options
}

// StagedOptions are those that a set was staged with, and what a job lets through. A signature check is waived only by the run that says so.
func StagedOptions(set *store.Set, job agent.Job) agent.PackageOptions {
	if job.Approved != nil {
		return job.Packages
	}
	options := set.Options
	options.NoGPGCheck = job.Packages.NoGPGCheck
	options.AllowErase = lists.Union(options.AllowErase, job.Packages.AllowErase...)
	options.WithoutDrivers = lists.Union(options.WithoutDrivers, job.Packages.WithoutDrivers...)
	return options
}

// whatIsLeft is a staged set's transaction on the host as it is now.
func (t *Transaction) whatIsLeft(ctx context.Context, job agent.Job, set *store.Set, run *hoststate.Run) (move packages.Move, err error) {
	if err := t.useOptions(StagedOptions(set, job)); err != nil {
		return move, err
	}
	if run.HalfInstalled() {
		if err := CheckIrreplaceableFiles(set); err != nil {
			return move, err
		}
		return t.Finishing(ctx, Skipping(set, job)), nil
	}
	if err := set.Files.Check(); err != nil {
		return move, err
	}
	move, err = t.Fit(ctx, set)
	switch {
	case job.Approved != nil && len(t.Held) > 0:
		return move, cannotGetApproved(strings.Join(t.Held, "; "), "lift that hold")
	case err != nil:
		cause := problem.From(err)
		return move, problem.New("the staged set does not fit the host as it is now: %s", cause.Cause).
			Then("%s; or choose anew with rhel-upgrade stage for this node", cause.Next)
	}
	t.NoteLeftOut(set.Chosen, move)
	return move, nil
}
