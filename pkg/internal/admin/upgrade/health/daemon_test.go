package health

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAFailingDaemonRefusesEveryNodeThatMayBeServing(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*Look)
		refused bool
	}{
		"Ready":                         {refused: true, change: func(*Look) {}},
		"NotReady, with a live kubelet": {refused: true, change: func(l *Look) { l.Node.Status.Conditions = nil }},
		"NotReady, with none":           {change: func(l *Look) { l.Node.Status.Conditions, l.Facts.KubeletActive = nil, false }},
		"cordoned":                      {change: func(l *Look) { l.Node.Spec.Unschedulable = true }},
	} {
		l := idle(t)
		backingOff := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		l.Snapshot.DaemonPods = []corev1.Pod{{
			Spec:   corev1.PodSpec{NodeName: l.Node.Name},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "machine-config-daemon", State: backingOff}}},
		}}
		c.change(&l)
		if err := l.CheckDaemon(); (err != nil) != c.refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}
