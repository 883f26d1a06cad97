package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
)

const soakLookInterval = 3 * time.Second

// canary is one look at one.
type canary struct {
	node *corev1.Node
	pods map[string]daemonSetPod
}

func (n *Node) lookAtCanary(ctx context.Context) (*canary, error) {
	pods, err := n.daemonSetPods(ctx)
	if err != nil {
		return nil, err
	}
	return &canary{n.node, pods}, nil
}

// soak watches a canary until the schedule says that this has been long enough.
func (n *Node) soak(ctx context.Context) error {
	n.host.Rest()
	n.doing(fmt.Sprintf("watching this canary until all have been well for %s", n.Options.Soak))
	watched := n.watch.DaemonSets
	for {
		permit, _ := n.allowed.current() // before the look, so that the last look comes after the end
		if err := n.readNode(ctx); err != nil {
			return err
		}
		now, err := n.lookAtCanary(ctx)
		if err != nil {
			return err
		}
		n.known.beforeSoak = cmp.Or(n.known.beforeSoak, now)
		if sickness := n.sickness(watched, n.known.beforeSoak, now); sickness != "" {
			return problem.New("in its soak the canary %s", sickness).Then("see the evidence, remove the cause, then run this again%s", n.wayBackAdvice())
		} else if permit.Soaked {
			n.Result.Soaked = true
			return n.editWatch(func(watch *nodestate.Watch) { watch.Soak, watch.DaemonSets = false, nil })
		}
		if err := n.awaitChange(ctx, soakLookInterval); err != nil {
			return err
		}
	}
}

// sickness completes a sentence about the canary, or is empty.
func (n *Node) sickness(watched []string, before, after *canary) string {
	switch first, now := before.node, after.node; {
	case now.Status.NodeInfo.BootID != first.Status.NodeInfo.BootID:
		return "has rebooted"
	case !nodestate.Ready(now) || !readySince(now).Equal(readySince(first)):
		return "went NotReady"
	case nodestate.Failing(now):
		return "became " + now.Annotations[nodestate.State] + ": " + now.Annotations[nodestate.Reason]
	}
	for _, set := range watched {
		pod, earlier := after.pods[set], before.pods[set]
		restarted := pod.restarts > 0 && (pod.name != earlier.name || pod.restarts > earlier.restarts)
		if (restarted || pod.backingOff) && !matchesAny(n.Options.IgnoreDaemonSets, set, path.Base(set)) {
			return fmt.Sprintf("had a crash in pod %s of DaemonSet %s (--ignore-daemonset does without it)", pod.name, set)
		}
	}
	return ""
}

// readySince shows a spell of NotReady that came and went between two looks.
func readySince(node *corev1.Node) (since time.Time) {
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); i >= 0 {
		return node.Status.Conditions[i].LastTransitionTime.Time
	}
	return since
}

func (n *Node) wayBackAdvice() string {
	if way := n.Result.Plan.Rollback; way != nil && !way.Possible {
		return "; no rollback is possible: " + way.Reason
	}
	return "; or go back with " + n.rollbackCommand()
}
