package health

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// Checks compare a node with how it was before its install.
type Checks struct {
	// Pods lists those on the node, and Units the host's that work.
	Pods  func(context.Context) ([]corev1.Pod, error)
	Units func(context.Context) ([]string, error)
	// IgnoreUnits and IgnoreDaemonSets are patterns for what need not come back.
	IgnoreUnits, IgnoreDaemonSets []string
}

// daemonSetPod is as much of a DaemonSet's pod on the node as a baseline needs.
type daemonSetPod struct {
	name, container   string
	ready, backingOff bool
	restarts          int32
}

// daemonSetPods goes by the DaemonSet, whose pod may be replaced while the node is out.
func (c Checks) daemonSetPods(ctx context.Context) (map[string]daemonSetPod, error) {
	list, err := c.Pods(ctx)
	if err != nil {
		return nil, err
	}
	pods := map[string]daemonSetPod{}
	for i := range list {
		pod := &list[i]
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

// TakeBaseline keeps to what an earlier install of this run found working: it may have broken some of that.
func (c Checks) TakeBaseline(ctx context.Context, l Look) (*nodestate.Baseline, error) {
	pods, err := c.daemonSetPods(ctx)
	if err != nil {
		return nil, err
	}
	baseline := &nodestate.Baseline{DaemonSets: map[string]string{}, Boot: l.Facts.BootID}
	if earlier := l.Record.Before; earlier != nil && l.Record.Changed {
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
	baseline.Units, err = c.Units(ctx)
	return baseline, err
}

// MissingOfBefore names something that worked before the install and may yet come back. A Problem names what will not.
func (c Checks) MissingOfBefore(ctx context.Context, l Look) (string, error) {
	if l.Record == nil || l.Record.Before == nil || l.Facts.Stopping {
		return "", nil
	}
	before := l.Record.Before
	watched := func(units []string) []string {
		return slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
			return !slices.Contains(before.Units, unit) || matchesAny(c.IgnoreUnits, unit, strings.TrimSuffix(unit, ".service"))
		})
	}
	failed := slices.DeleteFunc(watched(l.Facts.FailedUnits), func(unit string) bool { return unit == waitOnline })
	if len(failed) > 0 {
		return "", problem.New("%s ran before the install and has failed now", strings.Join(failed, ", ")).
			Then("see journalctl -b -u %s on the host and remove the cause, or add --ignore-unit %s; then run this again", failed[0], strings.Join(failed, ","))
	} else if starting := watched(l.Facts.StartingUnits); len(starting) > 0 {
		return fmt.Sprintf("%s to start (--ignore-unit does without it)", starting[0]), nil
	}
	pods, err := c.daemonSetPods(ctx)
	for _, set := range slices.Sorted(maps.Keys(before.DaemonSets)) {
		pod, wanted := pods[set] // a DaemonSet that is gone, or no longer selects the node, leaves none
		outdated := before.Boot != l.Facts.BootID && pod.container == before.DaemonSets[set]
		if wanted && (!pod.ready || outdated) && !matchesAny(c.IgnoreDaemonSets, set, path.Base(set)) {
			return fmt.Sprintf("pod %s of DaemonSet %s to be Ready again (--ignore-daemonset does without it)", pod.name, set), nil
		}
	}
	return "", err
}

// waitOnline fails for any interface that is slow or has no cable. Whether the network works shows in the node's being Ready.
const waitOnline = "NetworkManager-wait-online.service"

// Blemishes are what is worse than before the install on a node that is sound all the same.
func (l Look) Blemishes() []string {
	if l.Record == nil || l.Record.Before == nil || !slices.Contains(l.Record.Before.Units, waitOnline) || !slices.Contains(l.Facts.FailedUnits, waitOnline) {
		return nil
	}
	return []string{waitOnline + " has failed in this boot, though the node is sound; nmcli device on the host shows which interface was not up"}
}

func matchesAny(patterns []string, names ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
			return matched || pattern == name // a unit's name may have backslashes
		})
	})
}
