package nodestate

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// DescribeDaemonPod, followed by a pod's name, shows why its containers ended and the last that they logged.
const DescribeDaemonPod = "oc describe pod -n openshift-machine-config-operator"

const (
	// MCD waits up to a minute for the cluster before it gives up, so a run in a crash loop can last that long.
	briefRun = 2 * time.Minute
	// outlasting is how much longer than the run that crashed a new one has to last.
	outlasting = 30 * time.Second
)

// DaemonPodFault says what keeps any container of an MCD pod from running, or is empty. The pod is Ready between
// crashes too; telling that from a recovery takes the time at which it was read, if that is known.
func DaemonPodFault(pod *corev1.Pod, readAt time.Time) string {
	for _, container := range pod.Status.ContainerStatuses {
		if fault := containerFault(container, readAt); fault != "" && pod.DeletionTimestamp == nil {
			return fault
		}
	}
	return ""
}

// DaemonFault leaves out the sidecar, which only serves metrics.
func DaemonFault(pod *corev1.Pod, readAt time.Time) string {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == "machine-config-daemon" && pod.DeletionTimestamp == nil {
			return containerFault(container, readAt)
		}
	}
	return ""
}

func containerFault(container corev1.ContainerStatus, readAt time.Time) string {
	state, last := container.State, container.LastTerminationState.Terminated
	looping := false
	switch {
	case state.Waiting != nil:
		looping = state.Waiting.Reason == "CrashLoopBackOff"
		if !looping && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, state.Waiting.Reason) {
			return fmt.Sprintf("container %s cannot start: %s", container.Name, state.Waiting.Reason)
		}
	case exited(state.Terminated):
		looping = lasted(state.Terminated) < briefRun && (state.Terminated.ExitCode != 0 || exited(last) && lasted(last) < briefRun)
	case state.Running != nil && exited(last) && last.ExitCode != 0 && !readAt.IsZero():
		looping = lasted(last) < briefRun && readAt.Sub(state.Running.StartedAt.Time) < lasted(last)+outlasting
	}
	if looping {
		return fmt.Sprintf("container %s is crash-looping", container.Name)
	}
	return ""
}

// exited is false for a container that a reboot took away.
func exited(end *corev1.ContainerStateTerminated) bool {
	return end != nil && end.Reason != "Unknown" && end.Reason != "ContainerStatusUnknown"
}

func lasted(end *corev1.ContainerStateTerminated) time.Duration {
	return end.FinishedAt.Sub(end.StartedAt.Time)
}
