package cluster

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PodReady reports a pod's Ready condition.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

const namesTheNode = "names the node in its template"

// whyItReturns says how a pod's replacement could get onto a cordoned node, or is empty.
func whyItReturns(pod *corev1.Pod) string {
	tolerates := slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
		ofKey := t.Key == corev1.TaintNodeUnschedulable && t.Value == "" || t.Key == "" && t.Operator == corev1.TolerationOpExists
		return ofKey && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
	})
	// The scheduler's binding leaves no trace among the managed fields.
	pinned := slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:nodeName"`))
	})
	switch {
	case metav1.GetControllerOf(pod) == nil:
	case tolerates:
		return "tolerates the cordon"
	case pinned:
		return namesTheNode
	}
	return ""
}

// Returning has the pods of a drain that a cordon does not keep away. Evicting their replacements would never end.
type Returning []corev1.Pod

// Replaces reports whether a pod has come in place of one of them.
func (r Returning) Replaces(pod *corev1.Pod) bool {
	isOriginal := slices.ContainsFunc(r, func(first corev1.Pod) bool { return first.UID == pod.UID })
	return !isOriginal && slices.ContainsFunc(r, func(first corev1.Pod) bool { return controllerOf(&first) == controllerOf(pod) })
}

// Serving are the replacements among some pods whose going down would cost their budgets something.
func (r Returning) Serving(pods []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return !r.Replaces(&pod) || !PodReady(&pod) })
}

func controllerOf(pod *corev1.Pod) types.UID {
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return owner.UID
	}
	return ""
}

// Every Job's pod has this one, and loses it as soon as it has been counted.
const jobFinalizer = "batch.kubernetes.io/job-tracking"

// DrainNotes says what is unusual about the eviction of some pods.
func DrainNotes(pods []corev1.Pod, timeout time.Duration) (notes []string) {
	for i := range pods {
		pod := &pods[i]
		note := func(format string, args ...any) {
			notes = append(notes, "pod "+nameOf(pod)+" "+fmt.Sprintf(format, args...))
		}
		if finalizers := slices.DeleteFunc(slices.Clone(pod.Finalizers), func(name string) bool { return name == jobFinalizer }); len(finalizers) > 0 {
			note("goes only once its finalizer %s is removed", strings.Join(finalizers, ", "))
		}
		if hasFinished(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		if why := whyItReturns(pod); why != "" {
			note("%s; it is evicted once, and a replacement that comes back stays until the reboot", why)
		} else if metav1.GetControllerOf(pod) == nil {
			note("has no controller, so nothing will start it again")
		}
		if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil && timeout > 0 && float64(*grace) > timeout.Seconds() {
			note("may take %d seconds to stop, which is more than the %s of --drain-timeout", *grace, timeout)
		}
	}
	return notes
}

// describeLeaving says what an evicted pod is still there for.
func describeLeaving(pod *corev1.Pod) string {
	stopped := hasFinished(pod) || pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0
	switch {
	case pod.DeletionTimestamp == nil:
	case stopped && len(pod.Finalizers) > 0:
		return fmt.Sprintf("pod %s, which has stopped, to lose its finalizer %s", nameOf(pod), strings.Join(pod.Finalizers, ", "))
	case time.Since(pod.DeletionTimestamp.Time) > time.Minute:
		return fmt.Sprintf("pod %s to stop (its grace period is over, so see the kubelet's log)", nameOf(pod))
	}
	return fmt.Sprintf("pod %s to stop", nameOf(pod))
}
