package controller

import (
	"context"
	"log"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/test/lab/internal/guest/daemon"
)

func requestOpen(node *corev1.Node) bool {
	return state(node)[daemon.DesiredDrain] != state(node)[daemon.LastAppliedDrain]
}

// serveDrainRequest works in the background until the node has no open request.
func (c *Controller) serveDrainRequest(ctx context.Context, node *corev1.Node) {
	if !requestOpen(node) {
		return
	}
	if _, busy := c.draining.LoadOrStore(node.Name, true); busy {
		return
	}
	go func() {
		defer c.draining.Delete(node.Name)
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			node, err := c.Kube.CoreV1().Nodes().Get(ctx, node.Name, metav1.GetOptions{})
			if apierrors.IsNotFound(err) || (err == nil && !requestOpen(node)) {
				return
			}
			if err == nil {
				err = c.advanceRequest(ctx, node)
			}
			if err != nil {
				log.Printf("drain controller: %v", err)
			}
		}
	}()
}

func (c *Controller) advanceRequest(ctx context.Context, node *corev1.Node) error {
	request := state(node)[daemon.DesiredDrain]
	drain := strings.HasPrefix(request, daemon.Drain)
	if node.Spec.Unschedulable != drain {
		if err := c.patchNode(ctx, node.Name, object{"spec": object{"unschedulable": drain}}); err != nil {
			return err
		}
	}
	if drain {
		if empty, err := c.evict(ctx, node.Name); !empty {
			return err
		}
	}
	return c.annotate(ctx, node.Name, daemon.Annotations{daemon.LastAppliedDrain: request})
}

// evict asks once for each pod to go, and reports whether there were none.
func (c *Controller) evict(ctx context.Context, node string) (empty bool, err error) {
	pods, err := c.Kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return false, err
	}
	empty = true
	for _, pod := range pods.Items {
		owner := metav1.GetControllerOf(&pod)
		if (owner != nil && owner.Kind == "DaemonSet") || pod.Annotations[corev1.MirrorPodAnnotationKey] != "" {
			continue
		}
		empty = false
		if pod.DeletionTimestamp != nil {
			continue
		}
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		// No retries here: a refusal may carry a Retry-After of ten seconds.
		err := c.Kube.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).
			Resource("pods").Name(pod.Name).SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
		if err != nil && !apierrors.IsTooManyRequests(err) && !apierrors.IsNotFound(err) {
			return false, err
		}
	}
	return empty, nil
}
