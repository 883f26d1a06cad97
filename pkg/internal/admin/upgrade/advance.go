package upgrade

import (
	"context"
	"errors"
	"time"

	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/upgrade/pools"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

var actions = map[lifecycle.Action]func(*Node, context.Context) error{
	lifecycle.Identify:       (*Node).identify,
	lifecycle.TakeLease:      (*Node).takeLease,
	lifecycle.AwaitLease:     (*Node).awaitLease,
	lifecycle.AwaitHost:      (*Node).awaitHost,
	lifecycle.Plan:           (*Node).plan,
	lifecycle.Stage:          (*Node).stage,
	lifecycle.ClearDrift:     (*Node).clearDrift,
	lifecycle.AwaitMCO:       (*Node).awaitMCO,
	lifecycle.BackOut:        (*Node).backOut,
	lifecycle.AwaitNeighbour: (*Node).awaitNeighbour,
	lifecycle.Claim:          (*Node).claim,
	lifecycle.Cordon:         (*Node).takeOut,
	lifecycle.Drain:          (*Node).drain,
	lifecycle.Begin:          (*Node).begin,
	lifecycle.Follow:         (*Node).follow,
	lifecycle.AwaitReboot:    (*Node).awaitReboot,
	lifecycle.Confirm:        (*Node).confirm,
	lifecycle.Uncordon:       (*Node).uncordon,
	lifecycle.ClearDebt:      (*Node).clearDebt,
	lifecycle.AwaitWorkloads: (*Node).awaitWorkloads,
	lifecycle.Soak:           (*Node).soak,
	lifecycle.Tidy:           (*Node).tidy,
	lifecycle.Arm:            (*Node).arm,
	lifecycle.Perform:        (*Node).perform,
}

// mostVisits ends a run on a node that keeps coming back to one state.
const mostVisits = 20

// Advance goes as far as the permit lets it. It also returns with a new plan, and whenever it has had to go back.
// No action is taken on anything but a fresh observation.
func (n *Node) Advance() {
	defer n.host.Rest()
	defer n.restPods()
	defer n.wakeLease()()
	scheduled := n.State()
	for observed := false; ; observed = !observed {
		n.noteLostLease()
		state := n.State()
		permit, refusal := n.permit.Current()
		if state != scheduled { // the schedule has to hear of each watch, as it is what ends a soak
			permit.Now &^= lifecycle.Watch
		}
		move, verdict := lifecycle.Next(state, permit)
		move = move.For(n.Errand)
		if verdict != lifecycle.Stop {
			n.journal.TurnTo(move.Step, verdict == lifecycle.Act)
		}
		var err error
		switch {
		case verdict == lifecycle.Done:
			n.Result.Outcome = n.success()
			n.noteUnwatched(move, refusal)
			if n.Errand == lifecycle.ToUpgrade && !n.job.Rollback {
				n.Result.NoteUnmet()
			}
		case verdict == lifecycle.Pause:
			n.Result.Outcome, n.Result.Step = noderesult.Stopped, permit.Until
		case verdict == lifecycle.Stop:
			n.fail(move, refusal)
		case !observed && verdict == lifecycle.Wait:
			err = n.within(lifecycle.Look, n.observe)
		case !observed:
			err = n.within(move.Needs, n.observe)
		case verdict == lifecycle.Wait:
			return
		default:
			err = n.act(state, move, permit)
		}
		if err != nil {
			n.recover(move, err)
		}
		if n.Over() {
			n.noteSetback()
		}
		if err != nil || n.Over() {
			return
		} else if observed && move.Action == lifecycle.Plan {
			n.journal.EndStep("")
			return
		}
	}
}

// restPods ends the watch on the pods of a node that has no more to do for now.
func (n *Node) restPods() {
	if n.Over() || !n.known.heldBack && n.marks.Run() == nil {
		n.Cluster.ForgetPods(n.Result.Node)
	}
}

// act runs a move's hook if that is still to come, and otherwise its action.
func (n *Node) act(state lifecycle.State, move lifecycle.Move, permit lifecycle.Permit) error {
	if len(n.Options.Hooks[move.Hook]) > 0 && !n.known.hooked[move.Hook] {
		// A stop or an interrupt, which withdraws one of these, ends a hook that is running even while the node is seen through.
		return n.within(move.Needs|permit.Now&(lifecycle.Look|lifecycle.HookAfterStop), func(ctx context.Context) error { return n.hook(ctx, move.Hook) })
	}
	n.visits[state]++
	if n.visits[state] > mostVisits {
		return problem.New("the node has had to start step %s anew %d times", move.Step, mostVisits).Then("see above what keeps changing, then run this again")
	}
	return n.within(move.Needs, func(ctx context.Context) error {
		err := actions[move.Action](n, ctx)
		if err == nil {
			n.known.reached = lifecycle.After(move, n.known.reached)
		} else if ctx.Err() == nil && move.Harmless() && n.rebootedUnderUs(ctx) {
			return n.lookAgainFor(lifecycle.Rebooted)
		}
		return err
	})
}

// recover goes back to where the node can go on from, or else ends its errand.
func (n *Node) recover(move lifecycle.Move, err error) {
	trouble := n.troubleOf(err)
	permit, _ := n.permit.Current()
	switch recovery := lifecycle.Recover(move, trouble, permit); recovery {
	case lifecycle.GiveUp:
		n.fail(move, err)
		return
	case lifecycle.TurnBack:
		n.turnBack(move, err)
		return
	case lifecycle.RetakeLease:
		n.noteLostLease()
	case lifecycle.Requeue:
		n.fallBack(recovery)
		n.bounced = time.Now()
		clear(n.visits) // the schedule limits this wait
	case lifecycle.StandAside:
		n.fallBack(recovery)
		n.known.heldBack = true
		clear(n.visits) // that wait has a limit of its own
	case lifecycle.Replan:
		n.fallBack(recovery)
		if err := n.putBack(); err != nil {
			n.fail(move, err)
			return
		}
	}
	n.journal.EndStep(err.Error())
}

func (n *Node) troubleOf(err error) lifecycle.Trouble {
	switch {
	case errors.Is(err, pools.ErrNoRoom):
		return lifecycle.NoRoom
	case errors.Is(err, errHeldBack):
		return lifecycle.HeldBack
	case errors.Is(err, errLookAgain):
		return lifecycle.NotAsPlanned
	case errors.Is(err, lease.ErrLost):
		return lifecycle.LostLease
	case n.shouldTurnBack(err):
		return lifecycle.BadPackages
	}
	return lifecycle.Fault
}

// putBack undoes this run's taking the node out. Without the Lease that is another run's to do.
func (n *Node) putBack() error {
	if !n.tookOut || n.lock == nil {
		return nil
	}
	if err := n.backOutBecause(""); !errors.Is(err, lease.ErrLost) {
		return err
	}
	return nil
}

// rebootedUnderUs tells whether somebody else's reboot explains a failure.
func (n *Node) rebootedUnderUs(ctx context.Context) bool {
	if n.known.basis.boot == "" || !n.host.Connected() {
		return false
	}
	return n.askFacts(ctx) == nil && (n.facts.Stopping || n.facts.BootID != n.known.basis.boot)
}
