package simulation

import (
	"context"
	"fmt"
	"hash/fnv"
	"strconv"
	"sync"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/common/release"
)

const (
	mco       = "machineconfiguration.openshift.io/"
	oldConfig = "rendered-4.17.9"
	newConfig = "rendered-4.18.3"
	role      = "node-role.kubernetes.io/"
)

var patchRelease = release.Version{Minor: 18, Patch: 5}

// world is the cluster and its hosts. One lock covers all of it, and nobody sleeps while holding that.
type world struct {
	scenario
	// ctx ends with the test.
	ctx   context.Context
	mu    sync.Mutex
	began time.Time

	machines []*machine
	byName   map[string]*machine
	configs  []string
	leases   map[string]lease.Record
	version  int
	// snapshot is nil after a change.
	snapshot  *gate.Snapshot
	changedAt time.Time
	// settling says that the cluster's controllers are due to look again.
	settling bool

	clients []*client
	deeds   int
	// requests counts those that have reached the API server.
	requests int
	calm     bool
	// pdbBlocks is when evictions are allowed again.
	pdbBlocks time.Time
	// budgetOpens is when an operator opens the budget that it closed at budgetClosed.
	budgetClosed, budgetOpens time.Time
	// These are when an alert ends, the monitoring answers again, and evicted pods are Ready elsewhere.
	alertEnds, monitoringBack, workloadsBack time.Time
	// longestServed is the longest that a node has served between two installs, by the change of the first.
	longestServed map[string]time.Duration

	trace []event
	// broken is the first rule that was broken, at that length of the trace.
	broken   string
	brokenAt int
	seen     map[string]bool
}

type event struct {
	at     time.Duration
	format string
	args   []any
}

func newWorld(ctx context.Context, s scenario) *world {
	w := &world{scenario: s, ctx: ctx, began: time.Now(), configs: []string{oldConfig, newConfig}, leases: map[string]lease.Record{}, seen: map[string]bool{}}
	w.byName, w.longestServed = map[string]*machine{}, map[string]time.Duration{}
	w.do(func() {
		for _, spec := range s.nodes {
			w.byName[spec.name] = newMachine(w, spec)
			w.machines = append(w.machines, w.byName[spec.name])
		}
		w.settleSoon()
	})
	if s.pausedFor > 0 {
		w.after(s.pausedFor, w.apiChanged)
	}
	if s.update != "" {
		w.after(s.updateAt, func() { w.render(s.update) })
	}
	return w
}

// do makes one event happen, and then checks the rules.
func (w *world) do(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	if !w.large {
		w.checkPools()
	}
}

func (w *world) after(delay time.Duration, change func()) {
	time.AfterFunc(delay, func() { w.do(change) })
}

func (w *world) log(format string, args ...any) {
	w.trace = append(w.trace, event{time.Since(w.began), format, args})
}

// jitter depends on who asks and when, not on the order in which goroutines happen to run.
func (w *world) jitter(who string, limit time.Duration) time.Duration {
	hash := fnv.New64a()
	hash.Write(strconv.AppendUint([]byte(who), w.seed^uint64(time.Since(w.began)), 36))
	return time.Duration(1 + (hash.Sum64()>>8)%uint64(limit))
}

func sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
	return context.Cause(ctx)
}

func (w *world) machine(name string) *machine { return w.byName[name] }

func (w *world) paused() bool { return time.Since(w.began) < w.pausedFor }

func (w *world) target() string { return w.configs[len(w.configs)-1] }

func (w *world) release() string {
	if w.update != "" && time.Since(w.began) >= w.updateAt {
		return patchRelease.String()
	}
	return releaseOf(newConfig)
}

func releaseOf(config string) string { return config[len("rendered-"):len(newConfig)] }

func (w *world) nextVersion() string {
	w.version++
	return strconv.Itoa(w.version)
}

func (w *world) apiChanged() {
	w.snapshot, w.changedAt = nil, time.Now()
	w.settleSoon()
	for _, c := range w.clients {
		c.showSoon()
	}
}

func (w *world) read() *gate.Snapshot {
	if w.snapshot != nil {
		return w.snapshot
	}
	s := &gate.Snapshot{ClusterVersion: &configv1.ClusterVersion{}, Operators: make([]configv1.ClusterOperator, 1)}
	s.ClusterVersion.Status.Desired.Version = w.release()
	s.Operators[0].Name, s.Operators[0].Status.Versions = "kube-apiserver", []configv1.OperandVersion{{Name: "kube-apiserver", Version: "1.31.4"}}
	for _, name := range []string{"infra", "worker"} {
		pool := mcfgv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: name}}
		pool.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{role + name: ""}}
		pool.Spec.MaxUnavailable, pool.Spec.Configuration.Name = new(intstr.FromInt(w.maxUnavailable[name])), w.target()
		pool.Spec.Paused = w.paused()
		s.Pools = append(s.Pools, pool)
	}
	for _, name := range w.configs {
		s.Configs = append(s.Configs, mcfgv1.MachineConfig{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{mco + "release-image-version": releaseOf(name)}}})
	}
	s.Nodes = make([]corev1.Node, 0, len(w.machines))
	for _, m := range w.machines {
		if !m.deleted {
			s.Nodes = append(s.Nodes, *m.node)
		}
	}
	w.snapshot = s
	return s
}

// story is the end of the trace, up to the broken rule.
func (w *world) story(lines int) (text string) {
	for _, e := range w.trace[max(0, w.brokenAt-lines):w.brokenAt] {
		text += fmt.Sprintf("%9.3f  %s\n", e.at.Seconds(), fmt.Sprintf(e.format, e.args...))
	}
	return text
}
