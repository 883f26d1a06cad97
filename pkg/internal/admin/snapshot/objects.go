// Package snapshot gets a gate.Snapshot from a live cluster or from saved files.
package snapshot

import (
	"maps"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"rhel-upgrade/pkg/gate"
)

const (
	operatorNamespace = "openshift-machine-config-operator"
	osImagesName      = "machine-config-osimageurl"
	// The label of the daemon's pods.
	appLabel, daemonApp = "k8s-app", "machine-config-daemon"
)

type object interface {
	metav1.Object
	runtime.Object
}

// kind is one of the kinds that a snapshot holds.
type kind struct {
	schema.GroupVersionKind
	resource string
	// names are the objects that matter; nil means all. The other operators matter only before an update.
	names []string
	empty func() object
}

var (
	clusterVersions = &kind{configv1.GroupVersion.WithKind("ClusterVersion"), "clusterversions", []string{"version"},
		func() object { return &configv1.ClusterVersion{} }}
	operators = &kind{configv1.GroupVersion.WithKind("ClusterOperator"), "clusteroperators", []string{"kube-apiserver", "machine-config"},
		func() object { return &configv1.ClusterOperator{} }}
	configMaps = &kind{corev1.SchemeGroupVersion.WithKind("ConfigMap"), "configmaps", []string{osImagesName},
		func() object { return &corev1.ConfigMap{} }}
	pools = &kind{mcfgv1.GroupVersion.WithKind("MachineConfigPool"), "machineconfigpools", nil,
		func() object { return &mcfgv1.MachineConfigPool{} }}
	configs = &kind{mcfgv1.GroupVersion.WithKind("MachineConfig"), "machineconfigs", nil,
		func() object { return &mcfgv1.MachineConfig{} }}
	nodes = &kind{corev1.SchemeGroupVersion.WithKind("Node"), "nodes", nil,
		func() object { return &corev1.Node{} }}

	// daemonPods are optional: an account that may not read them is told the rest.
	daemonPods = &kind{corev1.SchemeGroupVersion.WithKind("Pod"), "pods", nil,
		func() object { return &corev1.Pod{} }}
	kinds = []*kind{clusterVersions, operators, configMaps, pools, configs, nodes, daemonPods}
)

func (k *kind) groupVersionResource() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.resource)
}

// trim drops what is large, or can hold a config's contents, and is never looked at.
func trim(o object) object {
	o.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	o.SetManagedFields(nil)
	delete(o.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	switch o := o.(type) {
	case *corev1.Node:
		o.Status = corev1.NodeStatus{Conditions: o.Status.Conditions, Addresses: o.Status.Addresses, NodeInfo: o.Status.NodeInfo}
	case *configv1.ClusterOperator:
		o.Status.RelatedObjects, o.Status.Extension = nil, runtime.RawExtension{}
	case *mcfgv1.MachineConfig:
		o.Spec.Config = runtime.RawExtension{}
	case *corev1.Pod:
		// The spec has the proxy's password, and a message the end of a log.
		o.Spec, o.Status = corev1.PodSpec{NodeName: o.Spec.NodeName}, corev1.PodStatus{ContainerStatuses: o.Status.ContainerStatuses}
		for _, container := range o.Status.ContainerStatuses {
			dropMessage(container.State)
			dropMessage(container.LastTerminationState)
		}
	}
	return o
}

func dropMessage(state corev1.ContainerState) {
	if state.Waiting != nil {
		state.Waiting.Message = ""
	}
	if state.Terminated != nil {
		state.Terminated.Message = ""
	}
}

// store holds trimmed objects by kind and name.
type store map[*kind]map[string]object

func newStore() store {
	s := store{}
	for _, k := range kinds {
		s[k] = map[string]object{}
	}
	return s
}

func (s store) snapshot(readAt time.Time) *gate.Snapshot {
	snapshot := &gate.Snapshot{
		Operators:  sorted[configv1.ClusterOperator](s[operators]),
		Pools:      sorted[mcfgv1.MachineConfigPool](s[pools]),
		Configs:    sorted[mcfgv1.MachineConfig](s[configs]),
		Nodes:      sorted[corev1.Node](s[nodes]),
		DaemonPods: sorted[corev1.Pod](s[daemonPods]),
		ReadAt:     readAt,
	}
	snapshot.ClusterVersion, _ = s[clusterVersions]["version"].(*configv1.ClusterVersion)
	snapshot.OSImages, _ = s[configMaps][osImagesName].(*corev1.ConfigMap)
	return snapshot
}

func sorted[T any](objects map[string]object) []T {
	list := make([]T, 0, len(objects))
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		list = append(list, *any(objects[name]).(*T))
	}
	return list
}
