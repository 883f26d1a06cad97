package nodestate

import corev1 "k8s.io/api/core/v1"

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
	return node.Spec.Unschedulable || !Ready(node) || Updating(node)
}
