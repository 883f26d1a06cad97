package simulation

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	volumesAwaited = "volumes awaited"
	leaseAwaited   = "a foreign Lease awaited"

	workloadsVolume, agentsVolume corev1.UniqueVolumeName = "of-the-workloads", "of-the-agent"
	// statusInterval is how often a kubelet reports.
	statusInterval = 10 * time.Second
	operator       = "NodeHealthCheck-workers"
)

// neighbours is what others keep of a node.
type neighbours struct {
	// emptiedAt is zero while it has workloads.
	emptiedAt, volumeStuckUntil time.Time
	healthLease                 *coordinationv1.Lease
}

func (c *client) noteWait(text string) {
	c.w.seen[volumesAwaited] = c.w.seen[volumesAwaited] || strings.Contains(text, "to release")
	c.w.seen[leaseAwaited] = c.w.seen[leaseAwaited] || strings.Contains(text, operator)
}

// reportVolumes is the kubelet's, which says that one is free only at its next report.
func (m *machine) reportVolumes() {
	if !m.hasVolumes {
		return
	}
	if m.bound > 0 {
		m.emptiedAt = time.Time{}
	} else if m.emptiedAt.IsZero() {
		m.emptiedAt = time.Now()
		m.w.after(statusInterval, m.w.settleSoon)
	}
	inUse := []corev1.UniqueVolumeName{agentsVolume}
	if m.bound > 0 || time.Since(m.emptiedAt) < statusInterval || time.Now().Before(m.volumeStuckUntil) {
		inUse = append(inUse, workloadsVolume)
	}
	if !slices.Equal(inUse, m.node.Status.VolumesInUse) {
		m.update(func(node *corev1.Node) { node.Status.VolumesInUse = inUse })
	}
}

// stickVolume does not bring back one that has been released.
func (*client) stickVolume(m *machine, length time.Duration) {
	if slices.Contains(m.node.Status.VolumesInUse, workloadsVolume) {
		m.volumeStuckUntil = time.Now().Add(length)
	}
}

func (c *client) KeptVolumes(context.Context, []corev1.Pod) (cluster.KeptVolumes, error) {
	return cluster.KeptVolumes{Named: []corev1.UniqueVolumeName{agentsVolume}}, nil
}

func (w *world) closeBudget(length time.Duration) {
	w.budgetClosed, w.budgetOpens = time.Now(), time.Now().Add(length)
	w.pdbBlocks = w.budgetOpens
}

func (c *client) Blockers(_ context.Context, pods []corev1.Pod) (blockers []noderesult.Blocker, _ error) {
	c.w.do(func() {
		if len(pods) > 0 && time.Now().Before(c.w.budgetOpens) {
			blockers = []noderesult.Blocker{{Budget: "storage/osd", Owner: "CephCluster site", BeforeCordon: true}}
		}
	})
	return blockers, nil
}

// healthLeaseHolder is empty unless the operator would call the Lease valid.
func (m *machine) healthLeaseHolder() string {
	if m.healthLease == nil || m.healthLease.Spec.RenewTime.After(time.Now()) || m.healthLeaseLeft() < 0 {
		return ""
	}
	return *m.healthLease.Spec.HolderIdentity
}

func (m *machine) healthLeaseLeft() time.Duration {
	spec := m.healthLease.Spec
	return time.Until(spec.RenewTime.Add(time.Duration(*spec.LeaseDurationSeconds) * time.Second))
}

func (m *machine) takeHealthLease(length time.Duration) {
	if m.w.healthCheck && m.healthLeaseHolder() == "" {
		spec := coordinationv1.LeaseSpec{HolderIdentity: new(operator), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(length.Seconds()))}
		m.healthLease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "node-" + m.name, ResourceVersion: m.w.nextVersion()}, Spec: spec}
	}
}

func (c *client) HealthCheckSetup(context.Context) (healthcheck.Setup, error) {
	if c.w.healthCheck {
		return healthcheck.Setup{Operator: true, Namespace: healthcheck.Present}, nil
	}
	return healthcheck.Setup{Namespace: healthcheck.Absent}, nil
}

func (w *world) machineOfLease(name string) *machine {
	return w.machine(strings.TrimPrefix(name, "node-"))
}

func (c *client) ReadHealthLease(ctx context.Context, name string) (found *coordinationv1.Lease, now time.Time, err error) {
	err = c.request(ctx, name, func() error {
		found, now = c.w.machineOfLease(name).healthLease, time.Now()
		return nil
	})
	return found, now, err
}

