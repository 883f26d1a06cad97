package cluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// Blocker is a disruption budget that allows no eviction of a node's pods right now.
type Blocker struct {
	Budget string   `json:"budget"`
	Pods   []string `json:"pods"`
	// Permanent says that it allows none although all its pods are healthy, so waiting will not help.
	Permanent bool `json:"permanent"`
}

// Blockers predicts which budgets would refuse the eviction of some pods.
func (c *Client) Blockers(ctx context.Context, pods []corev1.Pod) ([]Blocker, error) {
	if len(pods) == 0 {
		return nil, nil
	}
	policy, err := c.policyVersion(ctx)
	if err != nil {
		return nil, err
	}
	list, err := retry(ctx, func(ctx context.Context) (*unstructured.UnstructuredList, error) {
		return c.dynamic.Resource(policy.WithResource("poddisruptionbudgets")).List(ctx, metav1.ListOptions{})
	})
	if err != nil {
		return nil, fmt.Errorf("list disruption budgets: %w", err)
	}
	var blockers []Blocker
	for _, item := range list.Items {
		var budget policyv1.PodDisruptionBudget
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &budget); err != nil {
			return nil, err
		}
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || budget.Status.DisruptionsAllowed > 0 {
			continue
		}
		status := budget.Status
		blocker := Blocker{
			Budget:    budget.Namespace + "/" + budget.Name,
			Permanent: needsEveryPod(status) && status.ObservedGeneration == budget.Generation,
		}
		for _, pod := range pods {
			running := pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
			if running && pod.Namespace == budget.Namespace && selector.Matches(labels.Set(pod.Labels)) {
				blocker.Pods = append(blocker.Pods, pod.Name)
			}
		}
		if len(blocker.Pods) > 0 {
			blockers = append(blockers, blocker)
		}
	}
	return blockers, nil
}

func needsEveryPod(status policyv1.PodDisruptionBudgetStatus) bool {
	return status.ExpectedPods > 0 && min(status.CurrentHealthy, status.DesiredHealthy) >= status.ExpectedPods
}
