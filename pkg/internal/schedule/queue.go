package schedule

import (
	"cmp"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/lifecycle"
)

// retryAfter lets the watch catch up with a count that found no room.
const retryAfter = time.Second

// gates are what holds a pool's nodes back besides its maxUnavailable.
type gates struct {
	// canaries is how many more may go.
	canaries  int
	workloads bool
	// alerts lasts until there is a good answer that is new enough. alerting says that the last answer was bad.
	alerts, alerting bool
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
func (q *queue) serve(limit time.Duration, now time.Time, gate gates) {
	rank := func(w waiter) int {
		if w.Standing == Down || q.pool.counts(w.Name) {
			return 0
		}
		return 1
	}
	slices.SortFunc(q.waiting, func(a, b waiter) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Order, b.Order)) })
	for _, w := range q.waiting {
		room, spent := q.pool.HasRoom(w.Name, w.Standing, q.promised), now.Sub(w.Since) >= limit
		// Alerts and missing pods may be the very signs of a node that is down.
		serving := w.Standing != Down
		switch {
		case gate.canaries <= 0:
			w.decision.Reason = CanariesFirst
		case gate.workloads && serving:
			w.decision.Reason = WorkloadsFirst
		case gate.alerts && serving && spent && !q.underWay && gate.alerting:
			w.decision.withdraw(turn, AlertedTooLong)
		case gate.alerts && serving && room:
			w.decision.Reason = Alerting
		case spent && !q.underWay && (!room || w.Bounced.After(w.Since)):
			w.decision.withdraw(turn, WaitedTooLong)
		case room && (w.Busy || w.Outdated || now.Sub(w.Bounced) < retryAfter): // it keeps its position
			w.decision.Reason, q.promised = PoolFull, append(q.promised, w.Name)
			gate.canaries--
		case room:
			w.decision.Now |= turn
			gate.canaries--
			q.promised, q.underWay = append(q.promised, w.Name), q.underWay || w.Bounced.IsZero()
		case q.parked && len(q.promised) == 0:
			w.decision.withdraw(turn, PoolParked)
		default:
			w.decision.Reason = PoolFull
		}
	}
}
