package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/upgrade"
)

// budget orders this run's nodes by the watched state. Whether a place is really free is settled in Take, on fresh reads.
type budget struct {
	session *upgrade.Session
	// limit replaces the pools' maxUnavailable.
	limit *intstr.IntOrString

	mu      sync.Mutex
	tickets map[string]ticket
	// taking keeps this process's nodes apart, which the pool's Lease cannot.
	taking sync.Mutex
}

type ticketState int

const (
	away ticketState = iota
	queued
	placed
	// parked nodes were left out of service by --until, and will not give their place back during this run.
	parked
)

type ticket struct {
	pool, order string
	state       ticketState
}

func (b *budget) set(n *upgrade.Node, state ticketState) {
	b.mu.Lock()
	b.tickets[n.Name()] = ticket{n.Result.Pool, n.Result.Order, state}
	b.mu.Unlock()
	b.session.View.Wake()
}

func (b *budget) Leave(n *upgrade.Node) { b.set(n, away) }

func (b *budget) Includes(name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, included := b.tickets[name]
	return included
}

func (b *budget) maxUnavailable(snapshot *gate.Snapshot, pool string) int {
	limit := b.limit
	for _, candidate := range snapshot.Pools {
		if candidate.Name == pool && limit == nil {
			limit = candidate.Spec.MaxUnavailable
		}
	}
	return upgrade.MaxUnavailable(snapshot, pool, limit)
}

func (b *budget) Await(ctx context.Context, n *upgrade.Node) error {
	b.set(n, queued)
	var patience upgrade.Patience
	for {
		snapshot, changed := b.session.View.Now()
		holders := upgrade.Holders(snapshot, n.Result.Pool)
		admitted, ours := b.admit(snapshot, n.Name(), holders)
		switch {
		case admitted:
			return nil
		case ours[placed] > 0: // they have deadlines of their own
			patience = upgrade.Patience{}
		case ours[parked] > 0 && len(holders) >= b.maxUnavailable(snapshot, n.Result.Pool):
			return upgrade.NotStarted("the nodes that --until left out of service use up the pool's budget")
		case patience.Spent(holders, n.Options.WaitTimeout):
			return problem.New("no place came free in pool %s for %s; out of service: %s", n.Result.Pool, n.Options.WaitTimeout, n.DescribeHolders(holders)).
				Then("%s", cmp.Or(n.RemedyFor(holders), "return those nodes to service, or raise --max-unavailable"))
		}
		if len(holders) > 0 {
			n.Doing("waiting for a place; out of service: " + n.DescribeHolders(holders))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-time.After(time.Second):
		}
	}
}

// admit gives a node a place if it is down already, or if there is room for it and all that are ahead of it.
// It also counts this run's other nodes in the pool by state.
func (b *budget) admit(snapshot *gate.Snapshot, name string, holders []*corev1.Node) (bool, map[ticketState]int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	own, used, ours := b.tickets[name], map[string]bool{}, map[ticketState]int{}
	for _, holder := range holders {
		used[holder.Name] = true
	}
	for other, t := range b.tickets {
		if other != name && t.pool == own.pool {
			ours[t.state]++
			if t.state == placed || t.state == queued && t.order < own.order {
				used[other] = true
			}
		}
	}
	// One that the MCO has picked meanwhile goes on too, to find that out and wait for the MCO.
	node := cluster.NodeIn(snapshot, name)
	limit := b.maxUnavailable(snapshot, own.pool)
	// Nodes that are cordoned may still be serving, so not all of them are drained at once.
	if node == nil || !nodestate.Ready(node) || nodestate.Updating(node) || node.Spec.Unschedulable && ours[placed] < limit || countOthers(used, name) < limit {
		own.state = placed
		b.tickets[name] = own
	}
	return own.state == placed, ours
}

func countOthers(names map[string]bool, name string) int {
	delete(names, name)
	return len(names)
}

func (b *budget) Take(ctx context.Context, n *upgrade.Node, cordon, back func() error) (bool, error) {
	b.taking.Lock()
	defer b.taking.Unlock()
	pool := n.Result.Pool
	lock, err := b.session.Cluster.Acquire(ctx, "pool-"+pool, func(holder string) { n.Doing("waiting for " + holder + " to count the pool") })
	if err != nil {
		return false, err
	}
	defer lock.Release()
	hasRoom := func() (bool, error) {
		snapshot, err := b.session.Cluster.Snapshot(ctx)
		if err != nil {
			return false, err
		}
		others := slices.DeleteFunc(upgrade.Holders(snapshot, pool), func(node *corev1.Node) bool { return node.Name == n.Name() })
		return len(others) < b.maxUnavailable(snapshot, pool), nil
	}
	if room, err := hasRoom(); !room {
		return false, err
	}
	if err := cordon(); err != nil {
		return false, err
	}
	// The MCO knows nothing of our Leases, and may have picked a node at the same moment.
	if room, err := hasRoom(); room || err != nil {
		return room, err
	}
	return false, back()
}
