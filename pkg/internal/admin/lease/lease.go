// Package lease keeps runs apart with Leases, and stops a holder before its Lease can pass to another.
package lease

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// Duration is how long a Lease has to stand unchanged, by the observer's clock, before it may be taken.
	Duration = 30 * time.Second
	// trusted is how long a holder goes on after it last renewed. The rest is for requests that are on their way.
	trusted       = 20 * time.Second
	renewInterval = 5 * time.Second
)

var (
	// ErrLost ends the work of a holder that could not renew, or whose Lease another run has taken.
	ErrLost = errors.New("this run could not renew its Lease")
	// ErrConflict is a store's answer to a write over a version that is no longer there.
	ErrConflict = errors.New("the Lease has changed")
)

// OfNode names a node's Lease.
func OfNode(node string) string { return "node-" + node }

// Record is a stored Lease. The zero value is one that does not exist.
type Record struct{ Holder, Process, About, Version string }

// Store is where Leases are kept.
type Store interface {
	ReadLease(ctx context.Context, name string) (Record, error)
	// WriteLease replaces the version that the record names.
	WriteLease(ctx context.Context, name string, record Record) error
	RemoveLease(ctx context.Context, name, version string) error
	// AwaitLease returns when the Lease is no longer at that version, or after the limit.
	AwaitLease(ctx context.Context, name, version string, limit time.Duration) error
}

// Holder is one run.
type Holder struct {
	// Name is for people, and differs from run to run.
	Name string
	// Process lets a later run see that this one is dead, without waiting for the expiry.
	Process string
	Dead    func(process string) bool
	// About is stored with each Lease, for status to show.
	About string
}

// Keeper takes and renews one run's Leases.
type Keeper struct {
	Store  Store
	Holder Holder
	// turns keeps this run's own nodes apart, which share the holder's name.
	turns sync.Map
	pulse pulse
}

func (k *Keeper) turnAt(name string) *semaphore.Weighted {
	turn, _ := k.turns.LoadOrStore(name, semaphore.NewWeighted(1))
	return turn.(*semaphore.Weighted)
}

// Acquire takes a Lease. Whenever another run has it, it calls held, and gives up if that returns an error.
func (k *Keeper) Acquire(ctx context.Context, name string, held func(holder string) error) (*Lock, error) {
	turn := k.turnAt(name)
	if turn.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	renewed, err := k.take(ctx, name, held)
	if err != nil {
		turn.Release(1)
		return nil, err
	}
	return k.keep(name, renewed, func() { turn.Release(1) }), nil
}

func (k *Keeper) take(ctx context.Context, name string, held func(holder string) error) (renewed time.Time, err error) {
	var seen, seenPulse Record
	var seenAt time.Time
	for {
		record, err := k.Store.ReadLease(ctx, name)
		if err != nil {
			return renewed, err
		}
		var pulse Record
		free := record.Holder == "" || record.Holder == k.Holder.Name
		if !free {
			if pulse, err = k.Store.ReadLease(ctx, OfRun(record.Holder)); err != nil {
				return renewed, err
			}
		}
		if record != seen || pulse != seenPulse && pulse.Holder != "" {
			seen, seenPulse, seenAt = record, pulse, time.Now()
		}
		if free || k.Holder.Dead(record.Process) || time.Since(seenAt) >= Duration {
			if pulse.Holder != "" { // nobody else will clear up after that run
				_ = k.Store.RemoveLease(ctx, OfRun(record.Holder), pulse.Version)
			}
			if renewed, err = k.write(ctx, name, record); errors.Is(err, ErrConflict) || err == nil && time.Since(renewed) > renewInterval {
				continue
			}
			return renewed, err
		}
		if err := held(record.Holder); err != nil {
			return renewed, err
		}
		if err := k.Store.AwaitLease(ctx, name, record.Version, min(renewInterval, Duration-time.Since(seenAt))); err != nil {
			return renewed, err
		}
	}
}

// write returns a time at which nobody can yet have seen the new version.
func (k *Keeper) write(ctx context.Context, name string, over Record) (time.Time, error) {
	before := time.Now()
	return before, k.Store.WriteLease(ctx, name, Record{Holder: k.Holder.Name, Process: k.Holder.Process, About: k.Holder.About, Version: over.Version})
}
