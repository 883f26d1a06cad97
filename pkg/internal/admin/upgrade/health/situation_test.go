package health

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/snapshot"
	"rhel-upgrade/pkg/internal/common/agent"
)

const (
	oldConfig = "rendered-worker-ee76dd6dc6e9086e4566eb35d833a5b6"
	newConfig = "rendered-worker-a9793127f3f1c6e081ecae7184aa22d0"
	driftText = `content mismatch for file "/etc/containers/storage.conf"`
)

// idle is a node whose config is of 4.18 and whose RPMs are not.
func idle(t *testing.T) Look {
	s, err := snapshot.FromPath("../../../../gate/testdata/cases/pool-updated-but-rpms-old.yaml")
	if err != nil {
		t.Fatal(err)
	}
	facts := &agent.Facts{MCDRunning: true, MCDValidated: true, KubeletActive: true, Config: &agent.ConfigInfo{Name: newConfig, Release: "4.18.3"}}
	worker := slices.IndexFunc(s.Nodes, func(n corev1.Node) bool { return n.Name == "rhel-0" })
	return Look{Snapshot: s, Node: &s.Nodes[worker], Facts: facts, To: 18, Disruptive: true}
}

func (l *Look) at(current, desired, onDisk, state string) *Look {
	l.Node.Annotations[nodestate.CurrentConfig], l.Node.Annotations[nodestate.DesiredConfig], l.Node.Annotations[nodestate.State] = current, desired, state
	l.Facts.Config = &agent.ConfigInfo{Name: onDisk, Release: map[string]string{oldConfig: "4.17.9", newConfig: "4.18.3"}[onDisk]}
	if state == nodestate.Degraded {
		l.Node.Annotations[nodestate.Reason], l.Drift = driftText, true
	}
	return l
}

