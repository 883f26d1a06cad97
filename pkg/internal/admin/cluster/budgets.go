package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rhel-upgrade/pkg/internal/common/noderesult"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The API server refuses evictions while more than this many are unconfirmed.
const mostDisruptedPods = 2000

// Blockers predicts which budgets would refuse the eviction of some pods.
func (c *Client) Blockers(ctx context.Context, pods []corev1.Pod) ([]noderesult.Blocker, error) {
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
		return nil, fmt.Errorf("list PodDisruptionBudgets: %w", err)
	}
	budgets := make([]policyv1.PodDisruptionBudget, len(list.Items))
	for i, item := range list.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &budgets[i]); err != nil {
			return nil, err
		}
	}
	return blockersOf(pods, budgets), nil
}

// blockersOf takes the API server's decisions in its order.
func blockersOf(pods []corev1.Pod, budgets []policyv1.PodDisruptionBudget) (blockers []noderesult.Blocker) {
	// Pods that come back after their eviction go down together, at the reboot.
	together := map[string]int32{}
	for i := range pods {
		pod := &pods[i]
		if pod.DeletionTimestamp != nil || hasFinished(pod) || pod.Status.Phase == corev1.PodPending {
			continue
		}
		covering := slices.DeleteFunc(slices.Clone(budgets), func(budget policyv1.PodDisruptionBudget) bool { return !covers(&budget, pod) })
		if len(covering) == 0 {
			continue
		}
		blocker, before := noderesult.Blocker{Budget: pod.Namespace + "/" + covering[0].Name}, int32(0)
		if whyItReturns(pod) != "" && PodReady(pod) {
			before = together[blocker.Budget]
			together[blocker.Budget]++
		}
		if len(covering) == 1 && allows(&covering[0], pod, before) {
			continue
		}
		blocker.Reason = hopeless(covering, pod, before)
		at := slices.IndexFunc(blockers, func(b noderesult.Blocker) bool { return b.Budget == blocker.Budget && b.Reason == blocker.Reason })
		blocker.Permanent = blocker.Reason != ""
		if at < 0 {
			at, blockers = len(blockers), append(blockers, blocker)
		}
		blockers[at].Pods = append(blockers[at].Pods, pod.Name)
	}
	slices.SortStableFunc(blockers, func(a, b noderesult.Blocker) int { return cmp.Compare(a.Budget, b.Budget) })
	return blockers
}

func covers(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if budget.Namespace != pod.Namespace {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil || selector.Empty() && budget.APIVersion == "policy/v1beta1" { // where empty means no pod, not all
		return false
	}
	return selector.Matches(labels.Set(pod.Labels))
}

// allows counts on some others being down with the pod.
func allows(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod, others int32) bool {
	status, policy := budget.Status, budget.Spec.UnhealthyPodEvictionPolicy
	if !PodReady(pod) && (policy != nil && *policy == policyv1.AlwaysAllow || status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy) {
		return true
	}
	return status.ObservedGeneration >= budget.Generation && status.DisruptionsAllowed > others && len(status.DisruptedPods) <= mostDisruptedPods
}

// hopeless says why the budgets of a pod will never let it go, or is empty.
func hopeless(budgets []policyv1.PodDisruptionBudget, pod *corev1.Pod, others int32) string {
	status, least := budgets[0].Status, budgets[0].Spec.MinAvailable
	allowed := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition)
	switch {
	case len(budgets) > 1:
		return fmt.Sprintf("since %s selects the same pods, and the API server evicts no pod that has more than one", budgets[1].Name)
	case allowed != nil && allowed.Reason == policyv1.SyncFailedReason:
		return "since its controller cannot count the pods (" + allowed.Message + ")"
	case status.ObservedGeneration < budgets[0].Generation:
	case status.ExpectedPods == 0 && controllerOf(pod) == "" && (least == nil || least.Type == intstr.String):
		return "since it cannot count pods that have no controller"
	case status.ExpectedPods > 0 && status.DesiredHealthy >= status.ExpectedPods:
		return "even with all its pods healthy"
	case others > 0 && whyItReturns(pod) == namesTheNode && status.DesiredHealthy+others >= status.ExpectedPods:
		return "of so many pods at once, and these name the node in their template"
	}
	return ""
}
