package lease

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// Lock is a Lease that this run holds. But for Held, its methods serve one goroutine at a time.
type Lock struct {
	Release func()

	keeper *Keeper
	name   string
	held   context.Context
	end    context.CancelCauseFunc
	// renewed goes by the wall clock, since timers stand still while a laptop sleeps.
	renewed atomic.Int64
	resting atomic.Bool
	expiry  *time.Timer
	// writing keeps Wake and the regular renewal apart.
	writing *semaphore.Weighted
}

func (k *Keeper) keep(name string, renewed time.Time, released func()) *Lock {
	l := &Lock{keeper: k, name: name, writing: semaphore.NewWeighted(1)}
	l.held, l.end = context.WithCancelCause(context.Background())
	l.renewed.Store(renewed.UnixNano())
	l.expiry = time.AfterFunc(trusted-time.Since(renewed), func() { l.Held() })
	leave := k.joinPulse()
	var renewing sync.WaitGroup
	renewing.Go(func() {
		every(l.held, renewInterval, func() {
			if l.resting.Load() {
				k.pulse.wanted.Store(true)
			} else {
				l.renew(renewInterval) // a missed renewal is tried again
			}
		})
	})
	l.Release = sync.OnceFunc(func() {
		defer released()
		defer leave()
		l.end(nil)
		renewing.Wait()
		l.expiry.Stop()
		if !k.remove(name) {
			k.pulse.unremoved.Store(name, true)
		}
	})
	return l
}

func (l *Lock) age() time.Duration { return time.Since(time.Unix(0, l.renewed.Load())) }

// Held ends with ErrLost as soon as the Lease can no longer be relied on.
func (l *Lock) Held() context.Context {
	if !l.resting.Load() && l.age() >= trusted {
		l.end(ErrLost)
	}
	return l.held
}

// Rest stops the renewals of a Lease under which nothing will be done until Wake. The run's pulse stands in for them.
func (l *Lock) Rest() { l.resting.Store(true) }

// Wake makes the Lease fit to act on again, or ends Held.
func (l *Lock) Wake() {
	if l.resting.Load() && l.age() > renewInterval && l.held.Err() == nil {
		l.renew(trusted)
	}
	l.resting.Store(false)
	l.Held()
}

func (l *Lock) renew(patience time.Duration) {
	_ = l.writing.Acquire(context.Background(), 1) // only a context that ends could fail it
	defer l.writing.Release(1)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	record, err := l.keeper.Store.ReadLease(ctx, l.name)
	if err != nil {
		return
	} else if record.Holder != l.keeper.Holder.Name {
		l.end(ErrLost)
	} else if renewed, err := l.keeper.write(ctx, l.name, record); err == nil {
		l.renewed.Store(renewed.UnixNano())
		l.expiry.Reset(trusted - time.Since(renewed))
	}
}

// remove reports whether the Lease is no longer this run's.
func (k *Keeper) remove(name string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), renewInterval)
	defer cancel()
	record, err := k.Store.ReadLease(ctx, name)
	return err == nil && (record.Holder != k.Holder.Name || k.Store.RemoveLease(ctx, name, record.Version) == nil)
}

func every(ctx context.Context, interval time.Duration, work func()) {
	ticks := time.NewTicker(interval)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			work()
		}
	}
}
