package pools

import (
	"context"
	"sync"
	"time"

	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/common/lists"
)

// Lock is one holding of a pool's Lease.
type Lock struct {
	counter *Counter
	lease   *lease.Lock
	opened  time.Time

	mu      sync.Mutex
	present int
	// passed are the nodes that have found room, and whose cordons a count may be too early to show.
	passed []string
}

// Held ends if the Lease is lost.
func (l *Lock) Held() context.Context { return l.lease.Held() }

func (l *Lock) join() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	open := l.present > 0 && time.Since(l.opened) < lockOpenFor
	if open {
		l.present++
	}
	return open
}

// Leave is for each node that Counter.Lock has let in.
func (l *Lock) Leave() {
	l.mu.Lock()
	l.present--
	last := l.present == 0
	l.mu.Unlock()
	if last {
		l.lease.Release()
	}
}

// CheckRoom is for a node that is yet to be marked.
func (l *Lock) CheckRoom(ctx context.Context, name string, standing schedule.Standing) error {
	return l.check(ctx, name, func(pool schedule.Pool) bool { return pool.HasRoom(name, standing, l.passed) })
}

// CheckRoomAgain is for afterwards, when the read alone has all that counts.
func (l *Lock) CheckRoomAgain(ctx context.Context, name string, standing schedule.Standing) error {
	return l.check(ctx, name, func(pool schedule.Pool) bool { return pool.HasRoom(name, standing, nil) })
}

func (l *Lock) check(ctx context.Context, name string, hasRoom func(schedule.Pool) bool) error {
	now, err := l.counter.count(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case err != nil:
		return err
	case !now.members[name]:
		return ErrLeftPool
	case !hasRoom(now.pool):
		return ErrNoRoom
	}
	l.passed = lists.Union(l.passed, name)
	return context.Cause(ctx)
}
