package controller

import (
	"context"
	"time"

	"github.com/google/uuid"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"rhel-upgrade/test/lab/internal/guest/daemon"
	"rhel-upgrade/test/lab/internal/site"
)

// SimulatedStatus is the status of a CoreOS node that has just booted a release. It has room for no pod.
func SimulatedStatus(name string, release site.Release) corev1.NodeStatus {
	room := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}
	now := metav1.Now()
	return corev1.NodeStatus{
		Capacity: room, Allocatable: room,
		Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: site.NodeIP(name)}, {Type: corev1.NodeHostName, Address: name}},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastHeartbeatTime: now, LastTransitionTime: now}},
		NodeInfo: corev1.NodeSystemInfo{
			Architecture: "amd64", OperatingSystem: "linux", KernelVersion: "5.14.0-427.el9_4.x86_64",
			SystemUUID: uuid.NewSHA1(uuid.NameSpaceDNS, []byte(name)).String(), BootID: uuid.NewString(),
			OSImage:        "Red Hat Enterprise Linux CoreOS 4" + release.Version[2:4] + ".94.202502260000-0",
			KubeletVersion: "v" + release.Kubernetes, ContainerRuntimeVersion: "cri-o://" + release.CRIO,
		},
	}
}

func (c *Controller) keepSimulatedNodesAlive(ctx context.Context) {
	leases := c.Kube.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	for ; ctx.Err() == nil; time.Sleep(3 * time.Second) {
		for _, name := range []string{site.MasterNode, site.CoreOSNode} {
			lease, err := leases.Get(ctx, name, metav1.GetOptions{})
			spec := coordinationv1.LeaseSpec{HolderIdentity: &name, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(12))}
			if err != nil {
				_, _ = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
				continue
			}
			lease.Spec = spec
			_, _ = leases.Update(ctx, lease, metav1.UpdateOptions{})
			// After a long outage of the API server, the node controller may have given the node up.
			if node, err := c.Kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}); err == nil && givenUp(node) {
				node.Status.Conditions = SimulatedStatus(name, site.New).Conditions
				_, _ = c.Kube.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
			}
		}
	}
}

func givenUp(node *corev1.Node) bool {
	return len(node.Status.Conditions) > 0 && node.Status.Conditions[0].Status == corev1.ConditionUnknown
}

// simulateDaemon takes an API-only node one step through an update.
func (c *Controller) simulateDaemon(ctx context.Context, node *corev1.Node) error {
	s := state(node)
	if (node.Name != site.MasterNode && node.Name != site.CoreOSNode) || s.Settled() || s.Failing() || requestOpen(node) {
		return nil
	}
	desired := s[daemon.DesiredConfig]
	switch s[daemon.LastAppliedDrain] {
	case daemon.Uncordon + desired:
		return c.annotate(ctx, node.Name, daemon.Annotations{daemon.CurrentConfig: desired, daemon.State: daemon.Done})
	case daemon.Drain + desired:
		config, err := c.Dynamic.Resource(MachineConfigs).Get(ctx, desired, metav1.GetOptions{})
		if err != nil {
			return err
		}
		release := site.New
		for _, other := range []site.Release{site.Old, site.Patch} {
			if image, _, _ := unstructured.NestedString(config.Object, "spec", "osImageURL"); image == other.OSImage {
				release = other
			}
		}
		if err := c.patchNode(ctx, node.Name, object{"status": SimulatedStatus(node.Name, release)}, "status"); err != nil {
			return err
		}
		return c.annotate(ctx, node.Name, daemon.Annotations{daemon.DesiredDrain: daemon.Uncordon + desired})
	}
	return c.annotate(ctx, node.Name, daemon.Annotations{daemon.State: daemon.Working, daemon.DesiredDrain: daemon.Drain + desired})
}
