package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/nodestate"
)

func members(snapshot *gate.Snapshot, pool string) []*corev1.Node {
	var nodes []*corev1.Node
	for i := range snapshot.Nodes {
		if owner, _ := snapshot.PoolOf(&snapshot.Nodes[i]); owner != nil && owner.Name == pool {
			nodes = append(nodes, &snapshot.Nodes[i])
		}
	}
	return nodes
}

// Holders lists the nodes that use up a pool's budget, whatever their OS and whoever took them out.
func Holders(snapshot *gate.Snapshot, pool string) []*corev1.Node {
	var nodes []*corev1.Node
	for _, node := range members(snapshot, pool) {
		if nodestate.Unavailable(node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// MaxUnavailable is a limit in nodes, as the MCO reckons it: a percentage is rounded down, and it is at least 1.
func MaxUnavailable(snapshot *gate.Snapshot, pool string, limit *intstr.IntOrString) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(limit, len(members(snapshot, pool)), false) // 0 if unset
	return max(count, 1)
}

// DescribeHolders says who is unavailable and why.
func (n *Node) DescribeHolders(nodes []*corev1.Node) string {
	var parts []string
	for _, node := range nodes {
		why := "not healthy"
		switch {
		case node.Annotations[nodestate.RunAnnotation] != "":
			why = "being upgraded"
		case nodestate.Failing(node):
			why = node.Annotations[nodestate.State] + "; " + n.RemedyFor([]*corev1.Node{node})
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

// RemedyFor is the gate's remedy for the first of some nodes that is Degraded, or is empty.
func (n *Node) RemedyFor(nodes []*corev1.Node) string {
	i := slices.IndexFunc(nodes, nodestate.Failing)
	if i < 0 {
		return ""
	}
	snapshot, _ := n.View.Now()
	report, _ := gate.Assess(snapshot, "") // only a named pool can be an error
	for _, finding := range report.Findings {
		if finding.Node == nodes[i].Name && (finding.Code == gate.NodeConfigDrift || finding.Code == gate.NodeDegraded) {
			return finding.Remedy
		}
	}
	return "rhel-upgrade status"
}

// Patience is a deadline that starts anew whenever the pool moves, so that a long queue is not taken for a stall.
type Patience struct {
	holders string
	since   time.Time
}

// Spent reports whether the same nodes have been out of service for the whole limit.
func (p *Patience) Spent(holders []*corev1.Node, limit time.Duration) bool {
	names := ""
	for _, node := range holders {
		names += node.Name + " "
	}
	if names != p.holders || p.since.IsZero() {
		p.holders, p.since = names, time.Now()
	}
	return time.Since(p.since) >= limit
}
