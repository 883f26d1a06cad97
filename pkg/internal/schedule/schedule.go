// Package schedule says what each node of a run is allowed, and why no more. It does no I/O and has no clock.
package schedule

import (
	"cmp"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/lifecycle"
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
	Rolling:  lifecycle.Everything &^ turn,
}

const (
	// turn is given to one node at a time.
	turn = lifecycle.TakeOut | lifecycle.Change
	// retryAfter lets the watch catch up with a count that found no room.
	retryAfter = time.Second
)

// Policy is what holds for all the nodes of a run.
type Policy struct {
	Round                 Round
	Interrupted, Declined bool
	// Failed says that a node of an upgrade has been refused or has failed.
	Failed      bool
	NotAfter    time.Time
	WaitTimeout time.Duration
	Until       string
}

// Candidate is a node of the run.
type Candidate struct {
	Name, Pool, Order string
	State             lifecycle.State
	Standing          Standing
	// Begun says that some run has taken the node out of service.
	Begun bool
	// Unlisted says that the plan to which the admin agreed had no drain or install for the node.
	Unlisted bool

	// Busy says that it is acting, and Outdated that it has to be observed again before it may.
	Busy, Outdated bool
	// HasTurn says that the last decision gave it its turn, and Parked that --until left it out of service.
	HasTurn, Parked bool
	// Since is when it joined the queue or its pool last moved, whichever is later.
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
	WaitedTooLong
	PoolParked
	AnotherFailed
	NotConfirmed
	WindowClosed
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
	queues := map[string]*queue{}
	for i, c := range candidates {
		decisions[i] = policy.allow(c, now)
		if queues[c.Pool] == nil {
			queues[c.Pool] = &queue{pool: pools[c.Pool]}
		}
		queues[c.Pool].add(c, &decisions[i])
	}
	for _, q := range queues {
		if policy.Round == Rolling {
			q.serve(policy.WaitTimeout, now)
		}
	}
	return decisions
}

// allow is what a node may do whatever its pool looks like. The last reason that applies is the one given.
func (p Policy) allow(c Candidate, now time.Time) Decision {
	d := Decision{Permit: lifecycle.Permit{Now: granted[p.Round], Later: lifecycle.Everything, Until: p.Until}}
	if c.HasTurn {
		d.Now |= turn
	}
	if c.Unlisted {
		d.withdraw(turn, NotConfirmed)
	}
	if p.Failed && !c.HasTurn && !c.Begun {
		// Staging that is under way goes on, so that one run names every host's trouble.
		d.withdraw(lifecycle.Start|turn|lifecycle.Prepare&^d.Now, AnotherFailed)
	}
	if !p.NotAfter.IsZero() && !now.Before(p.NotAfter) {
		d.withdraw(lifecycle.Prepare|lifecycle.Start|turn, WindowClosed)
	}
	if p.Declined {
		d.withdraw(lifecycle.Everything, NotConfirmed)
	}
	if p.Interrupted {
		d.withdraw(lifecycle.Everything&^(d.Now&lifecycle.Finish), Interrupted)
	}
	return d
}

// queue is the nodes of one pool.
type queue struct {
	pool    Pool
	waiting []waiter
	// promised nodes have their turn. Those that are under way have deadlines of their own.
	promised         []string
	underWay, parked bool
}

type waiter struct {
	Candidate
	decision *Decision
}

func (q *queue) add(c Candidate, d *Decision) {
	switch {
	case c.Parked:
		q.parked = true
	case c.HasTurn || c.State.Finishing():
		q.promised = append(q.promised, c.Name)
		q.underWay = q.underWay || c.Bounced.IsZero() || q.pool.counts(c.Name)
	case c.State == lifecycle.Queued && d.Later.Has(turn):
		q.waiting = append(q.waiting, waiter{c, d})
	}
}

// serve gives turns in order, first to the nodes that count as unavailable already.
func (q *queue) serve(limit time.Duration, now time.Time) {
	rank := func(w waiter) int {
		if w.Standing == Down || q.pool.counts(w.Name) {
			return 0
		}
		return 1
	}
	slices.SortFunc(q.waiting, func(a, b waiter) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Order, b.Order)) })
	for _, w := range q.waiting {
		room, spent := q.pool.HasRoom(w.Name, w.Standing, q.promised), now.Sub(w.Since) >= limit
		switch {
		case spent && !q.underWay && (!room || w.Bounced.After(w.Since)):
			w.decision.withdraw(turn, WaitedTooLong)
		case room && (w.Busy || w.Outdated || now.Sub(w.Bounced) < retryAfter): // it keeps its position
			w.decision.Reason, q.promised = PoolFull, append(q.promised, w.Name)
		case room:
			w.decision.Now |= turn
			q.promised, q.underWay = append(q.promised, w.Name), q.underWay || w.Bounced.IsZero()
		case q.parked && len(q.promised) == 0:
			w.decision.withdraw(turn, PoolParked)
		default:
			w.decision.Reason = PoolFull
		}
	}
}
