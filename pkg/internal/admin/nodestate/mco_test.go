package nodestate

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestEveryNodeThatTheMCOCountsIsUnavailable(t *testing.T) {
	annotated := func(key, value string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Annotations[key] = value }
	}
	reporting := func(kind corev1.NodeConditionType, status corev1.ConditionStatus) func(*corev1.Node) {
		return func(n *corev1.Node) {
			n.Status.Conditions = append([]corev1.NodeCondition{{Type: kind, Status: status}}, n.Status.Conditions...)
		}
	}
	for name, spoil := range map[string]func(*corev1.Node){
		"":         reporting(corev1.NodeMemoryPressure, corev1.ConditionTrue),
		"Degraded": annotated(State, Degraded), "Unreconcilable": annotated(State, Unreconcilable), "Working": annotated(State, Working),
		"no state": annotated(State, ""), "picked": annotated(DesiredConfig, "b"), "new": func(n *corev1.Node) { n.Annotations = nil },
		"a new image": annotated(desiredImage, "i"), "leaving its image": annotated(currentImage, "i"),
		"cordoned": func(n *corev1.Node) { n.Spec.Unschedulable = true }, "not Ready": reporting(corev1.NodeReady, corev1.ConditionUnknown),
		"disk": reporting(corev1.NodeDiskPressure, corev1.ConditionTrue), "network": reporting(corev1.NodeNetworkUnavailable, corev1.ConditionUnknown),
		"4.2's disk": reporting("OutOfDisk", corev1.ConditionTrue),
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
		node.Annotations = map[string]string{CurrentConfig: "a", DesiredConfig: "a", State: Done}
		spoil(node)
		if Unavailable(node) != (name != "") {
			t.Errorf("%q: unavailable is %v", name, Unavailable(node))
		}
	}
}

func TestACrashLoopShowsInEveryPartOfItsCycle(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ended := func(reason string, code int32, after time.Duration) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			Reason: reason, ExitCode: code, StartedAt: metav1.NewTime(now.Add(-time.Hour - after)), FinishedAt: metav1.NewTime(now.Add(-time.Hour)),
		}}
	}
	running := func(since time.Duration) corev1.ContainerState {
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(now.Add(-since))}}
	}
	waiting := func(reason string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	}
	crash, clean, reboot := ended("Error", 255, time.Minute), ended("Completed", 0, time.Second), ended("Unknown", 255, time.Minute)
	for name, c := range map[string]struct {
		state, last corev1.ContainerState
		want        string
	}{
		"backing off":                      {waiting("CrashLoopBackOff"), crash, "crash-looping"},
		"just crashed":                     {crash, reboot, "crash-looping"},
		"exits cleanly again and again":    {clean, clean, "crash-looping"},
		"running, as it did last time":     {running(59 * time.Second), crash, "crash-looping"},
		"no image":                         {waiting("ImagePullBackOff"), reboot, "cannot start: ImagePullBackOff"},
		"has outlasted the crash":          {running(2 * time.Minute), crash, ""},
		"one crash after days":             {running(time.Second), ended("OOMKilled", 137, 72*time.Hour), ""},
		"has just exited, after days":      {ended("Error", 255, 72*time.Hour), reboot, ""},
		"after a reboot":                   {running(time.Second), reboot, ""},
		"gone with a reboot":               {reboot, crash, ""},
		"after an upgrade that stopped it": {running(time.Second), clean, ""},
		"being created":                    {waiting("ContainerCreating"), corev1.ContainerState{}, ""},
	} {
		pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "kube-rbac-proxy", State: c.state, LastTerminationState: c.last}}}}
		if got := DaemonPodFault(pod, now); !strings.HasSuffix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %q", name, got)
		}
		if got := DaemonFault(pod, now); got != "" {
			t.Errorf("%s: the daemon is blamed for its sidecar: %q", name, got)
		}
		pod.Status.ContainerStatuses[0].Name = "machine-config-daemon"
		if DaemonFault(pod, now) != DaemonPodFault(pod, now) {
			t.Errorf("%s: the daemon's own container is not judged", name)
		}
	}
}
