package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// withTwoNodes gives a world at a patch release, in which the test plays the runs.
func withTwoNodes(t *testing.T, first nodeSpec, maxUnavailable int, test func(*testing.T, *world)) {
	first.name, first.pool = "n00", "worker"
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t.Context(), scenario{patch: true, nodes: []nodeSpec{first, {name: "n01", pool: "worker"}}, maxUnavailable: map[string]int{"worker": maxUnavailable}})
		test(t, w)
		if w.broken != "" {
			t.Errorf("%s\n%s", w.broken, w.story(*lines))
		}
	})
}

func (w *world) runOf(spec runSpec) []noderesult.Result {
	spec.name, spec.parallel = fmt.Sprint("run ", len(w.clients)), 8
	if spec.errand == "" {
		spec.errand = lifecycle.ToUpgrade
	}
	return slices.SortedFunc(slices.Values(w.play(spec)), func(a, b noderesult.Result) int { return strings.Compare(a.Node, b.Node) })
}

func expect(t *testing.T, result noderesult.Result, outcome noderesult.Outcome, texts ...string) {
	t.Helper()
	said := string(result.Outcome)
	for _, p := range result.Problems {
		said += "\n" + p.Cause + "\n" + p.Next
	}
	for _, text := range texts {
		if !strings.Contains(said, text) {
			t.Errorf("%s does not say %q: %s", result.Node, text, said)
		}
	}
	if result.Outcome != outcome {
		t.Errorf("%s should be %s: %s", result.Node, outcome, said)
	}
}

func TestAFailedNodeGoesBackAndNoOtherStarts(t *testing.T) {
	for ailment, cause := range map[ailment]string{
		unitFails: "site.service ran before", kubeletExits: "kubelet.service keeps exiting: it does not like", daemonSetFails: "DaemonSet site/agent",
	} {
		withTwoNodes(t, nodeSpec{ailment: ailment}, 1, func(t *testing.T, w *world) {
			results := w.runOf(runSpec{backOnFailure: true})
			expect(t, results[0], noderesult.Failed, cause)
			expect(t, results[1], noderesult.Skipped, "because of n00")
			if m := w.machines[0]; !results[0].RolledBack || m.booted != oldPackages || m.unavailable() || m.boot != 3 || w.machines[1].boot != 1 {
				t.Errorf("%s: %+v, with packages %d in boot %d", cause, results[0], m.booted, m.boot)
			}
		})
	}
}

func TestAClosedWindowAlsoStopsTheWayBack(t *testing.T) {
	withTwoNodes(t, nodeSpec{ailment: daemonSetFails}, 1, func(t *testing.T, w *world) {
		results := w.runOf(runSpec{backOnFailure: true, window: 2 * time.Minute, nodes: []string{"n00"}})
		expect(t, results[0], noderesult.Failed, "DaemonSet site/agent", "window has closed", "rhel-upgrade rollback --node n00")
	})
}

func TestAKubeletThatKeepsExitingFailsTheNodeEarly(t *testing.T) {
	withTwoNodes(t, nodeSpec{ailment: kubeletExits}, 1, func(t *testing.T, w *world) {
		began := time.Now()
		expect(t, w.runOf(runSpec{})[0], noderesult.Failed, "keeps exiting", "or go back with rhel-upgrade rollback")
		if took := time.Since(began); took > 150*time.Second { // the reboot timeout alone is three minutes
			t.Errorf("it took %s", took)
		}
		expect(t, w.runOf(runSpec{errand: lifecycle.ToAbort})[0], noderesult.Refused, "finish it with rhel-upgrade --node n00")
		expect(t, w.runOf(runSpec{errand: lifecycle.ToDiscard})[0], noderesult.Refused, "unfinished")
		results := w.runOf(runSpec{back: true})
		expect(t, results[0], noderesult.RolledBack)
		expect(t, results[1], noderesult.Unchanged)
		expect(t, w.runOf(runSpec{back: true, nodes: []string{"n01"}})[0], noderesult.Refused, "keeps no earlier packages")
		expect(t, w.runOf(runSpec{back: true})[0], noderesult.Unchanged)
	})
}

func TestASlowInstallIsLeftRunning(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.do(func() { w.machines[0].slowInstall = 2 * installTimeout })
		expect(t, w.runOf(runSpec{backOnFailure: true})[0], noderesult.Failed, "--install-timeout", "nothing was killed")
		expect(t, w.runOf(runSpec{errand: lifecycle.ToAbort})[0], noderesult.Refused, "the host is installing")
		time.Sleep(2 * installTimeout)
		expect(t, w.runOf(runSpec{errand: lifecycle.ToAbort})[0], noderesult.Aborted)
		if m := w.machines[0]; m.booted != newPackages || m.unavailable() {
			t.Errorf("packages %d, %+v", m.booted, m.node)
		}
	})
}

func TestARefusedRollbackLeavesADrainedNodeAsItIs(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.runOf(runSpec{until: "drain"})
		expect(t, w.runOf(runSpec{back: true})[0], noderesult.Refused)
		if !w.machines[0].unavailable() {
			t.Error("the refusal lifted the cordon")
		}
		results := w.runOf(runSpec{errand: lifecycle.ToAbort})
		expect(t, results[0], noderesult.Aborted)
		expect(t, results[1], noderesult.Unchanged)
		if w.machines[0].unavailable() {
			t.Error("abort left the cordon")
		}
	})
}

// MCD could begin to write the new config at the same moment.
func TestRepairLeavesASoundDiskAloneWhileAnUpdateIsDue(t *testing.T) {
	for _, drift := range []bool{false, true} {
		withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
			m := w.machines[0]
			w.do(func() {
				m.drift, m.blipEnds = drift, time.Now().Add(time.Hour) // so that its daemon has yet to hear of either
				m.annotate("desiredConfig", newConfig+"-2-reload")
			})
			if results := w.runOf(runSpec{errand: lifecycle.ToRepair, nodes: []string{"n00"}}); m.repaired != drift || results[0].Problems != nil {
				t.Errorf("with drift %v: %+v", drift, results)
			}
		})
	}
}

func TestARefusedRebootFailsTheNodeAtOnce(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		began := time.Now()
		w.do(func() { w.machines[0].refusesReboot = true })
		expect(t, w.runOf(runSpec{})[0], noderesult.Failed, "refused the reboot")
		if took := time.Since(began); took > 2*time.Minute { // the reboot timeout alone is three
			t.Errorf("it took %s", took)
		}
		expect(t, w.runOf(runSpec{})[0], noderesult.Upgraded)
	})
}

func TestAFailedConfirmationKeepsTheStagedSetThatTheNodeShows(t *testing.T) {
	withTwoNodes(t, nodeSpec{ailment: unitFails}, 1, func(t *testing.T, w *world) {
		w.runOf(runSpec{errand: lifecycle.ToStage})
		expect(t, w.runOf(runSpec{})[0], noderesult.Failed, "site.service")
		if m := w.machines[0]; len(m.staged) == 0 || m.run != nil || m.node.Annotations[nodestate.StagedAnnotation] == "" {
			t.Errorf("staged %v, %+v, %v", m.staged, m.run, m.node.Annotations)
		}
	})
}
