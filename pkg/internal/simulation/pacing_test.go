package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/noderesult"
	"rhel-upgrade/pkg/internal/nodestate"
)

const soaked = "soaked"

// pacing is what the rules remember of a run that has canaries, alerts or workloads to wait for.
type pacing struct {
	began time.Time
	// quietAt is when it last put a question whose answer had no alert.
	quietAt time.Time
	// firsts has, for each pool, the nodes on which it has asked for an install.
	firsts map[string][]*machine
	// tookFrom is the pool that each node was in when the run took it out of service, and of which it is a canary.
	tookFrom map[*machine]string
	// lastReturn is when it last returned a node to service.
	lastReturn time.Time
}

func (c *client) Firing(ctx context.Context) (names []string, err error) {
	asked := time.Now()
	if err := sleep(ctx, c.w.jitter(c.name, time.Second)); err != nil {
		return nil, err
	}
	c.w.do(func() {
		if time.Now().Before(c.w.monitoringBack) {
			err = errors.New("connection refused")
		} else if time.Now().Before(c.w.alertEnds) {
			names = []string{"SiteDown"}
		} else {
			c.quietAt = asked
		}
	})
	return names, err
}

func (c *client) Workloads(_ context.Context, pods []corev1.Pod) ([]nodestate.Workload, error) {
	return make([]nodestate.Workload, min(len(pods), 1)), nil
}

func (c *client) Unrecovered(ctx context.Context, _ []nodestate.Workload) (short []string, _ error) {
	err := c.request(ctx, "", func() error {
		if short = nil; time.Now().Before(c.w.workloadsBack) {
			short = []string{"Deployment site/web"}
		}
		return nil
	})
	return short, err
}

func (m *machine) requestStop() {
	m.stoppedAt = time.Now()
	m.update(func(node *corev1.Node) {
		node.Annotations[nodestate.StopAnnotation] = fmt.Sprintf(`{"version":1,"at":%q,"by":"a colleague"}`, time.Now().UTC().Format(time.RFC3339Nano))
	})
}

// checkPacing is for a write that leaves this as the Node's record.
func (c *client) checkPacing(m *machine, record string) {
	w, before := c.w, m.node.Annotations[nodestate.RunAnnotation]
	begins := strings.Contains(record, `"step":"install"`) && !strings.Contains(before, `"step":"install"`)
	if record == "" && m.changedBy != "" {
		m.returnedAt, c.lastReturn = time.Now(), time.Now()
	}
	if record != "" && before == "" || begins {
		w.rule(!m.stoppedAt.After(c.began), "%s goes on with %s after a request to stop", c.name, m.name)
	}
	if record != "" && before == "" && c.alerts && !m.provenDown() && !m.node.Spec.Unschedulable {
		w.rule(!c.quietAt.IsZero(), "%s takes %s, and has never heard that no alert fires", c.name, m.name)
		alone := w.maxUnavailable["worker"] == 1 && w.count("infra", func(*machine) bool { return true }) == 0 && len(w.faults) < 2
		w.rule(!alone || !c.quietAt.Before(c.lastReturn), "%s takes %s by what the alerts were before the last node came back", c.name, m.name)
	}
	if c.firsts == nil {
		c.firsts, c.tookFrom = map[string][]*machine{}, map[*machine]string{}
	}
	if record != "" && before == "" {
		c.tookFrom[m] = m.pool
	}
	pool := cmp.Or(c.tookFrom[m], m.pool)
	if !begins || c.canaries == 0 || strings.Contains(record, `"rollback":true`) || slices.Contains(c.firsts[pool], m) || m.changedBy != "" {
		return
	}
	proven := slices.ContainsFunc(w.machines, func(other *machine) bool { return !other.returnedAt.IsZero() && time.Since(other.returnedAt) >= c.soak })
	w.rule(len(c.firsts[pool]) < c.canaries || proven && time.Since(c.began) >= c.soak || slices.ContainsFunc(c.firsts[pool], (*machine).untouched),
		"%s installs on %s before its canaries are through", c.name, m.name)
	c.firsts[pool] = append(c.firsts[pool], m)
}

// untouched is true of a would-be canary whose install never began.
func (m *machine) untouched() bool {
	return m.changedBy == "" && m.returnedAt.IsZero() && !m.recorded()
}

// whenReturned does something a while after the first node is back in service.
func (w *world) whenReturned(delay time.Duration, change func(*machine)) {
	w.after(time.Second, func() {
		if m := w.machines[0]; m.returnedAt.IsZero() {
			w.whenReturned(delay, change)
		} else {
			w.after(delay, func() { change(m); w.settleSoon() })
		}
	})
}

