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

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/noderesult"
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
		short = nil
		if time.Now().Before(c.w.workloadsBack) {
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
		m.returnedAt, m.returnedBy, c.lastReturn = time.Now(), c.name, time.Now()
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
		if !m.provenDown() && m.ready() {
			c.checkTaking(m)
		}
		c.tookFrom[m] = m.pool
		w.longestServed[m.lastChange.ID] = max(w.longestServed[m.lastChange.ID], m.served())
	}
	pool := cmp.Or(c.tookFrom[m], m.pool)
	onlyReboots := m.installed == newPackages
	if !begins || c.canaries == 0 || strings.Contains(record, `"rollback":true`) || slices.Contains(c.firsts[pool], m) || m.changedBy != "" || onlyReboots {
		return
	}
	own := c.ownChange().ID
	if !strings.Contains(record, `"change":{"id":"`+own+`"`) { // it finishes what another has begun
		return
	}
	proven := w.longestServed[own] > c.soak || slices.ContainsFunc(w.machines, func(other *machine) bool { return other.lastChange.ID == own && other.served() > c.soak })
	w.rule(len(c.firsts[pool]) < c.canaries || proven && time.Since(c.began) >= c.soak || slices.ContainsFunc(c.firsts[pool], c.freedItsPlace),
		"%s installs on %s before its canaries are through", c.name, m.name)
	c.firsts[pool] = append(c.firsts[pool], m)
}

// served is how long ago the node came back from an install, or zero.
func (m *machine) served() time.Duration {
	if m.returnedAt.IsZero() {
		return 0
	}
	return time.Since(m.returnedAt)
}

// freedItsPlace is true of a would-be canary whose install never began, or which another run has finished or rolled back.
// This run has not watched it, so it takes another canary.
func (c *client) freedItsPlace(m *machine) bool {
	return m.changedBy == "" && !m.recorded() && (m.returnedAt.IsZero() || m.returnedBy != c.name)
}

// when does something as soon as a condition holds.
func (w *world) when(holds func() bool, change func()) {
	w.after(100*time.Millisecond, func() {
		if holds() {
			change()
		} else {
			w.when(holds, change)
		}
	})
}

// whenReturned does something a while after the first node is back in service.
func (w *world) whenReturned(delay time.Duration, change func(*machine)) {
	m := w.machines[0]
	w.when(func() bool { return !m.returnedAt.IsZero() }, func() { w.after(delay+time.Second, func() { change(m); w.settleSoon() }) })
}

// gap is from the first node's return to the second's.
func (w *world) gap() time.Duration { return w.machines[1].returnedAt.Sub(w.machines[0].returnedAt) }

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
		back := time.Now().Add(9 * time.Minute)
		w.do(func() { w.workloadsBack = back })
		results := w.runOf(runSpec{waitsForWorkloads: true})
		expect(t, results[0], noderesult.Failed, "Deployment site/web")
		expect(t, results[1], noderesult.Skipped)
		expect(t, w.runOf(runSpec{waitsForWorkloads: true})[1], noderesult.Upgraded)
		if w.machines[1].cordonChanged.Before(back) || w.gap() < 8*time.Minute {
			t.Errorf("the second node came %s after the first", w.gap())
		}
	})
}

func TestWorkloadsOfANodeThatWasPutBackRecoverFirst(t *testing.T) {
	for _, blip := range []time.Duration{0, time.Minute} {
		withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
			w.runOf(runSpec{waitsForWorkloads: true, nodes: []string{"n00"}, until: "drain"})
			back := time.Now().Add(4 * time.Minute)
			w.do(func() {
				w.machines[0].setCordon(false, "admin")
				w.workloadsBack = back
				if blip > 0 {
					w.machines[0].blip(blip)
				}
				w.after(blip, w.settleSoon)
			})
			for i, result := range w.runOf(runSpec{waitsForWorkloads: true}) {
				expect(t, result, noderesult.Upgraded)
				if w.machines[i].returnedAt.Before(back.Add(20 * time.Second)) {
					t.Errorf("with a blip of %s, %s was taken before the workloads were back", blip, result.Node)
				}
			}
		})
	}
}

func TestANodeThatIsFinishedAfterAStopSaysSo(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.do(func() { w.machines[0].slowInstall = 100 * time.Second })
		w.after(80*time.Second, w.machines[0].requestStop)
		results := w.runOf(runSpec{})
		expect(t, results[0], noderesult.Upgraded)
		if results[0].StopRequest != "stopped by a colleague" || results[1].StopRequest != "" {
			t.Errorf("%+v", results)
		}
	})
}

func TestAnInterruptEndsAHookThatBeganAfterAStop(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		m := w.machines[0]
		w.when(func() bool { return m.installing }, func() {
			m.requestStop()
			w.clients[0].traps["n00 hook"] = true
			w.when(func() bool { return len(w.clients[0].traps) == 0 }, w.clients[0].interrupt)
		})
		expect(t, w.runOf(runSpec{})[0], noderesult.Failed, "interrupted during the pre-uncordon hook")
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
