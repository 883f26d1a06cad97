package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/upgrade"
)

var (
	seeds     = flag.Uint64("seeds", 50, "how many seeds to run")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	lines     = flag.Int("trace", 30, "how many events to show before a broken rule")
)

func simulate(t *testing.T, s scenario) (w *world) {
	synctest.Test(t, func(*testing.T) {
		w = newWorld(s)
		var runs sync.WaitGroup
		for _, spec := range s.runs {
			runs.Go(func() { w.play(spec) })
		}
		runs.Wait()
		w.do(w.calmDown)
		time.Sleep(7 * time.Minute) // the longest that a host stays away
		results := w.play(runSpec{name: "the last run", errand: lifecycle.ToUpgrade, parallel: 8})
		w.do(func() { w.checkFinished(results) })
	})
	return w
}

// shrink leaves out each fault and run that the failure can do without.
func shrink(t *testing.T, w *world) *world {
	try := func(s scenario) {
		if simpler := simulate(t, s); simpler.broken != "" {
			w = simpler
		}
	}
	for i := range slices.Backward(w.faults) {
		s := w.scenario
		s.faults = slices.Delete(slices.Clone(s.faults), i, i+1)
		try(s)
	}
	for i := range slices.Backward(w.runs) {
		s := w.scenario
		s.runs = slices.Delete(slices.Clone(s.runs), i, i+1)
		try(s)
	}
	return w
}

func TestSimulation(t *testing.T) {
	var next atomic.Uint64
	var outcomes sync.Map
	t.Run("seeds", func(seeded *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			seeded.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				for i := next.Add(1); i <= *seeds && !seeded.Failed(); i = next.Add(1) {
					seed := *firstSeed + i - 1
					w := simulate(t, draw(seed))
					if w.broken != "" {
						w = shrink(t, w)
						t.Fatalf("seed %d: %s\nfaults: %v\n%sagain: go test ./pkg/internal/simulation -seed %d -seeds 1 -trace 200", seed, w.broken, w.faults, w.story(*lines), seed)
					}
					for outcome := range w.seen {
						outcomes.Store(outcome, true)
					}
				}
			})
		}
	})
	// Runs that all refused, or faults that never struck, would break no rule.
	for _, outcome := range []upgrade.Outcome{upgrade.Upgraded, upgrade.Unchanged, upgrade.Stopped, upgrade.Skipped, upgrade.Refused, upgrade.Failed} {
		if _, seen := outcomes.Load(string(outcome)); !seen && *seeds >= 50 && !t.Failed() {
			t.Errorf("no node ended as %s", outcome)
		}
	}
}
