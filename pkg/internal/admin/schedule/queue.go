package schedule

import (
	"cmp"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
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
	// out is the pool as it stands, and room the same with the turns that have been given.
	out     map[string]bool
	room    *tally
	waiting []waiter
	// promised says that some nodes have their turn. Those that are under way have deadlines of their own.
	promised, underWay, parked bool
}

type waiter struct {
	*Candidate
	decision *Decision
	// rank puts first the nodes that count as unavailable already, and last those that cannot be the canary that is needed.
	rank int
}

func newQueue(pool Pool) *queue {
	q := &queue{out: make(map[string]bool, len(pool.Out)), room: pool.tally()}
	for _, member := range pool.Out {
		q.out[member.Name] = true
	}
	return q
}

func (q *queue) promise(name string) {
	q.promised = true
	q.room.promise(name)
}

func (q *queue) add(c *Candidate, d *Decision, mayLead bool) {
	switch {
	case c.Parked:
		q.parked = true
	case c.UnderWay():
		q.promise(c.Name)
		q.underWay = q.underWay || c.Bounced.IsZero() || q.out[c.Name]
	case c.State == lifecycle.Queued && d.Later.Has(turn):
		w := waiter{c, d, 1}
		if c.Standing == Down || q.out[c.Name] {
			w.rank = 0
		} else if !mayLead {
			w.rank = 2
		}
		q.waiting = append(q.waiting, w)
	}
}

// serve gives turns in order.
func (q *queue) serve(limit time.Duration, now time.Time, gate gates) {
	slices.SortFunc(q.waiting, func(a, b waiter) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.Order, b.Order)) })
	for _, w := range q.waiting {
		room, spent := q.room.hasRoom(w.Name, w.Standing), now.Sub(w.Since) >= limit
		// Alerts and missing pods may be the very signs of a node that is down.
		serving := w.Standing != Down
		places := 1
		if w.KeptOut { // a canary that starts over has been counted already
			places = 0
		}
		switch {
		case places > max(gate.canaries, 0):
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
			w.decision.Reason = PoolFull
			q.promise(w.Name)
			gate.canaries -= places
		case room:
			w.decision.Now |= turn
			gate.canaries -= places
			q.promise(w.Name)
			q.underWay = q.underWay || w.Bounced.IsZero()
		case q.parked && !q.promised:
			w.decision.withdraw(turn, PoolParked)
		default:
			w.decision.Reason = PoolFull
		}
	}
}
