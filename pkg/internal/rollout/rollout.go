// Package rollout takes many nodes through a procedure: in what order, and how many at once.
package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/upgrade"
)

var procedures = map[upgrade.Command][]upgrade.Step{
	upgrade.CommandUpgrade: upgrade.Upgrade, upgrade.CommandPlan: upgrade.Plan, upgrade.CommandStage: upgrade.Stage,
	upgrade.CommandArm: upgrade.Arm, upgrade.CommandDisarm: upgrade.Disarm,
	upgrade.CommandVerify: upgrade.Verify, upgrade.CommandRepair: upgrade.Repair,
}

// Options are the admin's choices for the nodes as a whole.
type Options struct {
	Selection Selection
	// Parallel bounds how many hosts are planned or staged at once.
	Parallel       int
	MaxUnavailable *intstr.IntOrString
	NotAfter       time.Time
	// Confirm is shown the plans before anything is staged. It may be nil.
	Confirm func([]upgrade.Result) bool
}

type rollout struct {
	Options
	session *upgrade.Session
	budget  *budget
	slots   chan struct{}
	// close keeps any more nodes from starting.
	close context.CancelCauseFunc
	// An upgrade has every node planned before any is staged, and staged before any is cordoned.
	planned, staged *barrier
	claimed         sync.Map
}

// Run does the session's command on the chosen nodes, and returns their results in the order in which they should be taken.
func Run(session *upgrade.Session, options Options) ([]upgrade.Result, error) {
	// The watches outlast an interrupt, as nodes that are out of service are still seen through.
	watching, stopWatching := context.WithCancel(context.Background())
	defer stopWatching()
	abortRead := context.AfterFunc(session.Interrupted, stopWatching)
	var err error
	if session.View, err = session.Cluster.Watch(watching); err != nil {
		return nil, err
	}
	abortRead()
	defer session.Cluster.FlushEvents()
	snapshot, _ := session.View.Now()
	targets, err := options.Selection.targets(snapshot)
	if err != nil {
		return nil, err
	}

	r := &rollout{Options: options, session: session, slots: make(chan struct{}, options.Parallel)}
	r.budget = &budget{session: session, limit: options.MaxUnavailable, tickets: map[string]ticket{}}
	session.Budget = r.budget
	session.Closed, r.close = context.WithCancelCause(session.Interrupted)
	defer r.close(nil)
	if !options.NotAfter.IsZero() {
		var cancel context.CancelFunc
		session.Closed, cancel = context.WithDeadlineCause(session.Closed, options.NotAfter, upgrade.NotStarted("the maintenance window has closed"))
		defer cancel()
	}
	r.planned, r.staged = newBarrier(len(targets), r.confirm), newBarrier(len(targets), nil)

	results := make([]upgrade.Result, len(targets))
	var all sync.WaitGroup
	for i, target := range targets {
		all.Go(func() {
			n := session.NewNode(target.Node, target.Host, target.SSH, procedures[session.Command])
			r.take(n)
			results[i] = n.Result
		})
	}
	all.Wait()
	sortResults(results)
	return results, nil
}

func sortResults(results []upgrade.Result) {
	slices.SortFunc(results, func(a, b upgrade.Result) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Host, b.Host))
	})
}

// take leads one node from start to end.
func (r *rollout) take(n *upgrade.Node) {
	planned, staged := r.planned.member(), r.staged.member()
	r.bounded(n, "identify")
	if command := r.session.Command; !n.Over() && command != upgrade.CommandPlan && command != upgrade.CommandVerify {
		// A node that another run has must not hold up the rest, or two runs could wait for each other.
		defer r.lock(n, func() { planned.arrive(upgrade.Result{}); staged.arrive(upgrade.Result{}) })()
	}
	if r.session.Command != upgrade.CommandUpgrade {
		r.bounded(n, "")
		return
	}

	r.bounded(n, "plan")
	r.settle(n)
	planned.await(n.Result)
	if err := context.Cause(r.session.Closed); err != nil && !n.Over() && n.Result.Plan.Work && !n.Begun() {
		n.Abandon(err)
	}
	r.bounded(n, "stage")
	r.settle(n)
	staged.await(n.Result)
	n.Through("")
	r.settle(n)
}

func (r *rollout) bounded(n *upgrade.Node, last string) {
	if !n.Over() {
		r.slots <- struct{}{}
		defer func() { <-r.slots }()
		n.Through(last)
	}
}

// lock makes the node this run's alone.
func (r *rollout) lock(n *upgrade.Node, busy func()) (release func()) {
	if other, twice := r.claimed.LoadOrStore(n.Result.Node, n.Result.Host); twice {
		n.Abandon(problem.New("the host is node %s, and so is %s", n.Result.Node, other).Then("list it once"))
		return func() {}
	}
	r.budget.Leave(n)
	ctx, cancel := context.WithCancelCause(r.session.Interrupted)
	defer cancel(nil)
	lock, err := r.session.Cluster.Acquire(ctx, "node-"+n.Result.Node, func(holder string) {
		n.Doing("waiting for " + holder + ", which is working on this node")
		busy()
		if err := context.Cause(r.session.Closed); err != nil {
			cancel(err)
		}
	})
	if err != nil {
		n.Abandon(cmp.Or(context.Cause(ctx), err))
		return func() {}
	}
	n.Hold(lock)
	return lock.Release
}

// settle tells the other nodes how this one stands. The first failure stops new ones from starting.
func (r *rollout) settle(n *upgrade.Node) {
	switch outcome := n.Result.Outcome; {
	case outcome == upgrade.Failed || outcome == upgrade.Refused:
		r.close(upgrade.NotStarted("not started, because of " + n.Name()))
		r.budget.Leave(n)
	case outcome == upgrade.Stopped && n.Begun():
		r.budget.set(n, parked)
	case n.NeedsPlace():
		r.budget.set(n, queued)
	default:
		r.budget.Leave(n)
	}
}

func (r *rollout) confirm(plans []upgrade.Result) {
	work := slices.ContainsFunc(plans, func(plan upgrade.Result) bool { return plan.Node == "" || plan.Plan != nil && plan.Plan.Work })
	if r.Confirm == nil || !work || r.session.Closed.Err() != nil {
		return
	}
	plans = slices.DeleteFunc(plans, func(plan upgrade.Result) bool { return plan.Node == "" })
	sortResults(plans)
	if !r.Confirm(plans) {
		r.close(upgrade.NotStarted("not confirmed"))
	}
}
