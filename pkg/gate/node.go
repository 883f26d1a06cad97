package gate

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/release"
)

const supportedSkew = 2

// nodeCase is the judging of one node.
type nodeCase struct {
	*assessment
	node *corev1.Node
	row  Node
	// pool is nil if no single pool manages the node.
	pool *poolFacts
	// kubelet is its minor, or 0 if unknown.
	kubelet int
	// armed is the Node's note of an arming, or nil.
	armed *nodestate.Armed
}

func (a *assessment) judgeNode(node *corev1.Node, members membership) {
	owner, disputed := members.poolOf(node)
	n := &nodeCase{assessment: a, node: node}
	if owner != nil {
		n.pool = a.pools[owner.Name]
	}
	if a.only != "" && n.pool == nil && !slices.Contains(disputed, a.only) {
		return
	}
	before := len(a.report.Findings)
	unreadable := n.describe()
	if n.row.OS != Windows {
		n.judgeMembership(disputed)
		n.judgeConfig()
		n.judgeDaemon()
		n.judgeService()
		n.judgeVersions()
		n.judgeFacts(unreadable)
	}
	if n.pool != nil {
		n.countInPool(len(a.report.Findings) == before)
	}
	// These say nothing of whether the node is updated, so they come after the count.
	n.judgeLeftoverRun()
	n.judgeArming()
	n.judgePatchLevel()
	n.judgeSkewAfterUpdate()
	a.report.Nodes = append(a.report.Nodes, n.row)
}

func (n *nodeCase) find(code Code, remedy, format string, args ...any) {
	n.add(code, cmp.Or(n.row.Pool, n.only), n.node.Name, remedy, format, args...)
}

// describe fills in the node's row. Its error is an annotation of ours that cannot be read.
func (n *nodeCase) describe() error {
	node, info := n.node, &n.node.Status.NodeInfo
	n.row = Node{
		Name: node.Name, OS: OSOf(node), OSImage: info.OSImage, Kubelet: info.KubeletVersion, Runtime: info.ContainerRuntimeVersion,
		CurrentConfig: node.Annotations[nodestate.CurrentConfig], DesiredConfig: node.Annotations[nodestate.DesiredConfig],
		Cordoned: node.Spec.Unschedulable,
	}
	if n.pool != nil {
		n.row.Pool = n.pool.row.Name
	}
	n.row.ConfigState = n.configState()
	n.kubelet, _ = release.KubeMinor(info.KubeletVersion) // judgeFacts reports a 0
	if n.kubelet != 0 && n.serverKube != 0 {
		n.row.Skew = new(n.serverKube - n.kubelet)
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != "" {
			n.row.Ready = new(condition.Status == corev1.ConditionTrue)
		}
	}
	run, runErr := nodestate.ReadRun(node)
	if run != nil {
		n.row.Run = &Run{
			To: run.To.String(), Step: run.Step, Started: run.Started, Rollback: run.Rollback, InPlace: run.InPlace,
			Problem: run.Problem, By: run.By, Change: Change(run.Change),
		}
	}
	var armedErr error
	if n.armed, armedErr = nodestate.ReadArmed(node); n.stillArmed() {
		n.row.Armed = n.armed.Target().String()
	}
	staged, stagedErr := nodestate.ReadStaged(node)
	if staged != nil {
		n.row.Staged = &Staged{To: staged.To.String(), Since: staged.Since, Packages: staged.Packages, Patching: staged.Patching, Plan: staged.Plan, Change: Change(staged.Change)}
	}
	watch, watchErr := nodestate.ReadWatch(node)
	if watch != nil && watch.Soak {
		n.row.Soak = &Run{To: watch.To.String(), Step: "soak", Started: watch.Since, By: watch.By, Change: Change(watch.Change)}
	}
	return cmp.Or(runErr, armedErr, stagedErr, watchErr)
}

func (n *nodeCase) configState() ConfigState {
	state := n.node.Annotations[nodestate.State]
	switch {
	case state == nodestate.Degraded && IsDrift(n.node.Annotations[nodestate.Reason]):
		return ConfigDrifted
	case state == nodestate.Degraded, state == nodestate.Unreconcilable:
		return ConfigDegraded
	case state != "" && state != nodestate.Done:
		return ConfigUpdating
	case n.row.CurrentConfig == "", n.row.DesiredConfig == "":
		return ""
	case n.row.CurrentConfig != n.row.DesiredConfig:
		return ConfigUpdating
	case n.onOtherConfig():
		return ConfigPending
	case state == "", n.pool == nil, n.pool.row.Config == "":
		return ""
	}
	return ConfigCurrent
}

