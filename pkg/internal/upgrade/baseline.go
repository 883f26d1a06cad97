package upgrade

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
)

// daemonSetPod is as much of a DaemonSet's pod on the node as a baseline needs.
type daemonSetPod struct {
	name, container   string
	ready, backingOff bool
	restarts          int32
}

// daemonSetPods goes by the DaemonSet, whose pod may be replaced while the node is out.
func (n *Node) daemonSetPods(ctx context.Context) (map[string]daemonSetPod, error) {
	list, err := n.Cluster.Pods(ctx, n.Result.Node)
	if err != nil {
		return nil, fmt.Errorf("list the node's pods: %w", err)
	}
	pods := map[string]daemonSetPod{}
	for i := range list.Items {
		pod := &list.Items[i]
		owner := metav1.GetControllerOf(pod)
		if owner == nil || owner.Kind != "DaemonSet" {
			continue
		}
		seen := daemonSetPod{name: pod.Name, ready: pod.DeletionTimestamp == nil && cluster.PodReady(pod)}
		if containers := pod.Status.ContainerStatuses; len(containers) > 0 {
			seen.container = fmt.Sprintf("%.12s", path.Base(containers[0].ContainerID))
		}
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			seen.restarts += container.RestartCount
			seen.backingOff = seen.backingOff || container.State.Waiting != nil && container.State.Waiting.Reason == "CrashLoopBackOff"
		}
		if set := pod.Namespace + "/" + owner.Name; !pods[set].ready {
			pods[set] = seen
		}
	}
	return pods, nil
}

// takeBaseline keeps to what an earlier install of this run found working: it may have broken some of that.
func (n *Node) takeBaseline(ctx context.Context) (*nodestate.Baseline, error) {
	pods, err := n.daemonSetPods(ctx)
	if err != nil {
		return nil, err
	}
	baseline := &nodestate.Baseline{DaemonSets: map[string]string{}, Boot: n.facts.BootID}
	if earlier := n.record.Before; earlier != nil && n.record.Changed {
		for set := range earlier.DaemonSets {
			baseline.DaemonSets[set] = pods[set].container
		}
		baseline.Units = earlier.Units
		return baseline, nil
	}
	for set, pod := range pods {
		if pod.ready {
			baseline.DaemonSets[set] = pod.container
		}
	}
	return baseline, n.host.Call(ctx, agent.Request{Op: agent.OpUnits}, &baseline.Units)
}

// missingOfBefore names something that worked before the install and may yet come back. A Problem names what will not.
func (n *Node) missingOfBefore(ctx context.Context) (string, error) {
	if n.record == nil || n.record.Before == nil || n.facts.Stopping {
		return "", nil
	}
	before := n.record.Before
	watched := func(units []string) []string {
		return slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
			return !slices.Contains(before.Units, unit) || matchesAny(n.Options.IgnoreUnits, unit, strings.TrimSuffix(unit, ".service"))
		})
	}
	if failed := watched(n.facts.FailedUnits); len(failed) > 0 {
		return "", problem.New("%s ran before the install and has failed now", strings.Join(failed, ", ")).
			Then("see journalctl -b -u %s on the host and remove the cause, or add --ignore-unit %s; then run this again", failed[0], strings.Join(failed, ","))
	} else if starting := watched(n.facts.StartingUnits); len(starting) > 0 {
		return fmt.Sprintf("%s to start (--ignore-unit does without it)", starting[0]), nil
	}
	pods, err := n.daemonSetPods(ctx)
	for _, set := range slices.Sorted(maps.Keys(before.DaemonSets)) {
		pod, wanted := pods[set] // a DaemonSet that is gone, or no longer selects the node, leaves none
		outdated := before.Boot != n.facts.BootID && pod.container == before.DaemonSets[set]
		if wanted && (!pod.ready || outdated) && !matchesAny(n.Options.IgnoreDaemonSets, set, path.Base(set)) {
			return fmt.Sprintf("pod %s of DaemonSet %s to be Ready again (--ignore-daemonset does without it)", pod.name, set), nil
		}
	}
	return "", err
}

func matchesAny(patterns []string, names ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
			return matched || pattern == name // a unit's name may have backslashes
		})
	})
}