// replaceHealthLease has the API server's check of the version.
func (c *client) replaceHealthLease(ctx context.Context, read *coordinationv1.Lease, replace func(*machine)) error {
	return c.request(ctx, read.Name, func() error {
		m := c.w.machineOfLease(read.Name)
		if cmp.Or(m.healthLease, &coordinationv1.Lease{}).ResourceVersion != read.ResourceVersion {
			return lease.ErrConflict
		}
		c.w.rule(m.healthLeaseHolder() != operator, "%s takes %s's Lease from the operator", c.name, m.name)
		c.checkLease(m, "writes the health check's Lease")
		replace(m)
		return nil
	})
}

func (c *client) WriteHealthLease(ctx context.Context, changed *coordinationv1.Lease) error {
	return c.replaceHealthLease(ctx, changed, func(m *machine) {
		c.w.log("%s: %s holds off the health check", m.name, c.name)
		m.healthLease = changed.DeepCopy()
		m.healthLease.ResourceVersion = c.w.nextVersion()
	})
}

func (c *client) RemoveHealthLease(ctx context.Context, read *coordinationv1.Lease) error {
	return c.replaceHealthLease(ctx, read, func(m *machine) {
		c.w.log("%s: %s lets the health check in", m.name, c.name)
		c.w.rule(m.changedBy == "" || m.deleted || m.inPlace || m.installed == m.booted && !m.installing, "%s gives %s up to the health check in the middle of its install", c.name, m.name)
		m.healthLease = nil
	})
}

// hookAndRequests is more than lies between a node's turn and its cordon, unless something hangs.
const hookAndRequests = time.Minute

// checkNeighbours is for a write that leaves this as the Node's record.
func (c *client) checkNeighbours(m *machine, cordoned bool, record string) {
	if record == "" || m.recorded() {
		return
	}
	w, inPlace := c.w, strings.Contains(record, `"inPlace":true`)
	w.rule(!w.healthCheck || inPlace || m.healthLeaseHolder() == healthcheck.Holder, "%s cordons %s, whose Lease is with %q", c.name, m.name, m.healthLeaseHolder())
	if len(w.faults) > 1 {
		return
	}
	knownToBeClosed := time.Now().Before(w.budgetOpens) && time.Since(w.budgetClosed) > hookAndRequests
	w.rule(!knownToBeClosed || !cordoned || m.node.Spec.Unschedulable || m.provenDown() || m.bound == 0, "%s cordons %s while its operator keeps a budget closed", c.name, m.name)
	tokenWillDo := c.tokenEnds.IsZero() || inPlace || time.Until(c.tokenEnds) > 10*time.Minute
	w.rule(tokenWillDo || c.wasCutOff, "%s starts %s on a token that ends in %s", c.name, m.name, time.Until(c.tokenEnds))
}

func (c *client) checkNeighboursAtInstall(m *machine, run *hoststate.Run) {
	if run.InPlace {
		return
	}
	if c.w.healthCheck {
		outlastsTheRun := m.healthLeaseHolder() == healthcheck.Holder && m.healthLeaseLeft() > installTimeout+rebootTimeout
		c.w.rule(outlastsTheRun, "%s installs on %s, which the health check could reset", c.name, m.name)
	}
	kubeletWorked := m.kubelet && m.lastDown.IsZero()
	released := !slices.Contains(m.node.Status.VolumesInUse, workloadsVolume)
	c.w.rule(released || !kubeletWorked || m.bound > 0 || time.Since(m.emptiedAt) >= 2*time.Minute, "%s stops the kubelet of %s, which has yet to release a volume", c.name, m.name)
}

func TestAVolumeIsWaitedForAtMostTwoMinutes(t *testing.T) {
	withTwoNodes(t, nodeSpec{hasVolumes: true}, 1, func(t *testing.T, w *world) {
		w.do(func() { w.machines[0].volumeStuckUntil = time.Now().Add(time.Hour) })
		results := w.runOf(runSpec{})
		expect(t, results[0], noderesult.Upgraded)
		warnings := strings.Join(results[0].Warnings, "\n")
		if !strings.Contains(warnings, string(workloadsVolume)) || strings.Contains(warnings, string(agentsVolume)) || results[1].Warnings != nil {
			t.Errorf("%q, and %q", results[0].Warnings, results[1].Warnings)
		}
	})
}