func (n *nodeCase) onOtherConfig() bool {
	if n.pool == nil || n.pool.row.Config == "" {
		return false
	}
	target := n.pool.row.Config
	return cmp.Or(n.row.CurrentConfig, target) != target || cmp.Or(n.row.DesiredConfig, target) != target
}

func (n *nodeCase) kubeletBehind() bool { return n.kubelet != 0 && n.kubelet < n.releaseKube }

// runtime is CRI-O's minor: 0 if unknown, or if the runtime is another.
func (n *nodeCase) runtime() int {
	if !strings.HasPrefix(n.row.Runtime, "cri-o://") {
		return 0
	}
	minor, _ := release.KubeMinor(n.row.Runtime)
	return minor
}

func (n *nodeCase) judgeMembership(disputed []string) {
	for _, name := range disputed {
		if pool := n.pools[name]; pool != nil {
			pool.disputed++
		}
	}
	switch {
	case len(disputed) > 0:
		n.find(NodeInSeveralPools, n.onNode("oc get node --show-labels"),
			"claimed by the pools %s, so the operator updates it for none; remove the labels of all but one", strings.Join(disputed, " and "))
	case n.pool == nil && len(n.snapshot.Pools) > 0:
		n.find(FactMissing, n.onNode("oc get node --show-labels"), "no pool in the snapshot selects it")
	}
}

func (n *nodeCase) judgeConfig() {
	state := n.node.Annotations[nodestate.State]
	reason := cmp.Or(n.node.Annotations[nodestate.Reason], "no reason is given")
	remedy := n.rolloutRemedy()
	switch n.row.ConfigState {
	case ConfigDrifted:
		remedy = n.driftRemedy()
		n.find(NodeConfigDrift, remedy, "the disk differs from the config: %s", reason)
	case ConfigDegraded:
		remedy = n.describeNode()
		n.find(NodeDegraded, remedy, "the machine-config daemon is %s: %s", state, reason)
	}
	if n.pool == nil || n.pool.row.Config == "" {
		return
	}
	target := n.pool.row.Config
	switch {
	case n.row.ConfigState == ConfigPending:
		n.find(NodeConfigBehind, remedy, "waiting to update to %s", target)
	case n.row.ConfigState == ConfigUpdating:
		n.find(NodeConfigBehind, remedy, "still updating to %s", target)
	case n.row.ConfigState == ConfigDrifted, n.row.ConfigState == ConfigDegraded, n.onOtherConfig():
		n.find(NodeConfigBehind, remedy, "not Done at %s", target)
	}
}

// judgeDaemon looks past the annotations, which stay as they are while the daemon is down.
func (n *nodeCase) judgeDaemon() {
	for _, pod := range n.daemonPods[n.node.Name] {
		if fault := nodestate.DaemonPodFault(pod, n.snapshot.ReadAt); fault != "" {
			n.find(NodeDaemonFailing, command(nodestate.DescribeDaemonPod, pod.Name), "the machine-config daemon's pod is failing: %s", fault)
		}
	}
}

func (n *nodeCase) judgeService() {
	notReady := n.row.Ready != nil && !*n.row.Ready
	// A node that is only waiting for its turn went down for a reason that an upgrade will not mend.
	oldKubeletOnNewConfig := n.upgradable() && n.kubeletBehind() && n.row.ConfigState != ConfigPending && n.pool.stale == ""
	switch {
	case notReady && n.row.Run != nil:
		n.find(NodeNotReady, n.finishRun(), "not Ready, in %s", n.row.Run.describe())
	case notReady && oldKubeletOnNewConfig && n.row.Armed != "":
		n.find(NodeNotReady, n.upgrade(), "not Ready; it was armed for %s, and its kubelet is held back if the install at boot is still running or has failed halfway; rhel-upgrade plan says which", n.row.Armed)
	case notReady && oldKubeletOnNewConfig:
		n.find(NodeNotReady, n.upgrade(), "not Ready; kubelet 1.%d may be unable to start with the config of %s", n.kubelet, n.minor)
	case notReady:
		n.find(NodeNotReady, n.describeNode(), "not Ready")
	}
	switch {
	case !n.row.Cordoned:
	case n.row.Run != nil:
		n.find(NodeCordoned, n.finishRun(), "cordoned, in %s", n.row.Run.describe())
	case nodestate.Updating(n.node) || nodestate.DrainedByMCO(n.node):
		n.find(NodeCordoned, n.rolloutRemedy(), "cordoned for a config update; the operator lifts the cordon when that is Done")
	case notReady:
		n.find(NodeCordoned, n.describeNode(), "cordoned and not Ready; leave the cordon until the node is sound")
	default:
		n.find(NodeCordoned, n.onNode("oc adm uncordon"), "cordoned, with no update under way; find out why before lifting the cordon")
	}
}

