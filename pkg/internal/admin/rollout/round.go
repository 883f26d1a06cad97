package rollout

import (
	"cmp"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/admin/upgrade"
)

// member is a node of the run. While it is Busy, the node belongs to its own goroutine.
type member struct {
	node *upgrade.Node
	// host is what a play calls it.
	host string
	schedule.Candidate
	over, hasWork       bool
	queuedAt, soakBegan time.Time
	// stop is the request that has named it, which holds even if the Node loses it.
	stop error
	// told is what the admin last heard of why it waits.
	told string
}

// round lets every node go as far as the round allows. This one goroutine owns the schedule.
func (r *run) round(round schedule.Round) {
	r.policy.Round = round
	for {
		sight := r.session.View.Now()
		r.dispatch(sight)
		if r.busy == 0 && (round != schedule.Rolling || !slices.ContainsFunc(r.members, func(m *member) bool { return !m.over })) {
			return
		}
		r.awaitNews(sight)
	}
}

// awaitNews returns when there is something new to decide on. What comes in quick succession is decided on together,
// but an interrupt and the window's end are not kept waiting.
func (r *run) awaitNews(sight *cluster.Sight) {
	pace := cluster.Pace(len(r.members))
	tick, earliest := time.NewTimer(max(time.Second, pace)), time.Now().Add(pace)
	defer tick.Stop()
	var interrupted <-chan struct{}
	var closing <-chan time.Time
	if !r.policy.Interrupted {
		interrupted = r.interrupted.Done()
	}
	if r.NotAfter.After(r.decidedAt) {
		closing = time.After(time.Until(r.NotAfter))
	}
	for changed := sight.Changed; ; tick.Reset(time.Until(earliest)) {
		select {
		case m := <-r.returned:
			r.collect(m)
		case r.lastAnswer = <-r.answers:
			r.policy.Alerts.Note(r.lastAnswer.asked, r.lastAnswer.String() == "")
		case <-changed:
			changed = nil
		case <-interrupted:
			return
		case <-closing:
			return
		case <-tick.C:
			return
		}
	}
}

// dispatch hands every node its permit, and sets going those that have something to do with it.
func (r *run) dispatch(sight *cluster.Sight) {
	now := time.Now()
	r.decidedAt, r.policy.Interrupted = now, r.interrupted.Err() != nil
	clear(r.waits)
	for _, m := range r.members {
		r.meetPlay(m)
	}
	members := slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool { return m.over && !m.Parked })
	pools, moved := map[string]schedule.Pool{}, map[string]time.Time{}
	candidates := make([]schedule.Candidate, len(members))
	for i, m := range members {
		if _, known := pools[m.Pool]; !known && r.policy.Round == schedule.Rolling {
			pools[m.Pool] = r.session.Pool(sight, m.Pool)
			if r.patience[m.Pool] == nil {
				r.patience[m.Pool] = &schedule.Patience{}
			}
			moved[m.Pool] = r.patience[m.Pool].Note(pools[m.Pool], now)
		}
		queued := m.State == lifecycle.Queued && r.policy.Round == schedule.Rolling && !m.over && m.Presence == schedule.Present
		if queued && m.queuedAt.IsZero() {
			m.queuedAt = now
		}
		m.Since = slices.MaxFunc([]time.Time{m.queuedAt, moved[m.Pool], r.watchEnded}, time.Time.Compare)
		if m.State != lifecycle.Soaking || r.policy.Round != schedule.Rolling {
			m.soakBegan = time.Time{}
		} else {
			m.soakBegan = cmp.Or(m.soakBegan, now)
			m.Since = m.soakBegan
		}
		m.stop = cmp.Or(m.stop, r.session.StopOn(sight.Node(m.Name)))
		m.StopRequested = m.stop != nil
		m.Outdated = queued && !m.Busy && m.node.Disturbed(sight)
		candidates[i] = m.Candidate
	}
	if r.policy.NoteTrial(candidates, now) {
		r.watchEnded = now
	}
	for i, decision := range schedule.Admit(pools, candidates, r.policy, now) {
		if m := members[i]; !m.over {
			r.carryOut(m, decision, sight)
		}
	}
}

func (r *run) carryOut(m *member, decision schedule.Decision, sight *cluster.Sight) {
	m.HasTurn = decision.Now.Has(lifecycle.TakeOut) || m.HasTurn && m.Busy // a node that is stopped may have an install to finish
	m.node.NoteProgress(m.Since)
	m.node.Allow(decision.Permit, r.explain(m, decision.Reason, sight))
	if m.Busy {
		return
	}
	switch _, verdict := lifecycle.Next(m.State, decision.Permit); {
	case verdict == lifecycle.Act && r.policy.Round != schedule.Rolling && r.busy >= r.Parallel:
	case verdict != lifecycle.Wait || m.Outdated:
		m.told = ""
		r.lend(m, m.node.Advance)
	case m.State == lifecycle.Queued:
		if news := r.describeWait(decision.Reason, sight, m.Pool); news != m.told && news != "" {
			m.told = news
			r.lend(m, func() { m.node.Queue(news) })
		}
	}
}

// lend gives a node to a goroutine of its own. Even a line of output can block, and permits have to be withdrawn on time.
func (r *run) lend(m *member, work func()) {
	m.Busy = true
	r.busy++
	go func() {
		work()
		r.returned <- m
	}()
}

// collect takes back a node that has gone as far as it could, and with that its turn.
func (r *run) collect(m *member) {
	r.busy--
	watched := m.State.Watched() || m.Displaced
	if watched || m.UnderWay() {
		r.noteReturn()
	}
	if watched {
		r.watchEnded, m.soakBegan = time.Now(), time.Time{}
	}
	m.Candidate = r.policy.Collect(m.Candidate, m.node.Candidate(), m.node.Fate())
	m.over, m.hasWork = m.node.Over(), m.node.Fate().HasWork
	if m.over {
		r.closing.Go(m.node.Close)
	}
}
