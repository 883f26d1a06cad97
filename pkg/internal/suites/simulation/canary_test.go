package simulation

import (
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

const longSoak = 20 * time.Minute // four times the wait timeout

func TestASickCanaryStopsTheRun(t *testing.T) {
	for cause, sicken := range map[string]func(*machine){
		"went NotReady": func(m *machine) { m.blip(2 * time.Second) }, "has rebooted": func(m *machine) { m.goDown(time.Second) },
		"became Degraded": func(m *machine) { m.drift = true }, "crash in pod agent-n00": func(m *machine) { m.podRestarts++ },
	} {
		withTwoNodes(t, nodeSpec{}, 2, func(t *testing.T, w *world) {
			w.whenReturned(longSoak-time.Minute, sicken)
			results := w.runOf(runSpec{canaries: 1, soak: longSoak})
			expect(t, results[0], noderesult.Failed, cause, "rhel-upgrade rollback --node n00")
			expect(t, results[1], noderesult.Skipped, "because of n00")
		})
	}
}

func TestASoakThatWasNotServedIsServedWhole(t *testing.T) {
	for name, end := range map[string]func(*client){"kill": (*client).kill, "interrupt": (*client).interrupt} {
		withTwoNodes(t, nodeSpec{}, 2, func(t *testing.T, w *world) {
			w.whenReturned(longSoak/2, func(*machine) { end(w.clients[0]) })
			plan := runSpec{canaries: 1, soak: longSoak, change: "april"}
			if first := w.runOf(plan); name == "interrupt" && first[0].Unfinished != "soak" {
				t.Errorf("%+v", first[0])
			}
			results := w.runOf(plan)
			expect(t, results[1], noderesult.Upgraded)
			if !results[0].Soaked || results[1].Soaked || w.gap() < longSoak*3/2 {
				t.Errorf("%s: the second node came %s after the canary", name, w.gap())
			}
		})
	}
}

// The Leases of a run that died elsewhere all come free at once, and the node that is quickest to plan is not the one that owes a wait.
func TestNoNodeOvertakesAWaitThatADeadRunOwes(t *testing.T) {
	for _, spec := range []runSpec{{canaries: 1, soak: longSoak}, {waitsForWorkloads: true}} {
		withTwoNodes(t, nodeSpec{}, 2, func(t *testing.T, w *world) {
			w.do(func() { w.workloadsBack = time.Now().Add(6 * time.Minute) })
			w.whenReturned(10*time.Second, func(m *machine) {
				w.clients[0].kill()
				w.after(20*time.Second, func() { m.sshBack = time.Now().Add(time.Minute) })
			})
			first := spec
			first.nodes = []string{"n00"}
			w.runOf(first)
			expect(t, w.runOf(spec)[1], noderesult.Upgraded)
			if w.gap() < max(spec.soak, 4*time.Minute) {
				t.Errorf("%+v: the second node came %s after the first", spec, w.gap())
			}
		})
	}
}

func TestACanaryThatUntilStopsHoldsTheOthers(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 2, func(t *testing.T, w *world) {
		results := w.runOf(runSpec{canaries: 1, soak: longSoak, until: "confirm"})
		expect(t, results[0], noderesult.Stopped)
		expect(t, results[1], noderesult.Skipped, "--until", "canaries")
	})
}

func TestACanaryThatIsStoppedOnceChangedHoldsTheOthers(t *testing.T) {
	for delay := time.Duration(0); delay < 80*time.Second; delay += 500 * time.Millisecond {
		withTwoNodes(t, nodeSpec{}, 2, func(t *testing.T, w *world) {
			m := w.machines[0]
			w.when(func() bool { return m.installing }, func() { w.after(delay, m.requestStop) })
			expect(t, w.runOf(runSpec{canaries: 1, soak: longSoak})[1], noderesult.Skipped, "n00")
		})
	}
}

func TestASoakCountsFromTheUncordon(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.do(func() { w.workloadsBack = time.Now().Add(5 * time.Minute) })
		w.whenReturned(20*time.Second, func(m *machine) { m.podRestarts++ })
		expect(t, w.runOf(runSpec{canaries: 1, soak: longSoak, waitsForWorkloads: true})[0], noderesult.Failed, "crash in pod")
	})
}

func TestANodeThatIsOnlyTidiedUpIsNoCanary(t *testing.T) {
	for left, leave := range map[string]func(*world){
		"drained, with nothing changed": func(w *world) {
			w.runOf(runSpec{nodes: []string{"n00"}})
			w.runOf(runSpec{nodes: []string{"n00"}, back: true, until: "drain"})
		},
		"owing a hook": func(w *world) {
			w.when(w.machines[0].owesHook, func() { w.clients[0].traps["n00 hook's failure"] = true })
			w.runOf(runSpec{nodes: []string{"n00"}})
		},
	} {
		t.Run(left, func(t *testing.T) {
			withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
				leave(w)
				if results := w.runOf(runSpec{canaries: 1, soak: longSoak}); !results[0].Changed || results[0].Soaked || !results[1].Soaked {
					t.Errorf("%+v", results)
				}
			})
		})
	}
}

func (m *machine) owesHook() bool { return m.node.Annotations[nodestate.OwedAnnotation] != "" }

// The run cannot know whether its last write reached the Node until it has looked again.
func TestACanaryKeepsItsPlaceWhileTheRunIsCutOff(t *testing.T) {
	for deed := range 12 {
		withTwoNodes(t, nodeSpec{dead: true}, 2, func(t *testing.T, w *world) {
			w.faults = []fault{{kind: "partition", deed: deed, length: 45 * time.Second}}
			m := w.machines[0]
			w.when(m.recorded, func() { m.sshBack = time.Now().Add(90 * time.Second) })
			if results := w.runOf(runSpec{canaries: 1, soak: longSoak}); results[0].Soaked == results[1].Soaked {
				t.Errorf("%v: %+v", w.faults, results)
			}
		})
	}
}

func TestInstallsOfADeadRunThatCameToNothingAreNotAllCanaries(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 2, func(t *testing.T, w *world) {
		for _, m := range w.machines {
			m.slowStop = time.Hour
			w.after(2*time.Minute, func() { m.slowStop = 0; m.goDown(time.Second) })
		}
		w.when(func() bool { return w.machines[0].installing && w.machines[1].installing }, func() { w.clients[0].kill() })
		w.runOf(runSpec{})
		if results := w.runOf(runSpec{canaries: 1, soak: longSoak}); results[0].Soaked == results[1].Soaked {
			t.Errorf("%+v", results)
		}
	})
}