func TestSituations(t *testing.T) {
	waiting := func(l *Look) { l.at(oldConfig, oldConfig, oldConfig, "Done") }
	for name, c := range map[string]struct {
		change  func(*Look)
		want    Situation
		refusal string
	}{
		"idle at the target":                     {change: func(*Look) {}},
		"rebooted into the config, kubelet dead": {change: func(l *Look) { l.at(oldConfig, newConfig, newConfig, "Working").Facts.MCDRunning = false }},
		"written but not rebooted":               {change: func(l *Look) { l.at(oldConfig, newConfig, newConfig, "Working") }, want: MCDBusy},
		"draining, with files half written":      {change: func(l *Look) { l.at(oldConfig, newConfig, oldConfig, "Working").Drift = true }, want: MCDBusy},
		"picked, but MCD is down":                {change: func(l *Look) { l.at(oldConfig, newConfig, oldConfig, "Done").Facts.MCDRunning = false }, want: TurnToCome},
		"degraded by drift":                      {change: func(l *Look) { l.at(newConfig, newConfig, newConfig, "Degraded") }, want: Drifted},
		"an update stopped by drift":             {change: func(l *Look) { l.at(oldConfig, newConfig, oldConfig, "Degraded") }, want: Drifted},
		"still Degraded while it updates": {want: MCDBusy, change: func(l *Look) {
			l.at(oldConfig, newConfig, oldConfig, "Degraded").Node.Annotations[nodestate.DesiredDrain] = "drain-" + newConfig
		}},
		"an update cut short, and drift at the next start": {want: Drifted, change: func(l *Look) {
			l.at(oldConfig, newConfig, oldConfig, "Degraded").Node.Annotations[nodestate.DesiredDrain] = "drain-" + newConfig
			l.Facts.MCDValidated, l.Facts.MCDValidating = false, true
		}},
		"the same, with a force file to get past it": {want: MCDBusy, change: func(l *Look) {
			l.at(oldConfig, newConfig, oldConfig, "Degraded").Node.Annotations[nodestate.DesiredDrain] = "drain-" + newConfig
			l.Facts.MCDValidated, l.Facts.MCDValidating, l.Facts.ForceFile = false, true, true
		}},
		"degraded after an update, and given the next": {want: Drifted, change: func(l *Look) {
			l.at(oldConfig, "rendered-worker-next", newConfig, "Degraded").Node.Annotations[nodestate.DesiredDrain] = "drain-" + newConfig
		}},
		"drift that the install will mend":      {change: func(l *Look) { l.Drift = true }},
		"drift and nothing else":                {change: func(l *Look) { l.Drift, l.Disruptive = true, false }, want: Drifted},
		"a force file":                          {change: func(l *Look) { l.Facts.ForceFile = true }, refusal: agent.ForceFilePath},
		"a force file that the update will use": {change: func(l *Look) { waiting(l); l.Facts.ForceFile = true }, want: TurnToCome},
		"a force file that MCD is acting on":    {change: func(l *Look) { l.at(newConfig, newConfig, newConfig, "Working").Facts.ForceFile = true }, want: MCDBusy},
		"a force file and nothing to install":   {change: func(l *Look) { l.Facts.ForceFile, l.Disruptive = true, false }},
		"its turn is to come":                   {change: waiting, want: TurnToCome},
		"no currentconfig on the host":          {change: func(l *Look) { waiting(l); l.Facts.Config = nil }, want: TurnToCome},
		"paused":                                {change: func(l *Look) { waiting(l); l.Snapshot.Pools[1].Spec.Paused = true }, refusal: "paused"},
		"paused after its turn":                 {change: func(l *Look) { l.Snapshot.Pools[1].Spec.Paused = true }},
		"the MCO is not upgraded":               {change: func(l *Look) { waiting(l); l.Snapshot.Pools[1].Spec.Configuration.Name = oldConfig }, refusal: "not rendered"},
		"unreconcilable":                        {change: func(l *Look) { l.Node.Annotations[nodestate.State] = "Unreconcilable" }, refusal: "Unreconcilable"},
		"degraded otherwise":                    {change: func(l *Look) { l.Node.Annotations[nodestate.State] = "Degraded" }, refusal: "Degraded"},
		"in no pool":                            {change: func(l *Look) { l.Node.Labels = nil }, refusal: "no single"},
		"config newer than the cluster":         {change: func(l *Look) { l.To = 17 }, refusal: "newer"},
	} {
		l := idle(t)
		c.change(&l)
		got, err := l.Situation()
		if got != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestBefore47AConfigsReleaseIsToldByItsImageAndController(t *testing.T) {
	s, err := snapshot.FromPath("../../../../gate/testdata/cases/bz1793078-old-kubelet-cannot-start.yaml")
	if err != nil {
		t.Fatal(err)
	}
	l := Look{Snapshot: s, Node: nodeIn(s, "rhel-0"), To: 4}
	for annotation, want := range map[string]bool{nodestate.CurrentConfig: false, nodestate.DesiredConfig: true} {
		if got := l.IsOfRelease(DescribeConfig(s.Config(l.Node.Annotations[annotation]))); got != want {
			t.Errorf("%s: %v", annotation, got)
		}
	}
}

func TestNoKubeletGetsAheadOfTheAPIServer(t *testing.T) {
	s := idle(t).Snapshot
	if CheckAPIServer(s, 18) != nil || CheckAPIServer(s, 19) == nil {
		t.Error("1.31 should allow 4.18 and no more")
	}
	s.Operators = nil
	if CheckAPIServer(s, 18) == nil {
		t.Error("an unknown version passed")
	}
}

func TestEveryPartOfTheProofIsNeeded(t *testing.T) {
	for want, spoil := range map[string]func(*corev1.Node, *agent.Facts){
		"":           func(*corev1.Node, *agent.Facts) {},
		"this boot":  func(_ *corev1.Node, f *agent.Facts) { f.BootID = "newer" },
		"Ready":      func(n *corev1.Node, _ *agent.Facts) { n.Status.Conditions = nil },
		"kubelet 1.": func(n *corev1.Node, _ *agent.Facts) { n.Status.NodeInfo.KubeletVersion = "v1.30.7" },
		"CRI-O":      func(n *corev1.Node, _ *agent.Facts) { n.Status.NodeInfo.ContainerRuntimeVersion = "" },
		"to start":   func(_ *corev1.Node, f *agent.Facts) { f.MCDRunning = false },
		"validate":   func(_ *corev1.Node, f *agent.Facts) { f.MCDValidated = false },
		"Done":       func(n *corev1.Node, _ *agent.Facts) { n.Annotations[nodestate.DesiredConfig] = "next" },
	} {
		l := idle(t)
		l.Node = nodeIn(l.Snapshot, "coreos-0")
		spoil(l.Node, l.Facts)
		if got := l.MissingProof(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func nodeIn(s *gate.Snapshot, name string) *corev1.Node {
	return &s.Nodes[slices.IndexFunc(s.Nodes, func(node corev1.Node) bool { return node.Name == name })]
}
