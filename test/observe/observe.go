// Package observe records what happens in a cluster, from watches on its API server.
package observe

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"rhel-upgrade/test/lab"
)

const mco = "machineconfiguration.openshift.io/"

// Cordon is one spell of a node being unschedulable. Times that have not come are zero.
type Cordon struct {
	Start time.Time
	// Drained is when the last workload pod had left.
	Drained time.Time
	End     time.Time
}

// History is all that has been seen since Start.
type History struct {
	mu              sync.Mutex
	nodes           map[string]*corev1.Node
	pods            map[string]*corev1.Pod
	cordons         map[string][]Cordon
	daemonStarts    map[string][]time.Time
	drift           []string
	busyReboots     map[string]string
	mostUnavailable int
	fewestServing   int
}

// Start watches until ctx ends.
func Start(ctx context.Context, kube kubernetes.Interface) (*History, error) {
	h := &History{
		nodes: map[string]*corev1.Node{}, pods: map[string]*corev1.Pod{}, cordons: map[string][]Cordon{}, daemonStarts: map[string][]time.Time{},
		busyReboots: map[string]string{},
	}
	factory := informers.NewSharedInformerFactory(kube, 0)
	core := factory.Core().V1()
	var synced []cache.InformerSynced
	for _, informer := range []cache.SharedIndexInformer{core.Nodes().Informer(), core.Pods().Informer(), core.Events().Informer()} {
		handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { h.see(object, false) },
			UpdateFunc: func(_, object any) { h.see(object, false) },
			DeleteFunc: func(object any) { h.see(object, true) },
		})
		if err != nil {
			return nil, err
		}
		synced = append(synced, handler.HasSynced)
	}
	factory.Start(ctx.Done())
	if !cache.WaitForCacheSync(ctx.Done(), synced...) {
		return nil, errors.New("the watches did not start")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fewestServing = h.serving("")
	return h, nil
}

func (h *History) see(object any, deleted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	switch object := object.(type) {
	case *corev1.Node:
		h.seeNode(object)
	case *corev1.Pod:
		h.seePod(object, deleted)
	case *corev1.Event:
		if object.Reason == "ConfigDriftDetected" {
			h.drift = append(h.drift, "Event: "+object.Message)
		}
	}
}

func (h *History) seeNode(node *corev1.Node) {
	before, cordons := h.nodes[node.Name], h.cordons[node.Name]
	h.nodes[node.Name] = node
	if was := before != nil && before.Spec.Unschedulable; node.Spec.Unschedulable && !was {
		h.cordons[node.Name] = append(cordons, Cordon{Start: time.Now()})
		h.noteDrained(node.Name)
	} else if was && !node.Spec.Unschedulable {
		cordons[len(cordons)-1].End = time.Now()
	}
	if reason := node.Name + ": " + node.Annotations[mco+"reason"]; node.Annotations[mco+"state"] == "Degraded" && !slices.Contains(h.drift, reason) {
		h.drift = append(h.drift, reason)
	}
	if before != nil && before.Status.NodeInfo.BootID != node.Status.NodeInfo.BootID {
		for _, pod := range h.pods {
			if pod.Spec.NodeName == node.Name && isWorkload(pod) && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
				h.busyReboots[before.Status.NodeInfo.BootID] = pod.Name
			}
		}
	}
	unavailable := 0
	for _, n := range h.nodes {
		_, worker := n.Labels["node-role.kubernetes.io/worker"]
		// The real daemon may follow an update with an empty one, in which the node serves. That is nobody's turn.
		done := slices.Contains([]string{"Done", "Working"}, n.Annotations[mco+"state"]) && n.Annotations[mco+"currentConfig"] == n.Annotations[mco+"desiredConfig"]
		if worker && (n.Spec.Unschedulable || !Ready(n) || !done) {
			unavailable++
		}
	}
	h.mostUnavailable = max(h.mostUnavailable, unavailable)
}

func (h *History) seePod(pod *corev1.Pod, deleted bool) {
	key := pod.Namespace + "/" + pod.Name
	if id := runningContainer(pod); pod.Namespace == lab.MCONamespace && id != "" && id != runningContainer(h.pods[key]) {
		h.daemonStarts[pod.Spec.NodeName] = append(h.daemonStarts[pod.Spec.NodeName], time.Now())
	}
	h.pods[key] = pod
	if deleted {
		delete(h.pods, key)
	}
	h.noteDrained(pod.Spec.NodeName)
	h.fewestServing = min(h.fewestServing, h.serving(""))
}

func (h *History) noteDrained(node string) {
	for _, pod := range h.pods {
		if pod.Spec.NodeName == node && isWorkload(pod) {
			return
		}
	}
	if cordons := h.cordons[node]; len(cordons) > 0 && cordons[len(cordons)-1].Drained.IsZero() {
		cordons[len(cordons)-1].Drained = time.Now()
	}
}

func (h *History) serving(node string) (count int) {
	for _, pod := range h.pods {
		if isWorkload(pod) && podReady(pod) && pod.DeletionTimestamp == nil && (node == "" || pod.Spec.NodeName == node) {
			count++
		}
	}
	return count
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func isWorkload(pod *corev1.Pod) bool { return pod.Namespace == lab.WorkloadNamespace }

func runningContainer(pod *corev1.Pod) string {
	if pod == nil || len(pod.Status.ContainerStatuses) == 0 || pod.Status.ContainerStatuses[0].State.Running == nil {
		return ""
	}
	return pod.Status.ContainerStatuses[0].ContainerID
}

// Ready reports a node's Ready condition.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func locked[T any](h *History, read func() T) T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return read()
}

// Cordons lists a node's spells out of service.
func (h *History) Cordons(node string) []Cordon {
	return locked(h, func() []Cordon { return slices.Clone(h.cordons[node]) })
}

// DaemonStarts lists when a new MCD container was first seen running on a node.
func (h *History) DaemonStarts(node string) []time.Time {
	return locked(h, func() []time.Time { return slices.Clone(h.daemonStarts[node]) })
}

// Drift lists every drift Event, and every reason for which a node was Degraded.
func (h *History) Drift() []string {
	return locked(h, func() []string { return slices.Clone(h.drift) })
}

// BusyReboots names, by the boot that ended, a workload pod that was still running when its node rebooted.
func (h *History) BusyReboots() map[string]string {
	return locked(h, func() map[string]string { return maps.Clone(h.busyReboots) })
}

// MostUnavailable is the most workers that were ever out of service at once.
func (h *History) MostUnavailable() int { return locked(h, func() int { return h.mostUnavailable }) }

// FewestServing is the fewest workload pods that were ever ready.
func (h *History) FewestServing() int { return locked(h, func() int { return h.fewestServing }) }

// Serving counts the ready workload pods on a node, or with an empty name on all.
func (h *History) Serving(node string) int { return locked(h, func() int { return h.serving(node) }) }

// Node is a node as it was last seen.
func (h *History) Node(name string) *corev1.Node {
	return locked(h, func() *corev1.Node { return h.nodes[name] })
}

// Daemons has the running container of each Ready pod that a DaemonSet has on a node, by the DaemonSet's name.
func (h *History) Daemons(node string) map[string]string {
	return locked(h, func() map[string]string {
		containers := map[string]string{}
		for _, pod := range h.pods {
			if owner := metav1.GetControllerOf(pod); pod.Spec.NodeName == node && owner != nil && owner.Kind == "DaemonSet" && podReady(pod) {
				containers[owner.Name] = runningContainer(pod)
			}
		}
		return containers
	})
}
