package host

import (
	"cmp"
	"context"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
)

// load reads the run's set, and puts it to the host once more.
func (in *installer) load(ctx context.Context) (err error) {
	in.began = time.Now()
	if in.set, err = in.setOf(in.run); err != nil {
		return err
	} else if in.set == nil {
		return problem.New("nothing is staged for %s", in.run.To).Then("run this again")
	}
	// dnf's shell would skip a damaged file and still erase what that file was to replace.
	if err := in.set.Files.Check(); err != nil {
		return err
	}
	if in.run.Changed {
		if err := in.recoverDatabase(ctx); err != nil {
			return err
		}
	}
	if in.t, err = in.transaction(ctx, agent.Job{To: in.run.To, Packages: in.set.Options}); err != nil {
		return err
	}
	defer in.t.close()
	defer func() { in.warn(in.t.warnings...) }()

	reserveErr := in.store.Reserve()
	if in.run.Changed { // nothing may stand in the way of finishing
		in.move = in.finishing(ctx, in.t, in.set)
		return nil
	} else if reserveErr != nil {
		return problem.New("not enough disk space to be sure of recording the install: %v", reserveErr).Then("free some space on the host, then run this again")
	}
	if err := in.askAgain(ctx); err != nil {
		return err
	}
	in.set.Move = in.move
	return cmp.Or(in.t.checkPins(in.move.After), in.checkRoom(ctx, in.move, in.set.Files))
}

func (in *installer) recoverDatabase(ctx context.Context) error {
	if err := in.manager().AwaitLock(ctx); err != nil {
		return err
	}
	if err := packages.Recover(ctx, in.root); err != nil {
		in.warn("the RPM database was not rebuilt before the install was finished; check it with rpm --verifydb: " + err.Error())
	}
	return nil
}

// askAgain goes on only with the transaction that was planned. An armed host has no plan, and takes what is left of its set.
func (in *installer) askAgain(ctx context.Context) (err error) {
	t, tested := in.t, in.set.Move
	switch {
	case in.set.Chosen.Empty():
		in.move = packages.Standstill(t.Installed)
		return nil
	case in.run.Rollback:
		in.move, err = t.fitRollback(ctx, in.set)
	case in.armed:
		in.move, err = t.fitUnattended(ctx, in.set)
	default:
		in.move, err = t.fit(ctx, in.set)
	}
	same := err == nil && in.move.Same(tested)
	switch {
	case in.armed && err != nil:
		return err
	case in.armed:
		t.noteLeftOut(in.set.Chosen, in.move)
		if !same {
			in.set.Undo = nil // it may lack what is replaced now
		}
	case err != nil:
		return in.lookAgain("%s", problem.From(err).Cause)
	case !same:
		return in.lookAgain("the host's packages or holds have changed since the plan was made")
	}
	switch {
	case same && t.Installed.Equal(tested.Before):
		return nil
	case in.run.Rollback:
		return t.testRollback(ctx, in.move)
	case !in.armed && t.checkDrivers(ctx, in.move) != nil:
		return in.lookAgain("the host's drivers have changed since the plan was made")
	}
	_, err = t.testPlanned(ctx, in.move.Changes(), in.set.Files)
	return err
}

// setOf returns the set that a run installs, or nil.
func (h *Host) setOf(run *hoststate.Run) (*store.Set, error) {
	if run.Rollback {
		return h.store.Kept()
	}
	return h.store.Set(run.To)
}

func (in *installer) saveSet() error {
	if in.run.Rollback {
		return in.store.Keep(in.set)
	}
	return in.store.SaveSet(in.set)
}
