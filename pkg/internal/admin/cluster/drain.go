package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubectl/pkg/drain"

	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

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

// drainLookInterval covers a watch that cannot be opened, and a refusal that is not a budget's.
const drainLookInterval = 5 * time.Second

// Drain evicts a node's pods and waits until they are gone, but for the replacements of those that it adds to returning.
// A round begins whenever a pod changes, or a budget after a refusal. Only a fresh list can end it.
func (c *Client) Drain(ctx context.Context, node string, returning *Returning, check DrainCheck, progress func(string)) error {
	last := drainRound{waitingFor: []string{"the API server"}}
	var err error
	for over := false; err == nil && !over; {
		var round drainRound
		round, err = c.drainOnce(ctx, node, returning)
		if err == nil && round.waitingFor == nil {
			if err = c.ListAgain(ctx, node, *returning); err == nil {
				round, err = c.drainOnce(ctx, node, returning)
			}
		}
		if err != nil || round.waitingFor == nil {
			break
		}
		last = round
		progress("waiting for " + round.describe())
		if err = c.awaitNews(ctx, round); err == nil {
			over, err = check(!round.refused)
		}
	}
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return problem.New("the drain ran out of time, waiting for %s", last.describe()).Then("%s", last.remedy())
	}
	return err
}

type drainRound struct {
	waitingFor []string
	refused    bool
	// blockers are the budgets that the refusals are put down to.
	blockers []noderesult.Blocker
	// pods and budgets are as it found them.
	pods                        []corev1.Pod
	budgets                     []policyv1.PodDisruptionBudget
	podsChanged, budgetsChanged <-chan struct{}
}

func (r drainRound) describe() string {
	const named = 3
	text := strings.Join(slices.Sorted(slices.Values(r.waitingFor))[:min(named, len(r.waitingFor))], "; ")
	if more := len(r.waitingFor) - named; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}

func (r drainRound) remedy() string {
	if i := slices.IndexFunc(r.blockers, func(b noderesult.Blocker) bool { return b.Owner != "" }); i >= 0 {
		return r.blockers[i].AskItsOwner() + ", or allow more time with --drain-timeout"
	} else if strings.Contains(r.describe(), "finalizer") {
		return "see why the controller that owns the finalizer has not removed it"
	}
	return "make those pods free to move, or allow more time with --drain-timeout"
}

func (c *Client) awaitNews(ctx context.Context, r drainRound) error {
	if !r.refused {
		r.budgetsChanged = nil
	}
	_ = awaitChange(ctx, Pace(len(r.waitingFor))) // pods that go together share a round
	for nextLook := time.After(drainLookInterval); ; {
		select {
		case <-ctx.Done():
		case <-r.podsChanged:
		case <-nextLook:
		case <-r.budgetsChanged: // any of the cluster's
			budgets, changed, err := c.watchedBudgets(ctx, r.pods)
			if err == nil && reflect.DeepEqual(budgets, r.budgets) {
				r.budgetsChanged = changed
				continue
			}
		}
		return context.Cause(ctx)
	}
}

func (c *Client) drainOnce(ctx context.Context, node string, returning *Returning) (round drainRound, err error) {
	// Both are read before the evictions, so that no change in between is missed.
	pods, podsChanged, podsErr := c.watchedPods(ctx, node)
	budgets, budgetsChanged, budgetsErr := c.watchedBudgets(ctx, pods)
	if err := cmp.Or(podsErr, budgetsErr); err != nil {
		return round, err
	}
	round.pods, round.podsChanged = slices.Clone(pods), podsChanged
	round.budgets, round.budgetsChanged = budgets, budgetsChanged
	if pods, err = c.evictableAmong(ctx, node, pods); err != nil {
		return round, err
	}
	for _, blocker := range blockersOf(returning.Serving(pods), budgets) {
		round.refused = true
		round.waitingFor = append(round.waitingFor, fmt.Sprintf("PodDisruptionBudget %s to spare %s, which came back to the node", blocker.Budget, strings.Join(blocker.Pods, ", ")))
	}
	round.blockers = blockersOf(pods, budgets)
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return returning.Replaces(&pod) })
	for _, pod := range pods {
		if whyItReturns(&pod) != "" && !slices.ContainsFunc(*returning, func(known corev1.Pod) bool { return known.UID == pod.UID }) {
			*returning = append(*returning, pod)
		}
	}
	err = c.evictAll(ctx, pods, &round)
	return round, err
}

func (c *Client) evictAll(ctx context.Context, pods []corev1.Pod, round *drainRound) error {
	policy, err := c.policyVersion(ctx)
	if err != nil {
		return err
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
				round.refused = true
				round.waitingFor = append(round.waitingFor, fmt.Sprintf("pod %s/%s (%s)", pod.Namespace, pod.Name, refusal))
			} else {
				round.waitingFor = append(round.waitingFor, describeLeaving(&pod))
			}
			return err
		})
	}
	return evictions.Wait()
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
