package nodestate

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The Machine Config Operator's annotations. They are read here and never written.
const (
	mcoPrefix        = "machineconfiguration.openshift.io/"
	CurrentConfig    = mcoPrefix + "currentConfig"
	DesiredConfig    = mcoPrefix + "desiredConfig"
	State            = mcoPrefix + "state"
	Reason           = mcoPrefix + "reason"
	DesiredDrain     = mcoPrefix + "desiredDrain"
	LastAppliedDrain = mcoPrefix + "lastAppliedDrain"
	currentImage     = mcoPrefix + "currentImage"
	desiredImage     = mcoPrefix + "desiredImage"
)

// Values of the State annotation.
const (
	Done           = "Done"
	Working        = "Working"
	Degraded       = "Degraded"
	Unreconcilable = "Unreconcilable"
)

// Ready reports the node's Ready condition.
func Ready(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// Updating reports whether the MCO has picked the node and not finished with it.
func Updating(node *corev1.Node) bool {
	return node.Annotations[CurrentConfig] != node.Annotations[DesiredConfig] || node.Annotations[State] == Working
}

// DrainedByMCO reports whether the MCO completed a drain that it has not undone.
func DrainedByMCO(node *corev1.Node) bool {
	last := node.Annotations[LastAppliedDrain]
	return node.Spec.Unschedulable && last == node.Annotations[DesiredDrain] && last == "drain-"+node.Annotations[DesiredConfig]
}

// Failing reports whether MCD has given up for now.
func Failing(node *corev1.Node) bool {
	return node.Annotations[State] == Degraded || node.Annotations[State] == Unreconcilable
}

// The MCO counts a node as unavailable unless these are False. OutOfDisk is 4.2's.
var harmfulConditions = []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeNetworkUnavailable, "OutOfDisk"}

// Unavailable reports whether the node counts against its pool's maxUnavailable. All that the MCO counts do.
func Unavailable(node *corev1.Node) bool { return node.Spec.Unschedulable || !Sound(node) }

// Sound reports whether nothing but a cordon could make the node unavailable.
func Sound(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if slices.Contains(harmfulConditions, condition.Type) && condition.Status != corev1.ConditionFalse {
			return false
		}
	}
	has := node.Annotations
	done := has[State] == Done && has[CurrentConfig] != "" && has[CurrentConfig] == has[DesiredConfig] && has[currentImage] == has[desiredImage]
	// A node under a run of ours may be rebooting while it still looks Ready.
	return Ready(node) && done && has[RunAnnotation] == ""
}

// MCOWantsCordon reports whether the MCO has asked for a drain, after which it may reboot the node without another.
func MCOWantsCordon(node *corev1.Node) bool {
	if request, recorded := node.Annotations[DesiredDrain]; recorded {
		return strings.HasPrefix(request, "drain-")
	}
	return Updating(node) && node.Spec.Unschedulable // up to 4.10 MCD drains by itself and records nothing
}

// Down reports whether the node has stopped serving. That takes the host's word on its kubelet too,
// since a node that serves can be NotReady for a while, as when its kubelet restarts.
func Down(node *corev1.Node, kubeletActive bool) bool {
	if !Ready(node) && DrainedByMCO(node) { // a kubelet that keeps crashing is active for moments
		return true
	}
	return !kubeletActive && (node.Spec.Unschedulable || !Ready(node))
}

// OutOfService reports whether a cordon would take nothing more from the node.
func OutOfService(node *corev1.Node, kubeletActive bool) bool {
	return node.Spec.Unschedulable || Down(node, kubeletActive)
}
