package simulation

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

var (
	seeds       = flag.Uint64("seeds", 50, "how many seeds to run")
	firstSeed   = flag.Uint64("seed", 1, "the first seed")
	largestPool = flag.Int("pool", 200, "how many nodes the larger of two pools has, whose costs are compared")
	lines       = flag.Int("events", 30, "how many events to show before a broken rule")
)

func simulate(t *testing.T, s scenario) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(t.Context(), s)
		var runs sync.WaitGroup
		for _, spec := range s.runs {
			runs.Go(func() { w.play(spec) })
		}
		runs.Wait()
		time.Sleep(s.updateAt)
		w.do(w.calmDown)
		time.Sleep(15 * time.Minute) // the longest that a host stays away, with a power cut and a slow boot
		if nodes := w.inRollback(); nodes != nil {
			began := time.Now()
			results := w.play(runSpec{name: "the last rollback", errand: lifecycle.ToUpgrade, back: true, nodes: nodes, parallel: 8})
			w.do(func() { w.checkRolledBack(results, began) })
		}
		if s.update != "" { // a node that is down stalls the update, and an arming lasts until that has come
			w.play(runSpec{name: "the run before the last", errand: lifecycle.ToUpgrade, parallel: 8})
			time.Sleep(time.Hour)
		}
		results := w.play(runSpec{name: "the last run", errand: lifecycle.ToUpgrade, parallel: 8})
		w.do(func() { w.checkFinished(results) })
	})
	return w
}

// inRollback lists the nodes whose packages a rollback has begun to change, and which it has not returned.
func (w *world) inRollback() (nodes []string) {
	w.do(func() {
		for _, m := range w.machines {
			if !m.deleted && m.changedBy != "" && m.aim == oldPackages && strings.Contains(m.node.Annotations["rhel-upgrade/run"], `"rollback":true`) {
				nodes = append(nodes, m.name)
			}
		}
	})
	return nodes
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

// mostFailures lets a long run find more than one, and keeps a broken rule from printing thousands.
const mostFailures = 5

func TestSimulation(t *testing.T) {
	var next, failures atomic.Uint64
	var outcomes sync.Map
	t.Run("seeds", func(seeded *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			seeded.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				for i := next.Add(1); i <= *seeds && failures.Load() < mostFailures; i = next.Add(1) {
					seed := *firstSeed + i - 1
					w := simulate(t, draw(seed))
					if w.broken != "" {
						w = shrink(t, w)
						failures.Add(1)
						t.Errorf("seed %d: %s\nfaults: %v\n%sagain: go test ./pkg/internal/suites/simulation -seed %d -seeds 1 -events 200", seed, w.broken, w.faults, w.story(*lines), seed)
					}
					for outcome, seen := range w.seen {
						if seen {
							outcomes.Store(outcome, true)
						}
					}
				}
			})
		}
	})
	// Runs that all refused, or faults that never struck, would break no rule.
	for outcome, within := range map[noderesult.Outcome]uint64{
		noderesult.Upgraded: 50, noderesult.Unchanged: 50, noderesult.Stopped: 50, noderesult.Skipped: 50, noderesult.Refused: 50, noderesult.Failed: 50,
		installedInPlace: 200, soaked: 200, "step workloads": 200, noderesult.RolledBack: 1000, rolledBackOnFailure: 1000, noderesult.Aborted: 1000, noderesult.Discarded: 1000,
		volumesAwaited: 200, leaseAwaited: 2000, loginRenewed: 2000, leftAlone: 200, noderesult.Armed: 200, installedAtBoot: 200, patchedAtBoot: 200, noderesult.Disarmed: 2000,
	} {
		if _, seen := outcomes.Load(string(outcome)); !seen && *seeds >= within && !t.Failed() {
			t.Errorf("no node ended as %s", outcome)
		}
	}
}

// Seeds seldom bring these two together: one node is being taken, and another has news of its wait to tell.
func TestTheWindowClosesThoughOutputIsStalled(t *testing.T) {
	for deed := range deedsPerNode {
		for _, window := range []time.Duration{20 * time.Second, 30 * time.Second} {
			w := simulate(t, scenario{
				nodes: []nodeSpec{{name: "n00", pool: "worker"}, {name: "n01", pool: "worker"}}, maxUnavailable: map[string]int{"worker": 1},
				runs:   []runSpec{{name: "A", errand: lifecycle.ToUpgrade, parallel: 8, window: window}},
				faults: []fault{{kind: "stalled output", deed: deed, length: time.Minute}},
			})
			if w.broken != "" {
				t.Fatalf("%s\n%s", w.broken, w.story(*lines))
			}
		}
	}
}

func TestACordonIsLiftedWhileTheHostHangs(t *testing.T) {
	for deed := range deedsPerNode {
		w := simulate(t, scenario{
			nodes: []nodeSpec{{name: "n00", pool: "worker"}}, maxUnavailable: map[string]int{"worker": 1},
			runs:   []runSpec{{name: "A", errand: lifecycle.ToUpgrade, parallel: 8}},
			faults: []fault{{kind: "hung request", deed: deed}, {kind: "uncordon", deed: deed, delay: 5 * time.Second}},
		})
		if w.broken != "" {
			t.Fatalf("%s\n%s", w.broken, w.story(*lines))
		}
	}
}

func TestThePromptListsADrainedNodeWhoseLeaseWasLostInPlanning(t *testing.T) {
	for deed := range deedsPerNode {
		w := simulate(t, scenario{
			nodes: []nodeSpec{{name: "n00", pool: "worker"}}, maxUnavailable: map[string]int{"worker": 1},
			runs: []runSpec{
				{name: "A", errand: lifecycle.ToUpgrade, parallel: 8, until: "drain"},
				{name: "B", errand: lifecycle.ToUpgrade, parallel: 8, startsAt: 5 * time.Minute, answer: "n"},
			},
			faults: []fault{{kind: "partition", deed: deed, length: 3 * time.Minute}},
		})
		if w.broken != "" {
			t.Fatalf("%s\n%s", w.broken, w.story(*lines))
		}
	}
}

func TestFewConnectionsDoNotSlowTheRoll(t *testing.T) {
	s := scenario{maxUnavailable: map[string]int{"worker": 12}, runs: []runSpec{{name: "A", errand: lifecycle.ToUpgrade, parallel: 1}}}
	for i := range 24 {
		s.nodes = append(s.nodes, nodeSpec{name: fmt.Sprintf("n%02d", i), pool: "worker"})
	}
	w := simulate(t, s)
	var cordons []time.Duration
	for _, e := range w.trace {
		if strings.Contains(fmt.Sprintf(e.format, e.args...), "cordon set to true") {
			cordons = append(cordons, e.at)
		}
	}
	if w.broken != "" || len(cordons) != 24 || cordons[23]-cordons[0] > 2*time.Minute { // a node takes about one
		t.Errorf("%s; cordons at %v", w.broken, cordons)
	}
}
