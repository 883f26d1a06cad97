// Package play lets one run of the program last for a whole Ansible play, and has the play run its hooks.
package play

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"rhel-upgrade/pkg/internal/admin/schedule"
)

// Board is where a run and its play meet. It implements rollout.Play.
type Board struct {
	mu      sync.Mutex
	changed chan struct{}

	// queue is the run's, once it has staged.
	queue        []string
	staged, over bool
	// batch has the hosts whose tasks the play is running, and met all that it has come to. closed says that it comes to no more.
	batch        []string
	met, through map[string]bool
	closed       bool
	// calls has the hook that each host waits for.
	calls map[string]*call
}

// Hook is one of a host's task files, and what it is told.
type Hook struct {
	Point   string `json:"point"`
	Node    string `json:"node"`
	Release string `json:"release"`
	Command string `json:"command"`
}

type call struct {
	Hook
	begun, ended bool
	failure      error
}

// NewBoard is for one run.
func NewBoard() *Board {
	return &Board{changed: make(chan struct{}), met: map[string]bool{}, through: map[string]bool{}, calls: map[string]*call{}}
}

func (b *Board) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	close(b.changed)
	b.changed = make(chan struct{})
}

// await asks a question, under the lock, until the answer is yes or ctx ends.
func (b *Board) await(ctx context.Context, holds func() bool) bool {
	for {
		b.mu.Lock()
		yes, changed := holds(), b.changed
		b.mu.Unlock()
		if yes {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-changed:
		}
	}
}

// Queue implements rollout.Play.
func (b *Board) Queue(hosts []string) { b.update(func() { b.queue, b.staged = hosts, true }) }

// Through implements rollout.Play.
func (b *Board) Through(host string) { b.update(func() { b.through[host] = true }) }

// Presence implements rollout.Play.
func (b *Board) Presence(host string) schedule.Presence {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.through[host], slices.Contains(b.batch, host):
		return schedule.Present
	case b.hasPassed(host):
		return schedule.Gone
	}
	return schedule.ToCome
}

func (b *Board) hasPassed(host string) bool {
	return !slices.Contains(b.batch, host) && (b.met[host] || b.closed)
}

// End says that the run has.
func (b *Board) End() { b.update(func() { b.over, b.staged = true, true }) }

var errPassed = errors.New("the play has ended, or has gone on without this host")

// RunHook waits for the play to run one. Its tasks cannot be ended from here, so once they have begun they are waited for, whatever becomes of ctx.
func (b *Board) RunHook(ctx context.Context, host string, hook Hook) (err error) {
	own := &call{Hook: hook}
	b.update(func() { b.calls[host] = own })
	settled := func() bool { return own.ended || b.hasPassed(host) }
	if !b.await(ctx, settled) {
		b.update(func() {
			if !own.begun {
				own.ended, own.failure = true, context.Cause(ctx)
			}
		})
		b.await(context.WithoutCancel(ctx), settled)
	}
	b.update(func() {
		delete(b.calls, host)
		if err = own.failure; !own.ended {
			err = errPassed
		}
	})
	return err
}

// AwaitQueue reports whether the run has staged.
func (b *Board) AwaitQueue(ctx context.Context) (queue []string, staged bool) {
	staged = b.await(ctx, func() bool {
		queue = b.queue
		return b.staged
	})
	return queue, staged
}

// AwaitHooks lets the nodes of a batch go. It returns those that wait for a hook, or none once all are through.
func (b *Board) AwaitHooks(ctx context.Context, batch []string) (due []string, answered bool) {
	b.update(func() {
		b.batch = batch
		for _, host := range batch {
			b.met[host] = true
		}
	})
	answered = b.await(ctx, func() bool {
		due = slices.DeleteFunc(slices.Sorted(maps.Keys(b.calls)), func(host string) bool { return !slices.Contains(batch, host) || b.calls[host].ended })
		atWork := slices.ContainsFunc(batch, func(host string) bool { return slices.Contains(b.queue, host) && !b.through[host] })
		return len(due) > 0 || b.over || !atWork
	})
	return due, answered
}

// BeginHook is nil if the run no longer wants the host's.
func (b *Board) BeginHook(host string) (hook *Hook) {
	b.update(func() {
		if own := b.calls[host]; own != nil && !own.ended {
			own.begun, hook = true, &own.Hook
		}
	})
	return hook
}

// EndHook takes why it failed, or nothing.
func (b *Board) EndHook(host, failure string) {
	b.update(func() {
		own := b.calls[host]
		if own == nil || !own.begun {
			return
		}
		own.ended = true
		if failure != "" {
			own.failure = errors.New(strings.Join(strings.Fields(failure), " "))
		}
	})
}

// AwaitEnd tells the run that the play comes to no more hosts, and reports whether the run has ended.
func (b *Board) AwaitEnd(ctx context.Context) bool {
	b.update(func() { b.batch, b.closed = nil, true })
	return b.await(ctx, func() bool { return b.over })
}
