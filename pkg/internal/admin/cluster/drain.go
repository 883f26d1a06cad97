package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/kubectl/pkg/drain"

	"rhel-upgrade/pkg/internal/common/problem"
)

// Pods lists the pods bound to a node.
func (c *Client) Pods(ctx context.Context, node string) (*corev1.PodList, error) {
	return retry(ctx, func(ctx context.Context) (*corev1.PodList, error) {
		return c.kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	})
}

// Evictable lists the pods that a drain removes, chosen as the MCO has kubectl's drain choose them.
func (c *Client) Evictable(ctx context.Context, node string) ([]corev1.Pod, error) {
	return retry(ctx, func(ctx context.Context) ([]corev1.Pod, error) {
		helper := drain.Helper{Ctx: ctx, Client: c.kube, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, Out: io.Discard, ErrOut: io.Discard}
		list, errs := helper.GetPodsForDeletion(node)
		if len(errs) > 0 {
			return nil, errors.Join(errs...)
		}
		return list.Pods(), nil
	})
}

// policyVersion is policy/v1beta1 on clusters older than Kubernetes 1.22.
func (c *Client) policyVersion(ctx context.Context) (schema.GroupVersion, error) {
	if known := c.policy.Load(); known != nil {
		return *known, nil
	}
	version, err := retry(ctx, func(context.Context) (schema.GroupVersion, error) { return drain.CheckEvictionSupport(c.kube) })
	if err == nil && version.Empty() {
		err = errors.New("the API server offers no evictions")
	} else if err == nil {
		c.policy.Store(&version)
	}
	return version, err
}

// DrainCheck is asked before each further round of evictions whether the drain is over although pods are left.
type DrainCheck func(allEvicted bool) (over bool, err error)

// Drain evicts a node's pods and waits until they are gone, but for the replacements of those that it adds to returning.
// It lists them afresh each round, and a round begins whenever a pod or a budget that refused changes.
func (c *Client) Drain(ctx context.Context, node string, returning *Returning, check DrainCheck, progress func(string)) error {
	policy, err := c.policyVersion(ctx)
	if err != nil {
		return err
	}
	waitingFor := "the API server"
	for over := false; err == nil && !over; {
		var round drainRound
		if round, err = c.drainOnce(ctx, node, policy, returning); err != nil {
			break
		} else if len(round.waitingFor) == 0 {
			return nil
		}
		slices.Sort(round.waitingFor)
		waitingFor = strings.Join(round.waitingFor[:min(3, len(round.waitingFor))], "; ")
		if more := len(round.waitingFor) - 3; more > 0 {
			waitingFor += fmt.Sprintf("; and %d more", more)
		}
		progress("waiting for " + waitingFor)
		if err = awaitChange(ctx, 5*time.Second, round.watchers...); err == nil {
			over, err = check(!round.refused)
		}
	}
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		next := "make those pods free to move, or allow more time with --drain-timeout"
		if strings.Contains(waitingFor, "finalizer") {
			next = "see why the controller that owns the finalizer has not removed it"
		}
		return problem.New("the drain ran out of time, waiting for %s", waitingFor).Then("%s", next)
	}
	return err
}

type drainRound struct {
	waitingFor []string
	refused    bool
	watchers   []watcher
}

func (c *Client) drainOnce(ctx context.Context, node string, policy schema.GroupVersion, returning *Returning) (round drainRound, err error) {
	// The version is taken before the evictions, so that no change in between is missed.
	all, err := c.Pods(ctx, node)
	if err != nil {
		return round, err
	}
	round.watchers = []watcher{func(ctx context.Context) (watch.Interface, error) {
		return c.kube.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node, ResourceVersion: all.ResourceVersion})
	}}
	pods, err := c.Evictable(ctx, node)
	if err != nil {
		return round, err
	}
	refusing := map[string]bool{}
	blockers, err := c.Blockers(ctx, returning.Serving(pods))
	if err != nil {
		return round, err
	}
	for _, blocker := range blockers {
		namespace, _, _ := strings.Cut(blocker.Budget, "/")
		refusing[namespace], round.refused = true, true
		round.waitingFor = append(round.waitingFor, fmt.Sprintf("PodDisruptionBudget %s to spare %s, which came back to the node", blocker.Budget, strings.Join(blocker.Pods, ", ")))
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return returning.Replaces(&pod) })
	for _, pod := range pods {
		if whyItReturns(&pod) != "" && !slices.ContainsFunc(*returning, func(known corev1.Pod) bool { return known.UID == pod.UID }) {
			*returning = append(*returning, pod)
		}
	}
	var mu sync.Mutex
	var evictions errgroup.Group
	evictions.SetLimit(16)
	for _, pod := range pods {
		evictions.Go(func() error {
			refusal, err := c.evict(ctx, policy, pod)
			mu.Lock()
			defer mu.Unlock()
			if refusal != "" {
				refusing[pod.Namespace], round.refused = true, true
				round.waitingFor = append(round.waitingFor, fmt.Sprintf("pod %s/%s (%s)", pod.Namespace, pod.Name, refusal))
			} else {
				round.waitingFor = append(round.waitingFor, describeLeaving(&pod))
			}
			return err
		})
	}
	err = evictions.Wait()
	for namespace := range refusing {
		round.watchers = append(round.watchers, func(ctx context.Context) (watch.Interface, error) {
			// Pods and budgets are in one etcd, so a version of the one is a moment in the history of the other.
			return c.dynamic.Resource(policy.WithResource("poddisruptionbudgets")).Namespace(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: all.ResourceVersion})
		})
	}
	return round, err
}

// evict returns the reason if the pod may not go yet.
func (c *Client) evict(ctx context.Context, policy schema.GroupVersion, pod corev1.Pod) (refusal string, err error) {
	if pod.DeletionTimestamp != nil {
		return "", nil
	}
	// The UID keeps this from hitting a pod of the same name that has come up on another node.
	eviction := fmt.Appendf(nil, `{"apiVersion":%q,"kind":"Eviction","metadata":{"name":%q,"namespace":%q},"deleteOptions":{"preconditions":{"uid":%q}}}`,
		policy.String(), pod.Name, pod.Namespace, pod.UID)
	err = c.kube.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(eviction).MaxRetries(0).Timeout(requestTimeout).Do(ctx).Error()
	if cause, ok := apierrors.StatusCause(err, "DisruptionBudget"); ok {
		return cause.Message, nil
	}
	// A budget that is overdrawn, or swamped with evictions, answers Forbidden.
	status, _ := errors.AsType[*apierrors.StatusError](err)
	ofBudget := status != nil && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "poddisruptionbudget"
	switch {
	case err == nil || apierrors.IsNotFound(err):
		return "", nil
	case transient(err) || ofBudget || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return err.Error(), nil
	}
	return "", problem.New("cannot evict pod %s: %v", nameOf(&pod), err).Then("check this account's right to evict, and any admission webhook that is named")
}
