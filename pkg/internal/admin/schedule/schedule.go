// Package schedule says what each node of a run is allowed, and why no more. It does no I/O and has no clock.
package schedule

import (
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
)

// Round is how far the run as a whole has come.
type Round int

// The rounds. Every node gets through one before the next begins.
const (
	Planning Round = iota
	Staging
	Rolling
)

var granted = map[Round]lifecycle.Rights{
	Planning: lifecycle.Look,
	Staging:  lifecycle.Look | lifecycle.Prepare,
	Rolling:  lifecycle.Everything &^ turn &^ lifecycle.Watch,
}

// turn is given to one node at a time.
const turn = lifecycle.TakeOut | lifecycle.Change

// Policy is what holds for all the nodes of a run.
type Policy struct {
	Round                 Round
	Interrupted, Declined bool
	// Errand and Rollback say whose failure holds the others. Failed is set by the first such node, and FirstFailure names it.
	Errand       lifecycle.Errand
	Rollback     bool
	Failed       bool
	FirstFailure string
	// packagesInDoubt says that an install has failed, or was left unproven. Only that holds a node that is down.
	packagesInDoubt bool
	NotAfter        time.Time
	WaitTimeout     time.Duration
	Until           string

	// Change is the ID of the run's.
	Change string
	// Canaries is how many nodes of each pool go first, and zero once they have. tried has those whose errand is over.
	Canaries int
	tried    []Candidate
	Soak     time.Duration
	// soakedInVain says that alerts have kept their soak from ending.
	soakedInVain bool
	// Alerts is nil if the run asks for none.
	Alerts *Alerts
	// LastReturn is when a node last ended its turn or a watch.
	LastReturn time.Time
}

// Candidate is a node of the run.
type Candidate struct {
	Name, Pool, Order string
	State             lifecycle.State
	Standing          Standing
	// Begun says that some run has taken the node out of service, and KeptOut that it has had a turn in this one, and not been seen back.
	Begun, KeptOut bool
	// Unlisted says that the plan to which the admin agreed had no drain or install for the node.
	Unlisted bool
	// Tried says that it counts as a canary, and StopRequested that rhel-upgrade stop has named it.
	Tried, StopRequested bool
	// Change is the ID of the one that its install is of, and HasPackages says that this is more than a reboot.
	Change      string
	HasPackages bool
	// Displaced says that it serves, and that the workloads which a drain took from it have yet to be seen back.
	Displaced bool

	Presence Presence

	// Busy says that it is acting, and Outdated that it has to be observed again before it may.
	Busy, Outdated bool
	// HasTurn says that it has been given its turn and has yet to hand it back, and Parked that --until left it out of service.
	HasTurn, Parked bool
	// Since is when it joined the queue or its pool last moved, whichever is later; or when its soak began.
	Since time.Time
	// Bounced is when a fresh count last found no room for it.
	Bounced time.Time
}

// Reason says why a permit lacks something.
type Reason int

// The reasons.
const (
	NoReason Reason = iota
	PoolFull
	CanariesFirst
	WorkloadsFirst
	Alerting
	AlertedTooLong
	WaitedTooLong
	PoolParked
	CanariesParked
	CanariesComeLater
	LeftOut
	AnotherFailed
	NotConfirmed
	WindowClosed
	StopRequested
	Interrupted
)

// Decision is what one node is allowed.
type Decision struct {
	lifecycle.Permit
	Reason Reason
}

func (d *Decision) withdraw(rights lifecycle.Rights, reason Reason) {
	d.Now, d.Later, d.Reason = d.Now&^rights, d.Later&^rights, reason
}

// Admit returns a decision for each candidate, in their order.
func Admit(pools map[string]Pool, candidates []Candidate, policy Policy, now time.Time) []Decision {
	decisions := make([]Decision, len(candidates))
	queues, trial := map[string]*queue{}, policy.trialOf(candidates, now)
	rescuing := policy.rescues(candidates)
	for i, c := range candidates {
		decisions[i] = policy.allow(c, rescuing, now)
		trial.decide(c, &decisions[i])
		if queues[c.Pool] == nil {
			queues[c.Pool] = newQueue(pools[c.Pool])
		}
		if c.Presence != ToCome { // or the others would wait for it, and the play for them
			queues[c.Pool].add(&candidates[i], &decisions[i], trial.over || trial.vouches(c))
		}
	}
	recovering := slices.ContainsFunc(candidates, func(c Candidate) bool { return c.State == lifecycle.Recovering || c.Displaced })
	for name, q := range queues {
		if policy.Round == Rolling {
			q.serve(policy.WaitTimeout, now, gates{canaries: trial.room(name), workloads: recovering, alerts: !policy.quiet(now), alerting: policy.Alerts.holding()})
		}
	}
	return decisions
}

// heldByFailure reports whether what has become of another node is a reason to leave this one as it is.
func (p Policy) heldByFailure(c Candidate) bool {
	return p.Failed && (p.packagesInDoubt || c.Standing != Down)
}

// rescues reports whether the run goes on after a failure, for the nodes that are down.
func (p Policy) rescues(candidates []Candidate) bool {
	return p.Failed && slices.ContainsFunc(candidates, func(c Candidate) bool { return !c.Parked && !p.heldByFailure(c) })
}

// allow is what a node may do whatever its pool looks like. The last reason that applies is the one given.
func (p Policy) allow(c Candidate, rescuing bool, now time.Time) Decision {
	d := Decision{Permit: lifecycle.Permit{Now: granted[p.Round], Later: lifecycle.Everything, Until: p.Until}}
	if c.HasTurn {
		d.Now |= turn
	}
	if p.Round == Rolling && c.State.Watched() { // not before, so that the node gives up its turn and the others hear of it
		d.Now |= lifecycle.Watch
	}
	if c.Presence == ToCome {
		d.Now &= granted[Staging]
	}
	if c.Unlisted {
		d.withdraw(turn, NotConfirmed)
	}
	mayBeDown := c.State == lifecycle.Unidentified
	if p.heldByFailure(c) && !c.HasTurn && !c.Begun && !mayBeDown {
		// Staging that is under way goes on, so that one run names every host's trouble.
		d.withdraw(lifecycle.Start|turn|lifecycle.Prepare&^d.Now, AnotherFailed)
		if !rescuing { // or else its soak vouches for the next node that is down
			d.withdraw(lifecycle.Watch, AnotherFailed)
		}
	}
	if !p.NotAfter.IsZero() && !now.Before(p.NotAfter) {
		d.withdraw(lifecycle.Prepare|lifecycle.Start|turn|lifecycle.Watch, WindowClosed)
	}
	if p.Declined {
		d.withdraw(lifecycle.Everything, NotConfirmed)
	}
	if c.Presence == Gone {
		d.withdraw(lifecycle.Everything&^(d.Now&lifecycle.Finish), LeftOut)
	}
	if c.StopRequested {
		d.withdraw(lifecycle.Everything&^(d.Now&(lifecycle.Finish|lifecycle.HookAfterStop)), StopRequested)
	}
	if p.Interrupted {
		d.withdraw(lifecycle.Everything&^(d.Now&lifecycle.Finish), Interrupted)
	}
	return d
}