// judgeLeftoverRun is for a node that somebody has returned to service by hand.
func (n *nodeCase) judgeLeftoverRun() {
	if run := n.row.Run; run != nil && (!run.InPlace || run.Problem != "") && !n.row.Cordoned && n.row.Ready != nil && *n.row.Ready {
		n.find(RunUnfinished, n.onNode("rhel-upgrade abort --node"), "in service, but counts against maxUnavailable for rhel-upgrade, with the record of %s", n.row.Run.describe())
	}
}

func (r *Run) describe() string {
	text := "an unfinished upgrade to " + r.To
	if r.Rollback {
		text = "an unfinished rollback"
	}
	if r.Problem != "" {
		text += " that failed: " + r.Problem
	}
	return text
}

func (n *nodeCase) judgeVersions() {
	want := n.releaseKube
	if want == 0 {
		return
	}
	if n.row.Skew != nil && *n.row.Skew > supportedSkew {
		n.find(KubeletSkewUnsupported, n.versionRemedy(), "kubelet 1.%d is %d minors behind the API server; at most %d are supported", n.kubelet, *n.row.Skew, supportedSkew)
	}
	if n.kubeletBehind() {
		n.find(KubeletBehind, n.versionRemedy(), "kubelet is 1.%d; the release has 1.%d", n.kubelet, want)
	}
	if n.kubelet > want {
		n.find(KubeletAhead, n.describeNode(), "kubelet 1.%d is newer than the release's 1.%d; put back the release's kubelet and CRI-O, or replace the node", n.kubelet, want)
	}
	switch runtime := n.runtime(); {
	case runtime != 0 && runtime < want:
		n.find(RuntimeBehind, n.versionRemedy(), "CRI-O is 1.%d; the release has 1.%d", runtime, want)
	case runtime > want && n.kubelet <= want: // KubeletAhead speaks for both
		n.find(RuntimeBehind, n.describeNode(), "CRI-O 1.%d is newer than the release's 1.%d; put back the release's CRI-O, or replace the node", runtime, want)
	}
}

func (n *nodeCase) judgeFacts(unreadable error) {
	otherRuntime := n.row.Runtime != "" && !strings.HasPrefix(n.row.Runtime, "cri-o")
	if facts := absent(
		fact{"a name", n.node.Name != ""},
		fact{"an OS image", n.row.OSImage != ""},
		fact{"a kubelet version", n.kubelet != 0},
		fact{"a runtime version", otherRuntime || n.runtime() != 0},
		fact{"a Ready condition", n.row.Ready != nil},
		fact{"a currentConfig annotation", n.row.CurrentConfig != ""},
		fact{"a desiredConfig annotation", n.row.DesiredConfig != ""},
		fact{"a state annotation", n.node.Annotations[nodestate.State] != ""},
	); facts != "" {
		n.find(FactMissing, "oc get nodes -o yaml", "the node lacks %s", facts)
	}
	if unreadable != nil {
		n.find(FactMissing, n.describeNode(), "%v", unreadable)
	}
}

func (n *nodeCase) countInPool(updated bool) {
	p := n.pool
	p.row.Nodes++
	switch n.row.OS {
	case RHEL:
		p.row.RHEL++
	case CoreOS:
		p.row.CoreOS++
	}
	if updated {
		p.row.Updated++
	}
	if n.onOtherConfig() {
		p.behind++
	}
	if n.needsArming() {
		p.unarmed++
	}
}
