package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"rhel-upgrade/pkg/internal/admin/nodestate"
)

// workloadOf is false for a pod that nothing keeps running.
func workloadOf(pod *corev1.Pod) (nodestate.Workload, bool) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure {
		return nodestate.Workload{}, false
	}
	return nodestate.Workload{APIVersion: owner.APIVersion, Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}, true
}

// Workloads lists the controllers of some pods, as available as they are now.
func (c *Client) Workloads(ctx context.Context, pods []corev1.Pod) (workloads []nodestate.Workload, err error) {
	for i := range pods {
		if w, kept := workloadOf(&pods[i]); kept && !slices.Contains(workloads, w) {
			workloads = append(workloads, w)
		}
	}
	return c.recount(ctx, workloads)
}

// recount goes by the pods, which every kind of controller has, and which are ahead of its status.
func (c *Client) recount(ctx context.Context, workloads []nodestate.Workload) ([]nodestate.Workload, error) {
	ready, listed := map[nodestate.Workload]int{}, map[string]bool{}
	workloads = slices.Clone(workloads)
	for i := range workloads {
		w := &workloads[i]
		if !listed[w.Namespace] {
			pods, err := retry(ctx, func(ctx context.Context) (*corev1.PodList, error) {
				return c.kube.CoreV1().Pods(w.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
			})
			if err != nil {
				return nil, fmt.Errorf("list the pods of %s: %w", w.Namespace, err)
			}
			for _, pod := range pods.Items {
				if owner, kept := workloadOf(&pod); kept && pod.DeletionTimestamp == nil && PodReady(&pod) {
					ready[owner]++
				}
			}
			listed[w.Namespace] = true
		}
		w.Ready = 0
		w.Ready = ready[*w]
	}
	return workloads, nil
}

// Unrecovered describes the workloads that have fewer Ready pods than they had, and than they want now.
func (c *Client) Unrecovered(ctx context.Context, before []nodestate.Workload) (short []string, _ error) {
	now, err := c.recount(ctx, before)
	for i, w := range now {
		if had := before[i].Ready; w.Ready < had && w.Ready < c.replicas(ctx, w, had) {
			short = append(short, fmt.Sprintf("%s %s/%s (%d of %d pods Ready)", w.Kind, w.Namespace, w.Name, w.Ready, had))
		}
	}
	return short, err
}

// replicas takes a right that an account may lack, so it falls back on what the workload had.
func (c *Client) replicas(ctx context.Context, w nodestate.Workload, had int) int {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(w.APIVersion, w.Kind))
	scale, err := c.dynamic.Resource(resource).Namespace(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{}, "scale")
	if builtIn := resource.Group == "" || resource.Group == "apps"; builtIn && apierrors.IsNotFound(err) { // an operator's kind may just have no scale
		return 0
	} else if err != nil {
		return had
	}
	wanted, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas") // absent if zero
	return int(wanted)
}
