package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/release"
	"rhel-upgrade/pkg/internal/schedule"
)

// Pool describes a pool to the schedule, with this run's maxUnavailable.
func (s *Session) Pool(sight *cluster.Sight, name string) schedule.Pool {
	return describePool(sight.Snapshot, name, sight.Members()[name], s.Options.MaxUnavailable)
}

// describePool reckons the limit as the MCO does: a percentage is rounded down, and it is at least 1.
func describePool(snapshot *gate.Snapshot, name string, members []*corev1.Node, limit *intstr.IntOrString) schedule.Pool {
	for i := range snapshot.Pools {
		if snapshot.Pools[i].Name == name {
			limit = cmp.Or(limit, snapshot.Pools[i].Spec.MaxUnavailable)
		}
	}
	count, _ := intstr.GetScaledValueFromIntOrPercent(limit, len(members), false) // 0 if unset
	pool := schedule.Pool{MaxUnavailable: max(count, 1)}
	for _, node := range members {
		if nodestate.Unavailable(node) {
			episode := node.Status.NodeInfo.BootID + " " + node.Annotations[nodestate.DesiredConfig]
			pool.Out = append(pool.Out, schedule.Member{Name: node.Name, Serving: nodestate.Sound(node), Episode: episode})
		}
	}
	return pool
}

// Unavailable lists the nodes that count against a pool's maxUnavailable.
func Unavailable(sight *cluster.Sight, pool string) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(sight.Members()[pool]), func(node *corev1.Node) bool { return !nodestate.Unavailable(node) })
}

// WorksOn reports whether a node is one of this run's, and has been begun.
func (s *Session) WorksOn(node *corev1.Node) bool {
	_, chosen := s.chosen.Load(node.Name)
	return chosen && node.Annotations[nodestate.RunAnnotation] != ""
}

// DescribeUnavailable says why each of some nodes is unavailable.
func DescribeUnavailable(sight *cluster.Sight, nodes []*corev1.Node) string {
	var parts []string
	for _, node := range nodes {
		why := "not healthy"
		switch {
		case node.Annotations[nodestate.RunAnnotation] != "":
			why = describeRun(node)
		case nodestate.Failing(node):
			why = node.Annotations[nodestate.State] + "; " + RemedyFor(sight, []*corev1.Node{node})
		case !nodestate.Ready(node):
			why = "NotReady"
		case nodestate.Updating(node):
			why = "being updated by the MCO"
		case node.Spec.Unschedulable:
			why = "cordoned"
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", node.Name, why))
	}
	return cmp.Or(strings.Join(parts, ", "), "no node")
}

// describeRun cannot tell a live run from a dead one, but a live one keeps a drained node cordoned and does not fail.
func describeRun(node *corev1.Node) string {
	if run, _ := nodestate.ReadRun(node); run != nil && (run.Problem != "" || !node.Spec.Unschedulable && !run.InPlace) {
		return "left by an unfinished run; finish that, or end it with rhel-upgrade abort --node " + node.Name
	}
	return "being upgraded"
}

// RemedyFor is the gate's remedy for the first of some nodes that is Degraded, or is empty.
func RemedyFor(sight *cluster.Sight, nodes []*corev1.Node) string {
	i := slices.IndexFunc(nodes, nodestate.Failing)
	if i < 0 {
		return ""
	}
	for _, finding := range sight.Findings() {
		if finding.Node == nodes[i].Name && (finding.Code == gate.NodeConfigDrift || finding.Code == gate.NodeDegraded) {
			return finding.Remedy
		}
	}
	return "rhel-upgrade status"
}

// WarnOfWhoIsNext is for a node that stalls its pool: with it back, the MCO takes down another that this run will not bring back.
func (n *Node) WarnOfWhoIsNext() {
	repairing, upgrading := n.Errand == lifecycle.ToRepair, n.Result.Plan != nil && n.Result.Plan.Work && !n.job.Back
	if !repairing && !upgrading || nodestate.Ready(n.node) && !nodestate.Failing(n.node) {
		return
	}
	sight := n.View.Now()
	pool, _ := sight.PoolOf(n.node)
	if pool == nil || pool.Spec.Paused {
		return
	}
	var next []string
	for _, other := range sight.Members()[pool.Name] {
		_, chosen := n.chosen.Load(other.Name)
		kubelet, _ := release.KubeMinor(other.Status.NodeInfo.KubeletVersion)
		armed, _ := nodestate.ReadArmed(other)
		waiting := other.Name != n.node.Name && other.Annotations[nodestate.DesiredConfig] != pool.Spec.Configuration.Name
		if waiting && (repairing || !chosen) && gate.OSOf(other) == gate.RHEL && kubelet < n.job.To.Kube() && (armed == nil || armed.To != n.job.To) {
			next = append(next, other.Name)
		}
	}
	if len(next) > 0 {
		n.warn(fmt.Sprintf("once this node is back, the MCO will reboot the next one into the new config, and its old kubelet may not start either. "+
			"To prevent that, first run rhel-upgrade arm --to %s --node %s; or take them all with rhel-upgrade --pool %s", n.job.To, strings.Join(next, ","), pool.Name))
	}
}