// gap is from the first node's return to the second's.
func (w *world) gap() time.Duration { return w.machines[1].returnedAt.Sub(w.machines[0].returnedAt) }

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
			if first := w.runOf(runSpec{canaries: 1, soak: longSoak}); name == "interrupt" && first[0].Unfinished != "soak" {
				t.Errorf("%+v", first[0])
			}
			results := w.runOf(runSpec{canaries: 1, soak: longSoak})
			if expect(t, results[1], noderesult.Upgraded); !results[0].Soaked || results[1].Soaked || w.gap() < longSoak*3/2 {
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
			if expect(t, w.runOf(spec)[1], noderesult.Upgraded); w.gap() < max(spec.soak, 4*time.Minute) {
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
			var stopAfterTheInstallBegins func()
			stopAfterTheInstallBegins = func() {
				if m := w.machines[0]; m.installing {
					w.after(delay, m.requestStop)
				} else {
					w.after(100*time.Millisecond, stopAfterTheInstallBegins)
				}
			}
			w.after(0, stopAfterTheInstallBegins)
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

func TestAlertsHoldARun(t *testing.T) {
	const short, forever = 3 * time.Minute, 100 * time.Hour
	for name, c := range map[string]struct {
		spec      runSpec
		hold      func(*world)
		gap       time.Duration
		complaint string
	}{
		"an alert that ends":      {runSpec{alerts: true}, func(w *world) { w.alertEnds = time.Now().Add(short) }, short, ""},
		"one that does not":       {runSpec{alerts: true}, func(w *world) { w.alertEnds = time.Now().Add(forever) }, 0, "alerts are firing: SiteDown"},
		"no answer":               {runSpec{alerts: true}, func(w *world) { w.monitoringBack = time.Now().Add(forever) }, 0, "connection refused"},
		"an alert in a soak":      {runSpec{alerts: true, canaries: 1, soak: longSoak}, func(w *world) { w.alertEnds = time.Now().Add(short) }, short + longSoak, ""},
		"no answer in a soak":     {runSpec{alerts: true, canaries: 1, soak: longSoak}, func(w *world) { w.monitoringBack = time.Now().Add(short) }, short + longSoak, ""},
		"a lasting one in a soak": {runSpec{alerts: true, canaries: 1, soak: longSoak}, func(w *world) { w.alertEnds = time.Now().Add(forever) }, 0, "SiteDown"},
	} {
		withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
			w.whenReturned(0, func(*machine) { c.hold(w) })
			if second := w.runOf(c.spec)[1]; c.complaint != "" {
				expect(t, second, noderesult.Refused, c.complaint)
			} else if expect(t, second, noderesult.Upgraded); w.gap() < c.gap || w.gap() > c.gap+2*time.Minute {
				t.Errorf("%s: the second node came %s after the first", name, w.gap())
			}
		})
	}
}

func TestWorkloadsRecoverFirst(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.do(func() { w.workloadsBack = time.Now().Add(9 * time.Minute) })
		results := w.runOf(runSpec{waitsForWorkloads: true})
		expect(t, results[0], noderesult.Failed, "Deployment site/web")
		expect(t, results[1], noderesult.Skipped)
		if expect(t, w.runOf(runSpec{waitsForWorkloads: true})[1], noderesult.Upgraded); w.machines[1].cordonChanged.Before(w.workloadsBack) || w.gap() < 8*time.Minute {
			t.Errorf("the second node came %s after the first", w.gap())
		}
	})
}

func TestWorkloadsOfANodeThatWasPutBackRecoverFirst(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.runOf(runSpec{waitsForWorkloads: true, nodes: []string{"n00"}, until: "drain"})
		w.do(func() {
			w.machines[0].setCordon(false, "admin")
			w.workloadsBack = time.Now().Add(4 * time.Minute)
			w.settleSoon()
		})
		for i, result := range w.runOf(runSpec{waitsForWorkloads: true}) {
			if expect(t, result, noderesult.Upgraded); w.machines[i].returnedAt.Before(w.workloadsBack.Add(20 * time.Second)) {
				t.Errorf("%s was taken before the workloads were back", result.Node)
			}
		}
	})
}

func TestANodeThatIsFinishedAfterAStopSaysSo(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.do(func() { w.machines[0].slowInstall = 100 * time.Second })
		w.after(80*time.Second, w.machines[0].requestStop)
		results := w.runOf(runSpec{})
		if expect(t, results[0], noderesult.Upgraded); results[0].StopRequest != "stopped by a colleague" || results[1].StopRequest != "" {
			t.Errorf("%+v", results)
		}
	})
}

func TestAStopIsForOneNodeAndOneRun(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.after(time.Second, w.machines[0].requestStop)
		results := w.runOf(runSpec{})
		expect(t, results[0], noderesult.Skipped, "stopped by a colleague")
		expect(t, results[1], noderesult.Upgraded)
		expect(t, w.runOf(runSpec{})[0], noderesult.Upgraded)
	})
}
