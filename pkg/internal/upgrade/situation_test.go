package upgrade

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/schedule"
	"rhel-upgrade/pkg/internal/snapshot"
)

const (
	oldConfig = "rendered-worker-ee76dd6dc6e9086e4566eb35d833a5b6"
	newConfig = "rendered-worker-a9793127f3f1c6e081ecae7184aa22d0"
	driftText = `content mismatch for file "/etc/containers/storage.conf"`
)

// idle is a node whose config is of 4.18 and whose RPMs are not.
func idle(t *testing.T) look {
	s, err := snapshot.FromPath("../../gate/testdata/cases/pool-updated-but-rpms-old.yaml")
	if err != nil {
		t.Fatal(err)
	}
	facts := &agent.Facts{MCDRunning: true, MCDValidated: true, KubeletActive: true, Config: &agent.ConfigInfo{Name: newConfig, Release: "4.18.3"}}
	worker := slices.IndexFunc(s.Nodes, func(n corev1.Node) bool { return n.Name == "rhel-0" })
	return look{snapshot: s, node: &s.Nodes[worker], facts: facts, to: 18, disruptive: true}
}

func (l *look) at(current, desired, onDisk, state string) *look {
	l.node.Annotations[nodestate.CurrentConfig], l.node.Annotations[nodestate.DesiredConfig], l.node.Annotations[nodestate.State] = current, desired, state
	l.facts.Config = &agent.ConfigInfo{Name: onDisk, Release: map[string]string{oldConfig: "4.17.9", newConfig: "4.18.3"}[onDisk]}
	if state == nodestate.Degraded {
		l.node.Annotations[nodestate.Reason], l.drift = driftText, true
	}
	return l
}

