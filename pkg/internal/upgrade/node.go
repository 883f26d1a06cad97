package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/lease"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/noderesult"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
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
	lifecycle.Claim:          (*Node).claim,
	lifecycle.Cordon:         (*Node).cordon,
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
	lifecycle.Disarm:         (*Node).disarm,
	lifecycle.Verify:         (*Node).verify,
	lifecycle.Repair:         (*Node).repair,
	lifecycle.Abort:          (*Node).abort,
	lifecycle.Discard:        (*Node).discard,
	lifecycle.Recount:        (*Node).recount,
}

// errLookAgain says that the node is no longer as it was planned for.
var errLookAgain = errors.New("looking again")

func lookAgain(format string, args ...any) error {
	return fmt.Errorf("%s; %w", fmt.Sprintf(format, args...), errLookAgain)
}

// mostVisits ends a run on a node that keeps coming back to one state.
const mostVisits = 20

// Node is one node on its way through an errand. But for Allow, its methods serve one goroutine at a time.
type Node struct {
	*Session
	Result noderesult.Result

	host    Host
	allowed allowance
	lease   lifecycle.Lease
	lock    *lease.Lock
	// holder is the other run that had the Lease when this one asked.
	holder string

	// The Node and the host as this run last read or wrote them.
	node   *corev1.Node
	record *nodestate.Run
	owed   *nodestate.Owed
	watch  *nodestate.Watch
	facts  *agent.Facts
	// watched is how the watch showed the Node at the last observation.
	watched    outline
	observedAt time.Time

	job   agent.Job
	known knowledge

	// What this run has done, which no new look undoes.
	tookOut, returned, repaired bool
	// vouches says that it was returned after an install, and not merely from a drain.
	vouches       bool
	wantsEvidence bool
	bounced       time.Time
	visits        map[lifecycle.State]int
	step          openStep
	// rebootReasons are those that the host found only after its plan.
	rebootReasons []string
	// For the history: the entry's ID, the files that were restored while the node served, and how long it did not.
	entry        string
	restored     []string
	outOfService time.Duration
	// setback is the result of an upgrade that has failed and is being rolled back.
	setback *noderesult.Result
}

// NewNode is for a Node, or with an empty name for whichever Node the SSH host is.
func (s *Session) NewNode(name, sshHost string, connect func(progress func(string)) Host) *Node {
	n := &Node{Session: s, Result: noderesult.Result{Node: name, Host: sshHost}, job: agent.Job{Back: s.Options.Back}, visits: map[lifecycle.State]int{}}
	n.host = connect(n.doing)
	return n
}

// Over reports whether the errand has ended, well or badly.
func (n *Node) Over() bool { return n.Result.Outcome != "" }

// Advance goes as far as the permit lets it. It also returns with a new plan, and whenever it has had to go back.
// No action is taken on anything but a fresh observation.
func (n *Node) Advance() {
	defer n.host.Rest()
	defer n.wakeLease()()
	scheduled := n.State()
	for observed := false; ; observed = !observed {
		n.noteLostLease()
		state := n.State()
		permit, refusal := n.allowed.current()
		if state != scheduled { // the schedule has to hear of each watch, as it is what ends a soak
			permit.Now &^= lifecycle.Watch
		}
		move, verdict := lifecycle.Next(state, permit)
		if verdict != lifecycle.Stop {
			n.turnTo(move.Step, verdict == lifecycle.Act)
		}
		var err error
		switch {
		case verdict == lifecycle.Done:
			n.Result.Outcome = n.success()
			n.noteUnwatched(move, refusal)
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
			n.endStep(StepEnded, "")
			return
		}
	}
}

// act runs a move's hook if that is still to come, and otherwise its action.
func (n *Node) act(state lifecycle.State, move lifecycle.Move, permit lifecycle.Permit) error {
	if len(n.Options.Hooks[move.Hook]) > 0 && !n.known.hooked[move.Hook] {
		// A stop or an interrupt, which withdraws one of these, ends a hook that is running even while the node is seen through.
		return n.within(move.Needs|permit.Now&(lifecycle.Look|lifecycle.Linger), func(ctx context.Context) error { return n.hook(ctx, move.Hook) })
	}
	if n.visits[state]++; n.visits[state] > mostVisits {
		return problem.New("the node has had to start step %s anew %d times", move.Step, mostVisits).Then("see above what keeps changing, then run this again")
	}
	return n.within(move.Needs, func(ctx context.Context) error {
		err := actions[move.Action](n, ctx)
		if err != nil && ctx.Err() == nil && move.Harmless() && n.rebootedUnderUs(ctx) {
			return lookAgain("the host rebooted")
		}
		return err
	})
}

// recover goes back to where the node can go on from, or else ends its errand.
func (n *Node) recover(move lifecycle.Move, err error) {
	switch {
	case errors.Is(err, errNoRoom):
		n.known.reached, n.bounced = lifecycle.AtStaged, time.Now()
		clear(n.visits) // the schedule limits this wait
	case errors.Is(err, errLookAgain):
		n.forget()
		if n.tookOut && n.lock != nil {
			if err := n.backOut(n.leased()); err != nil && !errors.Is(err, lease.ErrLost) {
				n.fail(move, err)
				return
			}
		}
	case errors.Is(err, lease.ErrLost):
		n.noteLostLease()
	case move.Needs == lifecycle.Watch && !n.mayStill(lifecycle.Watch): // the next move ends the errand
	case n.shouldTurnBack(err):
		n.turnBack(move, err)
		return
	default:
		n.fail(move, err)
		return
	}
	n.endStep(StepEnded, err.Error())
}

// rebootedUnderUs tells whether somebody else's reboot explains a failure.
func (n *Node) rebootedUnderUs(ctx context.Context) bool {
	if n.known.basis.boot == "" || !n.host.Connected() {
		return false
	}
	return n.askFacts(ctx) == nil && (n.facts.Stopping || n.facts.BootID != n.known.basis.boot)
}