func TestAVolumeIsWaitedForThroughABlip(t *testing.T) {
	withTwoNodes(t, nodeSpec{hasVolumes: true}, 1, func(t *testing.T, w *world) {
		m := w.machines[0]
		w.when(func() bool { return m.recorded() && m.bound == 0 }, func() {
			m.blip(30 * time.Second)
			w.after(30*time.Second, w.settleSoon)
		})
		expect(t, w.runOf(runSpec{})[0], noderesult.Upgraded)
		if !w.seen[volumesAwaited] {
			t.Error("the run did not wait for the volume")
		}
	})
}

func TestAVolumeIsNotWaitedForOnceTheKubeletHasStopped(t *testing.T) {
	withTwoNodes(t, nodeSpec{hasVolumes: true}, 1, func(t *testing.T, w *world) {
		m := w.machines[0]
		w.when(func() bool { return w.seen[volumesAwaited] }, m.stopKubelet)
		result := w.runOf(runSpec{})[0]
		expect(t, result, noderesult.Upgraded)
		if warnings := strings.Join(result.Warnings, "\n"); !w.seen[volumesAwaited] || strings.Contains(warnings, "volumes in use") {
			t.Errorf("it began to wait: %v, and warned: %q", w.seen[volumesAwaited], warnings)
		}
	})
}

func TestOnlyANodeThatIsReallyDownPassesAClosedBudget(t *testing.T) {
	for name, c := range map[string]struct {
		spoil    func(*machine)
		cordoned bool
	}{
		"it serves": {spoil: func(m *machine) { m.blip(time.Hour) }},
		"its kubelet has stopped": {cordoned: true, spoil: func(m *machine) {
			m.dead = true
			m.stopKubelet()
			m.report(false)
		}},
	} {
		withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
			m := w.machines[0]
			w.do(func() {
				w.closeBudget(time.Hour)
				c.spoil(m)
			})
			result := w.runOf(runSpec{nodes: []string{m.name}})[0]
			if cordoned := !m.cordonChanged.IsZero(); cordoned != c.cordoned {
				t.Errorf("%s, and cordoned is %v: %+v", name, cordoned, result.Problems)
			}
		})
	}
}

func TestOthersGoWhileANodeWaitsForAForeignLease(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		w.do(func() {
			w.healthCheck = true
			w.machines[0].takeHealthLease(time.Hour)
		})
		results := w.runOf(runSpec{})
		expect(t, results[0], noderesult.Refused, operator)
		expect(t, results[1], noderesult.Upgraded)
	})
}

func TestARefusalHoldsNoNodeThatIsDown(t *testing.T) {
	for _, spec := range []runSpec{{}, {canaries: 1, soak: longSoak}, {answer: "y"}} {
		withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
			w.do(func() {
				w.machines[0].passwordRefused, w.machines[1].dead = true, true
				w.machines[1].stopKubelet()
				w.machines[1].report(false)
			})
			expect(t, w.runOf(spec)[1], noderesult.Upgraded)
		})
	}
}

func TestABudgetThatClosesAfterEachNodeIsWaitedForEachTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []nodeSpec{{name: "n00", pool: "worker"}, {name: "n01", pool: "worker"}, {name: "n02", pool: "worker"}}
		w := newWorld(t.Context(), scenario{patch: true, nodes: nodes, maxUnavailable: map[string]int{"worker": 1}})
		recovery := 4 * time.Minute // a run here waits for five
		w.do(func() { w.closeBudget(recovery) })
		for _, m := range w.machines {
			w.when(func() bool { return m.installing }, func() { w.closeBudget(recovery) })
		}
		for _, result := range w.runOf(runSpec{}) {
			expect(t, result, noderesult.Upgraded)
		}
	})
}

func TestAbortRemovesAHealthLeaseThatHasNoRecordBesideIt(t *testing.T) {
	withTwoNodes(t, nodeSpec{}, 1, func(t *testing.T, w *world) {
		m := w.machines[0]
		w.do(func() {
			w.healthCheck = true
			m.takeHealthLease(time.Hour)
			m.healthLease.Spec.HolderIdentity = new(healthcheck.Holder)
		})
		w.runOf(runSpec{errand: lifecycle.ToAbort})
		if m.healthLease != nil {
			t.Error("the Lease is still there")
		}
	})
}
