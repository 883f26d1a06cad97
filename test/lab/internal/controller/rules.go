package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/test/lab/internal/guest/daemon"
)

// OSLabel tells RHEL nodes ("rhel") from CoreOS ones ("rhcos").
const OSLabel = "node.openshift.io/os_id"

// primaryPool names the pool that a node counts in, or "" if there is none or it is in dispute.
func primaryPool(node *corev1.Node, pools []*mcfgv1.MachineConfigPool) string {
	var matched, custom []string
	for _, pool := range pools {
		selector, err := metav1.LabelSelectorAsSelector(pool.Spec.NodeSelector)
		if err != nil || selector.Empty() || !selector.Matches(labels.Set(node.Labels)) {
			continue
		}
		matched = append(matched, pool.Name)
		if pool.Name != "master" && pool.Name != "worker" {
			custom = append(custom, pool.Name)
		}
	}
	switch {
	case len(matched) == 0 || len(custom) > 1 || node.Labels[corev1.LabelOSStable] == "windows":
		return ""
	case slices.Contains(matched, "master"):
		return "master"
	case len(custom) == 1:
		return custom[0]
	}
	return "worker"
}

func state(node *corev1.Node) daemon.Annotations { return node.Annotations }

// Healthy reports whether a node is schedulable and none of its conditions speaks against it.
func Healthy(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		switch condition.Type {
		case corev1.NodeReady:
			if condition.Status != corev1.ConditionTrue {
				return false
			}
		case corev1.NodeDiskPressure, corev1.NodeNetworkUnavailable:
			if condition.Status != corev1.ConditionFalse {
				return false
			}
		}
	}
	return !node.Spec.Unschedulable
}

func unavailable(node *corev1.Node) bool {
	s := state(node)
	stoppedBeforeStarting := s.Failing() && s[daemon.CurrentConfig] != s[daemon.DesiredConfig]
	return !Healthy(node) || (!s.Settled() && !stoppedBeforeStarting)
}

func maxUnavailable(pool *mcfgv1.MachineConfigPool, nodes int) int {
	limit, _ := intstr.GetScaledValueFromIntOrPercent(pool.Spec.MaxUnavailable, nodes, false)
	return max(limit, 1)
}

// pick chooses the nodes that may now be given the pool's target: RHEL ones first, then by name.
func pick(pool *mcfgv1.MachineConfigPool, nodes []*corev1.Node) []*corev1.Node {
	if pool.Spec.Paused || pool.Spec.Configuration.Name == "" {
		return nil
	}
	capacity := maxUnavailable(pool, len(nodes))
	var waiting []*corev1.Node
	for _, node := range nodes {
		targeted := state(node)[daemon.DesiredConfig] == pool.Spec.Configuration.Name
		switch {
		case unavailable(node), targeted && state(node).Failing():
			capacity--
		case !targeted:
			waiting = append(waiting, node)
		}
	}
	slices.SortFunc(waiting, func(a, b *corev1.Node) int {
		return cmp.Or(cmp.Compare(b.Labels[OSLabel], a.Labels[OSLabel]), cmp.Compare(a.Name, b.Name))
	})
	return waiting[:min(max(capacity, 0), len(waiting))]
}

// poolStatus computes a pool's status from its nodes.
func poolStatus(pool *mcfgv1.MachineConfigPool, nodes []*corev1.Node) mcfgv1.MachineConfigPoolStatus {
	target := pool.Spec.Configuration.Name
	status := mcfgv1.MachineConfigPoolStatus{
		ObservedGeneration: pool.Generation, Configuration: pool.Status.Configuration, MachineCount: int32(len(nodes)),
	}
	var reasons []string
	for _, node := range nodes {
		if s := state(node); s.Settled() && s[daemon.CurrentConfig] == target {
			status.UpdatedMachineCount++
			if Healthy(node) {
				status.ReadyMachineCount++
			}
		}
		if unavailable(node) {
			status.UnavailableMachineCount++
		}
		if state(node).Failing() {
			status.DegradedMachineCount++
			reasons = append(reasons, fmt.Sprintf("Node %s is reporting: %q", node.Name, state(node)[daemon.Reason]))
		}
	}
	updated := status.ReadyMachineCount == status.MachineCount
	if updated {
		status.Configuration = pool.Spec.Configuration
	}
	slices.Sort(reasons)
	set := func(kind mcfgv1.MachineConfigPoolConditionType, holds bool, message string) {
		condition := mcfgv1.MachineConfigPoolCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
		if holds {
			condition.Status, condition.Message = corev1.ConditionTrue, message
		}
		for _, old := range pool.Status.Conditions {
			if old.Type == kind && old.Status == condition.Status {
				condition.LastTransitionTime = old.LastTransitionTime
			}
		}
		status.Conditions = append(status.Conditions, condition)
	}
	set(mcfgv1.MachineConfigPoolUpdated, updated, "All nodes are updated with "+target)
	set(mcfgv1.MachineConfigPoolUpdating, !updated && !pool.Spec.Paused, "All nodes are updating to "+target)
	set(mcfgv1.MachineConfigPoolNodeDegraded, len(reasons) > 0, strings.Join(reasons, ", "))
	set(mcfgv1.MachineConfigPoolRenderDegraded, false, "")
	set(mcfgv1.MachineConfigPoolDegraded, len(reasons) > 0, "")
	return status
}
