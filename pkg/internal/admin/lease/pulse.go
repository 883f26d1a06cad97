package lease

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"sync/atomic"
)

// OfRun names the Lease that is a run's pulse.
func OfRun(holder string) string { return fmt.Sprintf("run-%.8x", sha256.Sum256([]byte(holder))) }

// pulse is one Lease that a run renews in place of those of all its waiting nodes. It only asks others to leave them be:
// nothing is done to a node but under its own Lease, freshly renewed.
type pulse struct {
	wanted atomic.Bool
	// unremoved names Leases that were let go with no answer. The pulse would keep them from expiring.
	unremoved sync.Map

	mu    sync.Mutex
	locks int
	stop  func()
}

// joinPulse has it go on for as long as the run holds any Lease.
func (k *Keeper) joinPulse() (leave func()) {
	p := &k.pulse
	p.mu.Lock()
	defer p.mu.Unlock()
	p.locks++
	if p.locks == 1 {
		p.stop = k.beat()
	}
	return func() {
		p.mu.Lock()
		p.locks--
		last, stop := p.locks == 0, p.stop
		p.mu.Unlock()
		if last {
			stop()
		}
	}
}

func (k *Keeper) beat() (stop func()) {
	name, written := OfRun(k.Holder.Name), false
	running, cancel := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	beating.Go(func() {
		every(running, renewInterval, func() {
			if !k.pulse.wanted.Swap(false) {
				return
			}
			ctx, cancel := context.WithTimeout(context.Background(), renewInterval)
			defer cancel()
			if record, err := k.Store.ReadLease(ctx, name); err == nil {
				_, _ = k.write(ctx, name, record) // the next beat tries again
				written = true
				k.removeOneLeftover()
			}
		})
	})
	return func() {
		cancel()
		beating.Wait()
		if written {
			k.remove(name)
		}
	}
}

// removeOneLeftover does no more, so that the next beat is on time.
func (k *Keeper) removeOneLeftover() {
	for name := range k.pulse.unremoved.Range {
		turn := k.turnAt(name.(string))
		if !turn.TryAcquire(1) { // this run wants it again
			continue
		}
		if k.remove(name.(string)) {
			k.pulse.unremoved.Delete(name)
		}
		turn.Release(1)
		return
	}
}
