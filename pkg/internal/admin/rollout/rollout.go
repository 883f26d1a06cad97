// Package rollout takes many nodes through an errand, in the order and at the pace that the schedule gives.
package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/admin/hostconn"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Options are the admin's choices for the nodes as a whole.
type Options struct {
	Selection Selection
	// Parallel bounds how many hosts are prepared at once, and how many connections are open.
	Parallel int
	NotAfter time.Time
	Until    string
	// Canaries is how many nodes of each pool go before any other.
	Canaries int
	// Alerts may be nil.
	Alerts AlertSource
	// Confirm is asked before anything is changed. It may be nil.
	Confirm func(Question) bool
	// Play is nil unless one runs the hooks.
	Play Play
}

type run struct {
	Options
	session     *upgrade.Session
	interrupted context.Context

	members []*member
	// apart has the results of the chosen nodes that a rollback is not for.
	apart    []noderesult.Result
	policy   schedule.Policy
	patience map[string]*schedule.Patience
	// watchEnded is when a soak or a wait for workloads last ended, which starts the others' patience anew.
	watchEnded time.Time

	lastAnswer answer
	answers    chan answer
	askAgain   chan struct{}

	decidedAt time.Time
	// waits has the words for each pool that is full, as of that moment.
	waits map[string]string

	busy     int
	returned chan *member
	closing  sync.WaitGroup
}

// Run does the session's errand on the chosen nodes, and returns their results in the order in which they should be taken.
// When ctx ends it stops at a safe point.
func Run(ctx context.Context, session *upgrade.Session, dial hostconn.Dial, options Options) ([]noderesult.Result, error) {
	targets, err := options.Selection.Targets(session.View.Now().Snapshot)
	if err != nil {
		return nil, err
	}
	session.NoteOldStops(session.View.Now().Nodes)
	r := newRun(ctx, session, options)
	if session.Options.Rollback && !session.Errand.OneShot() {
		if targets, err = r.keepToOneChange(dial, targets); err != nil {
			return nil, err
		}
	}
	r.enrol(dial, targets)
	if session.Errand == lifecycle.ToUpgrade || r.Confirm != nil {
		r.round(schedule.Planning)
		r.warnOfWhoIsNext()
		r.ask()
	}
	r.round(schedule.Staging)
	if r.policy.Failed {
		r.warnOfWhoIsNext()
	}
	if session.Errand == lifecycle.ToUpgrade && r.Alerts != nil {
		defer r.followAlerts()()
	}
	r.tellPlayTheQueue()
	r.round(schedule.Rolling)
	if session.Errand == lifecycle.ToPlan {
		r.noteHolds()
		r.warnOfWhoIsNext()
	}
	return r.results(), nil
}

// warnOfWhoIsNext has to wait until every node of the run is known by its name.
func (r *run) warnOfWhoIsNext() {
	r.closing.Wait()
	for _, m := range r.members {
		m.node.WarnOfWhoIsNext(r.policy.Failed)
	}
}

func newRun(ctx context.Context, session *upgrade.Session, options Options) *run {
	return &run{
		Options: options, session: session, interrupted: ctx, patience: map[string]*schedule.Patience{}, returned: make(chan *member),
		askAgain: make(chan struct{}, 1), waits: map[string]string{},
		policy: schedule.Policy{
			NotAfter: options.NotAfter, WaitTimeout: session.Options.WaitTimeout, Until: options.Until,
			Change: session.Options.Author.Change.ID, Canaries: options.Canaries, Soak: session.Options.Soak, Errand: session.Errand, Rollback: session.Options.Rollback,
		},
	}
}

func (r *run) enrol(dial hostconn.Dial, targets []Target) {
	connections := &hostconn.Pool{Dial: dial, Limit: r.Parallel, Patience: r.session.Options.RebootTimeout}
	for i := range targets {
		target := &targets[i]
		node := r.session.NewNode(target.Node, target.Host, target.Options, func(progress func(string)) upgrade.Host {
			conn := connections.Conn(target.SSH, progress)
			if target.Options != nil {
				conn.OwnPatience = target.Options.RebootTimeout
			}
			conn.Succeed(target.conn)
			target.conn = conn
			return conn
		})
		r.members = append(r.members, &member{node: node, host: cmp.Or(target.Host, target.Node), Candidate: node.Candidate()})
	}
}

// results is for when no node is acting.
func (r *run) results() []noderesult.Result {
	r.closing.Wait()
	results := slices.Clone(r.apart)
	for _, m := range r.members {
		results = append(results, m.node.Result)
		if m.stop != nil {
			results[len(results)-1].StopRequest = m.stop.Error()
		}
	}
	slices.SortFunc(results, func(a, b noderesult.Result) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Host, b.Host))
	})
	return results
}