func TestSituations(t *testing.T) {
	waiting := func(l *look) { l.at(oldConfig, oldConfig, oldConfig, "Done") }
	for name, c := range map[string]struct {
		change  func(*look)
		want    situation
		refusal string
	}{
		"idle at the target":                     {change: func(*look) {}},
		"rebooted into the config, kubelet dead": {change: func(l *look) { l.at(oldConfig, newConfig, newConfig, "Working").facts.MCDRunning = false }},
		"written but not rebooted":               {change: func(l *look) { l.at(oldConfig, newConfig, newConfig, "Working") }, want: mcdBusy},
		"draining, with files half written":      {change: func(l *look) { l.at(oldConfig, newConfig, oldConfig, "Working").drift = true }, want: mcdBusy},
		"picked, but MCD is down":                {change: func(l *look) { l.at(oldConfig, newConfig, oldConfig, "Done").facts.MCDRunning = false }, want: turnToCome},
		"degraded by drift":                      {change: func(l *look) { l.at(newConfig, newConfig, newConfig, "Degraded") }, want: drifted},
		"an update stopped by drift":             {change: func(l *look) { l.at(oldConfig, newConfig, oldConfig, "Degraded") }, want: drifted},
		"still Degraded while it updates": {want: mcdBusy, change: func(l *look) {
			l.at(oldConfig, newConfig, oldConfig, "Degraded").node.Annotations[nodestate.DesiredDrain] = "drain-" + newConfig
		}},
		"an update cut short, and drift at the next start": {want: drifted, change: func(l *look) {
			l.at(oldConfig, newConfig, oldConfig, "Degraded").node.Annotations[nodestate.DesiredDrain] = "drain-" + newConfig
			l.facts.MCDValidated, l.facts.MCDValidating = false, true
		}},
		"the same, with a force file to get past it": {want: mcdBusy, change: func(l *look) {
			l.at(oldConfig, newConfig, oldConfig, "Degraded").node.Annotations[nodestate.DesiredDrain] = "drain-" + newConfig
			l.facts.MCDValidated, l.facts.MCDValidating, l.facts.ForceFile = false, true, true
		}},
		"degraded after an update, and given the next": {want: drifted, change: func(l *look) {
			l.at(oldConfig, "rendered-worker-next", newConfig, "Degraded").node.Annotations[nodestate.DesiredDrain] = "drain-" + newConfig
		}},
		"drift that the install will mend":      {change: func(l *look) { l.drift = true }},
		"drift and nothing else":                {change: func(l *look) { l.drift, l.disruptive = true, false }, want: drifted},
		"a force file":                          {change: func(l *look) { l.facts.ForceFile = true }, refusal: agent.ForceFilePath},
		"a force file that the update will use": {change: func(l *look) { waiting(l); l.facts.ForceFile = true }, want: turnToCome},
		"a force file that MCD is acting on":    {change: func(l *look) { l.at(newConfig, newConfig, newConfig, "Working").facts.ForceFile = true }, want: mcdBusy},
		"a force file and nothing to install":   {change: func(l *look) { l.facts.ForceFile, l.disruptive = true, false }},
		"its turn is to come":                   {change: waiting, want: turnToCome},
		"no currentconfig on the host":          {change: func(l *look) { waiting(l); l.facts.Config = nil }, want: turnToCome},
		"paused":                                {change: func(l *look) { waiting(l); l.snapshot.Pools[1].Spec.Paused = true }, refusal: "paused"},
		"paused after its turn":                 {change: func(l *look) { l.snapshot.Pools[1].Spec.Paused = true }},
		"the MCO is not upgraded":               {change: func(l *look) { waiting(l); l.snapshot.Pools[1].Spec.Configuration.Name = oldConfig }, refusal: "not rendered"},
		"unreconcilable":                        {change: func(l *look) { l.node.Annotations[nodestate.State] = "Unreconcilable" }, refusal: "Unreconcilable"},
		"degraded otherwise":                    {change: func(l *look) { l.node.Annotations[nodestate.State] = "Degraded" }, refusal: "Degraded"},
		"in no pool":                            {change: func(l *look) { l.node.Labels = nil }, refusal: "no single"},
		"config newer than the cluster":         {change: func(l *look) { l.to = 17 }, refusal: "newer"},
	} {
		l := idle(t)
		c.change(&l)
		got, err := l.situation()
		if got != c.want || (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestBefore47AConfigsReleaseIsToldByItsImageAndController(t *testing.T) {
	s, err := snapshot.FromPath("../../gate/testdata/cases/bz1793078-old-kubelet-cannot-start.yaml")
	if err != nil {
		t.Fatal(err)
	}
	l := look{snapshot: s, node: nodeIn(s, "rhel-0"), to: 4}
	for annotation, want := range map[string]bool{nodestate.CurrentConfig: false, nodestate.DesiredConfig: true} {
		if got := l.isOfRelease(describeConfig(s.Config(l.node.Annotations[annotation]))); got != want {
			t.Errorf("%s: %v", annotation, got)
		}
	}
}

func TestNoKubeletGetsAheadOfTheAPIServer(t *testing.T) {
	s := idle(t).snapshot
	if checkAPIServer(s, 18) != nil || checkAPIServer(s, 19) == nil {
		t.Error("1.31 should allow 4.18 and no more")
	}
	if s.Operators = nil; checkAPIServer(s, 18) == nil {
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
		l.node = nodeIn(l.snapshot, "coreos-0")
		spoil(l.node, l.facts)
		if got := l.missingProof(); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyOurOwnCordonIsLifted(t *testing.T) {
	for _, c := range []struct {
		ours         bool
		drainRequest string
		lifted       bool
	}{{true, "uncordon-a", true}, {false, "uncordon-a", false}, {true, "drain-b", false}} {
		node := idle(t).node
		node.Annotations[nodestate.DesiredDrain] = c.drainRequest
		edit := &cluster.Edit{Cordoned: true, Run: &nodestate.Run{OwnsCordon: c.ours}}
		if releaseNode(node, edit); edit.Cordoned == c.lifted || edit.Run != nil {
			t.Errorf("%+v: %+v", c, edit)
		}
	}
}

func TestOurOwnCordonEarnsNoTurn(t *testing.T) {
	l := idle(t)
	l.node.Spec.Unschedulable = true
	for record, want := range map[*nodestate.Run]schedule.Standing{
		{Step: nodestate.StepCordon}:                                  schedule.Cordoned,
		{Step: nodestate.StepCordon, OwnsCordon: true, Changed: true}: schedule.InService,
		{Step: "drain", OwnsCordon: true}:                             schedule.Down,
	} {
		if got := standingOf(l.node, record, l.facts); got != want {
			t.Errorf("%+v: %v", record, got)
		}
	}
}

func TestMaxUnavailableRoundsDownToAtLeastOne(t *testing.T) {
	s := idle(t).snapshot // three workers
	for limit, want := range map[string]int{"2": 2, "0": 1, "10%": 1, "66%": 1, "67%": 2, "100%": 3} {
		if got := describePool(s, "worker", s.Members()["worker"], new(intstr.Parse(limit))).MaxUnavailable; got != want {
			t.Errorf("%s gives %d", limit, got)
		}
	}
	if got := describePool(s, "worker", s.Members()["worker"], nil).MaxUnavailable; got != 1 {
		t.Errorf("unset gives %d", got)
	}
}

func TestAHostIsMatchedByUUIDAndMachineIDAndThenByBoot(t *testing.T) {
	s := idle(t).snapshot
	facts := &agent.Facts{SystemUUID: "AB-CD", MachineID: "m", BootID: "boot-rhel-1"}
	if name, err := nodeOfHost(s, &agent.Facts{}); err == nil {
		t.Errorf("absent facts matched %s", name)
	}
	for _, name := range []string{"rhel-0", "rhel-1"} {
		nodeIn(s, name).Status.NodeInfo = corev1.NodeSystemInfo{SystemUUID: "ab-cd", MachineID: "m", BootID: "boot-" + name}
	}
	if name, err := nodeOfHost(s, facts); name != "rhel-1" {
		t.Error(name, err)
	}
	facts.BootID = "unreported"
	if _, err := nodeOfHost(s, facts); err == nil {
		t.Error("one of two clones was chosen")
	}
}

func nodeIn(s *gate.Snapshot, name string) *corev1.Node {
	return &s.Nodes[slices.IndexFunc(s.Nodes, func(node corev1.Node) bool { return node.Name == name })]
}
