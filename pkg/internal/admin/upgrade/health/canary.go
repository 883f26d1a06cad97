package health

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/nodestate"
)

// Canary is how a node and its DaemonSets' pods were at one moment of a soak.
type Canary struct {
	node *corev1.Node
	pods map[string]daemonSetPod
}

// LookAtCanary adds the pods to a Node.
func (c Checks) LookAtCanary(ctx context.Context, node *corev1.Node) (*Canary, error) {
	pods, err := c.daemonSetPods(ctx)
	if err != nil {
		return nil, err
	}
	return &Canary{node, pods}, nil
}

// Sickness completes a sentence about the canary, or is empty.
func (c Checks) Sickness(watched []string, before, after *Canary) string {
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
		if (restarted || pod.backingOff) && !matchesAny(c.IgnoreDaemonSets, set, path.Base(set)) {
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
