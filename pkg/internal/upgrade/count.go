package upgrade

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/lease"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/schedule"
)

// errNoRoom sends a node back to the queue. The schedule goes by the watch, which may lag.
var errNoRoom = errors.New("the pool has no room after all")

const (
	// A run holds a pool's Lease for a few requests.
	poolLeasePatience = 10 * time.Minute
	// sittingOpenFor is how long more nodes may join, before other runs get their chance at the Lease.
	sittingOpenFor = time.Second
)

// counter lets the nodes of a run that are taken together share their pool's Lease, and their reads of the cluster.
type counter struct {
	// joining and reading are locks that a context can give up waiting for.
	joining, reading chan struct{}
	sitting          *sitting

	begun atomic.Int64
	last  census
}

// sitting is one holding of the Lease.
type sitting struct {
	*lease.Lock
	opened time.Time

	mu      sync.Mutex
	present int
	// passed are the nodes that have found room, and whose cordons a census may be too early to show.
	passed []string
}

// census is one fresh read of a pool.
type census struct {
	number  int64
	read    time.Time
	pool    schedule.Pool
	members map[string]bool
}

func (s *Session) counterOf(pool string) *counter {
	c, _ := s.counters.LoadOrStore(pool, &counter{joining: make(chan struct{}, 1), reading: make(chan struct{}, 1)})
	return c.(*counter)
}

func exclusively(ctx context.Context, lock chan struct{}, work func() error) error {
	select {
	case lock <- struct{}{}:
		defer func() { <-lock }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// joinSitting returns with the pool's Lease held.
func (n *Node) joinSitting(ctx context.Context) (joined *sitting, _ error) {
	c := n.counterOf(n.Result.Pool)
	waiting, cancel := context.WithTimeoutCause(ctx, poolLeasePatience,
		problem.New("the Lease of pool %s has not come free for %s", n.Result.Pool, poolLeasePatience).Then("end the run that holds it, then run this again"))
	defer cancel()
	err := exclusively(waiting, c.joining, func() error {
		if joined = c.sitting; joined != nil && joined.enter() {
			return nil
		}
		lock, err := n.Leases.Acquire(waiting, "pool-"+n.Result.Pool, func(holder string) error {
			n.doing("waiting for " + holder + " to count the pool")
			return nil
		})
		if err != nil {
			return cmp.Or(context.Cause(waiting), err)
		}
		joined = &sitting{Lock: lock, opened: time.Now(), present: 1}
		c.sitting = joined
		return nil
	})
	return joined, err
}

func (s *sitting) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.present > 0 && time.Since(s.opened) < sittingOpenFor
	if open {
		s.present++
	}
	return open
}

func (s *sitting) leave() {
	s.mu.Lock()
	s.present--
	last := s.present == 0
	s.mu.Unlock()
	if last {
		s.Release()
	}
}

// checkRoom goes by a read that began after this call did. Once the node is marked, the read alone has all that counts.
func (n *Node) checkRoom(ctx context.Context, s *sitting, standing schedule.Standing, marked bool) error {
	c, name := n.counterOf(n.Result.Pool), n.Result.Node
	var now census
	stale := c.begun.Load()
	err := exclusively(ctx, c.reading, func() error {
		if now = c.last; now.number > stale {
			return nil
		}
		// Whoever arrives meanwhile shares the read, which in a large cluster is a long list.
		select {
		case <-time.After(time.Until(now.read.Add(cluster.Pace(len(now.members))))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		number := c.begun.Add(1)
		snapshot, err := n.Cluster.Snapshot(ctx)
		if err != nil {
			return err
		}
		members := snapshot.Members()[n.Result.Pool]
		now = census{number, time.Now(), describePool(snapshot, n.Result.Pool, members, n.Options.MaxUnavailable), make(map[string]bool, len(members))}
		for _, member := range members {
			now.members[member.Name] = true
		}
		c.last = now
		return nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil:
		return err
	case !now.members[name]:
		return lookAgain("the node has left pool %s", n.Result.Pool)
	case marked && !now.pool.HasRoom(name, standing, nil), !marked && !now.pool.HasRoom(name, standing, s.passed):
		return errNoRoom
	case !slices.Contains(s.passed, name):
		s.passed = append(s.passed, name)
	}
	return context.Cause(ctx)
}
