package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/kubectl/pkg/drain"
)

// nodePods are the pods of one node. They serve one goroutine at a time.
type nodePods struct {
	*watched[*corev1.PodList]
	// evictable keeps kubectl's verdicts, as that on a DaemonSet's pod takes a request.
	evictable map[podStage]bool
}

// podStage is all that a verdict depends on.
type podStage struct {
	uid      types.UID
	finished bool
}

func stageOf(pod *corev1.Pod) podStage { return podStage{pod.UID, hasFinished(pod)} }

func (c *Client) podsOf(node string) *nodePods {
	pods, _ := c.pods.LoadOrStore(node, &nodePods{newWatched(c.kube.CoreV1().Pods(""), "spec.nodeName="+node), map[podStage]bool{}})
	return pods.(*nodePods)
}

// Pods returns those bound to a node. They are listed once, and watched until ForgetPods.
func (c *Client) Pods(ctx context.Context, node string) ([]corev1.Pod, error) {
	pods, _, err := c.watchedPods(ctx, node)
	return pods, err
}

func (c *Client) watchedPods(ctx context.Context, node string) (pods []corev1.Pod, changed <-chan struct{}, _ error) {
	objects, changed, err := c.podsOf(node).read(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("list the node's pods: %w", err)
	}
	for _, object := range objects {
		pods = append(pods, *object.(*corev1.Pod))
	}
	return pods, changed, nil
}

// ListAgain is for where a watch's lag would matter. It has the budgets too if some pods come back to the node, as no eviction guards those.
func (c *Client) ListAgain(ctx context.Context, node string, returning Returning) error {
	if err := c.podsOf(node).list(ctx, true); err != nil {
		return fmt.Errorf("list the node's pods: %w", err)
	} else if len(returning) == 0 {
		return nil
	}
	budgets, err := c.budgetList(ctx)
	if err != nil {
		return err
	}
	return explainBudgets(budgets.list(ctx, true))
}

// ForgetPods ends the watch, so that a long queue holds no node's pods.
func (c *Client) ForgetPods(node string) {
	if pods, found := c.pods.LoadAndDelete(node); found {
		pods.(*nodePods).stop()
	}
}

// Evictable returns the pods that a drain removes, chosen as the MCO has kubectl's drain choose them.
func (c *Client) Evictable(ctx context.Context, node string) ([]corev1.Pod, error) {
	pods, err := c.Pods(ctx, node)
	if err != nil {
		return nil, err
	}
	return c.evictableAmong(ctx, node, pods)
}

func (c *Client) evictableAmong(ctx context.Context, node string, pods []corev1.Pod) ([]corev1.Pod, error) {
	verdicts := c.podsOf(node).evictable
	unjudged := slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool {
		_, judged := verdicts[stageOf(&pod)]
		return judged
	})
	chosen, err := retry(ctx, func(ctx context.Context) ([]corev1.Pod, error) {
		helper := drain.Helper{Ctx: ctx, Client: withPods{c.kube, unjudged}, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, Out: io.Discard, ErrOut: io.Discard}
		list, errs := helper.GetPodsForDeletion(node)
		if len(errs) > 0 {
			return nil, errors.Join(errs...)
		}
		return list.Pods(), nil
	})
	if err != nil {
		return nil, err
	}
	for _, pod := range unjudged {
		verdicts[stageOf(&pod)] = false
	}
	for _, pod := range chosen {
		verdicts[stageOf(&pod)] = true
	}
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !verdicts[stageOf(&pod)] }), nil
}

// withPods answers kubectl's list of pods with those that we have, and passes on its other requests.
type withPods struct {
	kubernetes.Interface
	pods []corev1.Pod
}

type coreWithPods struct {
	coreclient.CoreV1Interface
	pods []corev1.Pod
}

type listedPods struct {
	coreclient.PodInterface
	pods []corev1.Pod
}

func (w withPods) CoreV1() coreclient.CoreV1Interface {
	return coreWithPods{w.Interface.CoreV1(), w.pods}
}

func (c coreWithPods) Pods(namespace string) coreclient.PodInterface {
	return listedPods{c.CoreV1Interface.Pods(namespace), c.pods}
}

func (l listedPods) List(context.Context, metav1.ListOptions) (*corev1.PodList, error) {
	return &corev1.PodList{Items: l.pods}, nil
}
