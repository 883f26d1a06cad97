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
	budgets, _, err := c.watchedBudgets(ctx, pods)
	return blockersOf(pods, budgets), err
}

// budgetList has all of the cluster's, for every node of a run.
func (c *Client) budgetList(ctx context.Context) (*watched[*unstructured.UnstructuredList], error) {
	policy, err := c.policyVersion(ctx)
	if err != nil {
		return nil, err
	}
	c.budgets.CompareAndSwap(nil, newWatched(c.dynamic.Resource(policy.WithResource("poddisruptionbudgets")), ""))
	return c.budgets.Load(), nil
}

func explainBudgets(err error) error {
	if err != nil {
		return fmt.Errorf("list PodDisruptionBudgets: %w", err)
	}
	return nil
}

// watchedBudgets returns those in the namespaces of some pods.
func (c *Client) watchedBudgets(ctx context.Context, pods []corev1.Pod) (budgets []policyv1.PodDisruptionBudget, changed <-chan struct{}, _ error) {
	if len(pods) == 0 {
		return nil, nil, nil
	}
	list, err := c.budgetList(ctx)
	if err != nil {
		return nil, nil, err
	}
	objects, changed, err := list.read(ctx)
	for _, object := range objects {
		item := object.(*unstructured.Unstructured)
		if namespace := item.GetNamespace(); !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Namespace == namespace }) {
			continue
		}
		var budget policyv1.PodDisruptionBudget
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &budget); err != nil {
			return nil, nil, err
		}
		budgets = append(budgets, budget)
	}
	return budgets, changed, explainBudgets(err)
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
		budget, before := pod.Namespace+"/"+covering[0].Name, int32(0)
		if whyItReturns(pod) != "" && PodReady(pod) {
			before = together[budget]
			together[budget]++
		}
		if len(covering) == 1 && allows(&covering[0], pod, before) {
			continue
		}
		blocker := describeBlocker(covering, pod, before)
		at := slices.IndexFunc(blockers, func(b noderesult.Blocker) bool { return b.Budget == blocker.Budget && b.Reason == blocker.Reason })
		if at < 0 {
			at, blockers = len(blockers), append(blockers, blocker)
		}
		blockers[at].Pods = append(blockers[at].Pods, pod.Name)
	}
	slices.SortStableFunc(blockers, func(a, b noderesult.Blocker) int { return cmp.Compare(a.Budget, b.Budget) })
	return blockers
}

// describeBlocker never gives up on a budget that a controller owns, as that may change or remove it.
func describeBlocker(covering []policyv1.PodDisruptionBudget, pod *corev1.Pod, others int32) noderesult.Blocker {
	isOwned := func(budget policyv1.PodDisruptionBudget) bool { return ownerOf(budget) != "" }
	if fixed := slices.DeleteFunc(slices.Clone(covering), isOwned); len(fixed) > 0 {
		reason := hopeless(fixed, pod, others)
		if reason != "" || len(fixed) == len(covering) {
			return noderesult.Blocker{Budget: pod.Namespace + "/" + fixed[0].Name, Permanent: reason != "", Reason: reason}
		}
	}
	owned := slices.DeleteFunc(slices.Clone(covering), func(budget policyv1.PodDisruptionBudget) bool { return !isOwned(budget) })
	budget := owned[max(0, slices.IndexFunc(owned, allowsNone))]
	// Rook closes a budget until its data is safe, whatever we do. One that needs all its pods is how KubeVirt and
	// the database operators keep a pod until they have moved it, and they begin that at the cordon or the eviction.
	needsAllItsPods := len(covering) == 1 && !allowsNone(budget) && (keepsItsOnePod(budget) || hopeless(covering, pod, others) != "")
	return noderesult.Blocker{Budget: pod.Namespace + "/" + budget.Name, Owner: ownerOf(budget), BeforeCordon: !needsAllItsPods}
}

// rooksMonitors is a budget that Rook closes and opens like its others, and gives no owner.
const rooksMonitors = "rook-ceph-mon-pdb"

func ownerOf(budget policyv1.PodDisruptionBudget) string {
	if owner := metav1.GetControllerOf(&budget); owner != nil {
		return owner.Kind + " " + owner.Name
	} else if budget.Name == rooksMonitors {
		return "Rook"
	}
	return ""
}

// keepsItsOnePod does not go by the pods that are expected, as those include the finished one of a virtual machine's last move.
func keepsItsOnePod(budget policyv1.PodDisruptionBudget) bool {
	least := budget.Spec.MinAvailable
	return least != nil && least.String() == "1" && budget.Status.CurrentHealthy == 1
}

func allowsNone(budget policyv1.PodDisruptionBudget) bool {
	most := budget.Spec.MaxUnavailable
	return most != nil && (most.String() == "0" || most.String() == "0%")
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
