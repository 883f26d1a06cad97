// Package pools counts the nodes of a machine config pool that are out of service, and says why they are.
package pools

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/schedule"
)

// Describe reckons the limit as the MCO does: a percentage is rounded down, and it is at least 1.
func Describe(snapshot *gate.Snapshot, name string, members []*corev1.Node, limit *intstr.IntOrString) schedule.Pool {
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
