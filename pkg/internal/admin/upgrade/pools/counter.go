package pools

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/common/problem"
)

var (
	// ErrNoRoom sends a node back to the queue. The schedule goes by the watch, which may lag.
	ErrNoRoom = errors.New("the pool has no room after all")
	// ErrLeftPool is for a node that has been relabelled.
	ErrLeftPool = errors.New("the node is not in the pool")
)

const (
	// A run holds a pool's Lease for a few requests.
	leasePatience = 10 * time.Minute
	// lockOpenFor is how long more nodes may join, before other runs get their chance at the Lease.
	lockOpenFor = time.Second
)

// Counter lets the nodes of a run that are taken together share their pool's Lease, and their reads of the cluster.
type Counter struct {
	pool   string
	limit  *intstr.IntOrString
	leases *lease.Keeper
	read   func(context.Context) (*gate.Snapshot, error)

	joining *semaphore.Weighted
	lock    *Lock

	reading *semaphore.Weighted
	begun   atomic.Int64
	last    poolCount
}

// poolCount is one fresh read of a pool.
type poolCount struct {
	number  int64
	read    time.Time
	pool    schedule.Pool
	members map[string]bool
}

// NewCounter goes by the pool's own maxUnavailable if the limit is nil.
func NewCounter(pool string, limit *intstr.IntOrString, leases *lease.Keeper, read func(context.Context) (*gate.Snapshot, error)) *Counter {
	return &Counter{pool: pool, limit: limit, leases: leases, read: read, joining: semaphore.NewWeighted(1), reading: semaphore.NewWeighted(1)}
}

// Lock returns with the pool's Lease held, until each node that shares it has left.
func (c *Counter) Lock(ctx context.Context, doing func(string)) (*Lock, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, leasePatience,
		problem.New("the Lease of pool %s has not come free for %s", c.pool, leasePatience).Then("end the run that holds it, then run this again"))
	defer cancel()
	if c.joining.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer c.joining.Release(1)
	if c.lock != nil && c.lock.join() {
		return c.lock, nil
	}
	held, err := c.leases.Acquire(ctx, "pool-"+c.pool, func(holder string) error {
		doing("waiting for " + holder + " to count the pool")
		return nil
	})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	c.lock = &Lock{counter: c, lease: held, opened: time.Now(), present: 1}
	return c.lock, nil
}

// count returns a read that began after this call did.
func (c *Counter) count(ctx context.Context) (poolCount, error) {
	stale := c.begun.Load()
	if c.reading.Acquire(ctx, 1) != nil {
		return poolCount{}, context.Cause(ctx)
	}
	defer c.reading.Release(1)
	if c.last.number > stale {
		return c.last, nil
	}
	// Whoever arrives meanwhile shares the read, which in a large cluster is a long list.
	select {
	case <-time.After(time.Until(c.last.read.Add(cluster.Pace(len(c.last.members))))):
	case <-ctx.Done():
		return poolCount{}, context.Cause(ctx)
	}
	number := c.begun.Add(1)
	snapshot, err := c.read(ctx)
	if err != nil {
		return poolCount{}, err
	}
	members := snapshot.Members()[c.pool]
	c.last = poolCount{number, time.Now(), Describe(snapshot, c.pool, members, c.limit), make(map[string]bool, len(members))}
	for _, member := range members {
		c.last.members[member.Name] = true
	}
	return c.last, nil
}
