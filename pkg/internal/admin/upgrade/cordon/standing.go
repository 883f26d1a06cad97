package cordon

import (
	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Kind is what the record comes to.
func (m *Marks) Kind() lifecycle.Record {
	switch {
	case m.run == nil:
		return lifecycle.NoRecord
	case m.run.Changed && m.run.InPlace:
		return lifecycle.RecordInPlace
	case m.run.Changed || hasHadItsTurn(m.node, m.run):
		return lifecycle.RecordBinding
	}
	return lifecycle.RecordStale
}

// StandingOf says how far out of service a node is already.
func StandingOf(node *corev1.Node, record *nodestate.Run, facts *agent.Facts) schedule.Standing {
	switch {
	case hasHadItsTurn(node, record), nodestate.Down(node, facts.KubeletActive):
		return schedule.Down
	case node.Spec.Unschedulable && (record == nil || !record.OwnsCordon): // ours is what raised the count
		return schedule.Cordoned
	}
	return schedule.InService
}

func hasHadItsTurn(node *corev1.Node, record *nodestate.Run) bool {
	return record != nil && !record.InPlace && record.Step != nodestate.StepCordon && node.Spec.Unschedulable
}

// HoldsItsTurn reports whether a Node has our record, and the cordon that goes with that.
func HoldsItsTurn(node *corev1.Node, record *nodestate.Run) bool {
	return record != nil && (record.InPlace || node.Spec.Unschedulable)
}

// Describe says how the node is left.
func (m *Marks) Describe() string {
	cordoned := m.node.Spec.Unschedulable
	switch {
	case m.PackagesChanged() && cordoned:
		return "out of service and cordoned; its packages may have changed, so leave it cordoned until a run finishes"
	case m.PackagesChanged() && m.run.InPlace:
		return "serving, with an install in place that has not been confirmed"
	case m.PackagesChanged():
		return "schedulable, although its packages may have changed; cordon it until a run finishes"
	case m.run != nil && cordoned:
		return "cordoned; no package has changed"
	case cordoned:
		return "cordoned, but not by rhel-upgrade"
	case !nodestate.Ready(m.node):
		return "schedulable, but not Ready"
	}
	return noderesult.InService
}
