package nodestate

import (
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

	// On MachineConfigs.
	ReleaseVersion    = mcoPrefix + "release-image-version"
	ControllerVersion = mcoPrefix + "generated-by-controller-version"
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

// Unavailable reports whether the node uses up a place in its pool's maxUnavailable.
func Unavailable(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		harmful := condition.Type == corev1.NodeDiskPressure || condition.Type == corev1.NodeNetworkUnavailable
		if harmful && condition.Status != corev1.ConditionFalse {
			return true
		}
	}
	// A node under a run of ours may be rebooting while it still looks Ready.
	return Down(node) || Updating(node) || node.Annotations[RunAnnotation] != ""
}

// MCOWantsCordon reports whether the MCO has asked for a drain, after which it may reboot the node without another.
func MCOWantsCordon(node *corev1.Node) bool {
	if request, recorded := node.Annotations[DesiredDrain]; recorded {
		return strings.HasPrefix(request, "drain-")
	}
	return Updating(node) && node.Spec.Unschedulable // up to 4.10 MCD drains by itself and records nothing
}

// Down reports whether the node is out of service already, so that working on it costs the pool nothing more.
func Down(node *corev1.Node) bool { return node.Spec.Unschedulable || !Ready(node) }
