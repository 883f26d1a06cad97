// Package hostconn keeps the connections to hosts: how many are open, whose they are, and how long anything on them may take.
package hostconn

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/common/agent"
)

// Link is one open conversation with a host.
type Link interface {
	Call(ctx context.Context, request agent.Request, result any, progress func(string)) error
	Close()
}

// Dial logs in once. It calls alive whenever the login gets further.
type Dial func(ctx context.Context, settings remote.Settings, addresses []string, alive func()) (Link, error)

// urgentWait is how long a node that is out of service waits for room before it goes over the limit.
const urgentWait = 2 * time.Second

// Pool bounds the open connections of a run.
type Pool struct {
	Dial  Dial
	Limit int
	// Patience is how long a host that has been lost gets to come back.
	Patience time.Duration

	mu   sync.Mutex
	open int
	// resting has the links that nobody is using, the oldest first.
	resting []Link
	freed   chan struct{}
	// Only the first in each line is woken by a change.
	urgentLine, otherLine *semaphore.Weighted
}

// reserve makes room for one more link, if need be by closing one that rests.
func (p *Pool) reserve(ctx context.Context, urgent bool, progress func(string)) error {
	waiting := ctx
	if urgent {
		var cancel func()
		waiting, cancel = context.WithTimeout(ctx, urgentWait)
		defer cancel()
	}
	for {
		oldest, freed := p.tryReserve()
		if freed != nil {
			progress("waiting for one of the connections that --parallel allows")
			var err error
			if oldest, err = p.waitInLine(waiting, urgent); ctx.Err() != nil && err != nil {
				return context.Cause(ctx)
			} else if err != nil {
				p.update(func() { p.open++ })
			}
		}
		if oldest == nil || p.replace(oldest) {
			return nil
		}
	}
}

func (p *Pool) waitInLine(ctx context.Context, urgent bool) (oldest Link, _ error) {
	line := p.line(urgent)
	if err := line.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer line.Release(1)
	for {
		oldest, freed := p.tryReserve()
		if freed == nil {
			return oldest, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *Pool) line(urgent bool) *semaphore.Weighted {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.urgentLine == nil {
		p.urgentLine, p.otherLine = semaphore.NewWeighted(1), semaphore.NewWeighted(1)
	}
	if urgent {
		return p.urgentLine
	}
	return p.otherLine
}

// replace closes a link and keeps its place, unless that is over the limit.
func (p *Pool) replace(link Link) (kept bool) {
	link.Close()
	p.update(func() {
		kept = p.open <= p.Limit
		if !kept {
			p.open--
		}
	})
	return kept
}

// tryReserve returns a link to close first, or a channel to wait on, or neither if it has made room.
func (p *Pool) tryReserve() (oldest Link, freed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.open < p.Limit:
		p.open++
		return nil, nil
	case len(p.resting) > 0:
		oldest, p.resting = p.resting[0], p.resting[1:]
		return oldest, nil
	case p.freed == nil:
		p.freed = make(chan struct{})
	}
	return nil, p.freed
}

func (p *Pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	if p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}

func (p *Pool) unreserve() { p.update(func() { p.open-- }) }

func (p *Pool) close(link Link) {
	link.Close()
	p.unreserve()
}

func (p *Pool) rest(link Link) { p.update(func() { p.resting = append(p.resting, link) }) }

// wake takes a resting link back into use, unless it has been closed meanwhile.
// A node that went over the limit in its turn, and has lost that since, has to wait for room like any other.
func (p *Pool) wake(link Link, urgent bool) bool {
	p.mu.Lock()
	i := slices.Index(p.resting, link)
	if i < 0 {
		p.mu.Unlock()
		return false
	}
	p.resting = slices.Delete(p.resting, i, i+1)
	mayStay := urgent || p.open <= p.Limit
	p.mu.Unlock()
	if !mayStay {
		p.close(link)
	}
	return mayStay
}
