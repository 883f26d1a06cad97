// Package controller is the cluster side of the stand-in for the Machine Config Operator.
package controller

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"rhel-upgrade/test/lab/internal/guest/daemon"
)

// The operator's resources.
var (
	Pools          = mcfgv1.GroupVersion.WithResource("machineconfigpools")
	MachineConfigs = mcfgv1.GroupVersion.WithResource("machineconfigs")
)

// Controller keeps pool status, picks nodes, drains them, and plays the nodes that exist only in the API.
type Controller struct {
	Kube     kubernetes.Interface
	Dynamic  dynamic.Interface
	draining sync.Map // names of the nodes whose drain request is being served
	// Replaced is set once the real controller has taken over all but the nodes that exist only in the API.
	Replaced atomic.Bool
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	changed := make(chan struct{}, 1)
	go notify(ctx, c.Kube.CoreV1().Nodes().Watch, changed)
	go notify(ctx, c.Dynamic.Resource(Pools).Watch, changed)
	go c.keepSimulatedNodesAlive(ctx)
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if err := c.sync(ctx); err != nil {
			log.Printf("machine-config controller: %v", err)
			retry = time.After(300 * time.Millisecond)
		}
		time.Sleep(50 * time.Millisecond) // let changes pile up
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func notify(ctx context.Context, open func(context.Context, metav1.ListOptions) (watch.Interface, error), changed chan<- struct{}) {
	for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
		events, err := open(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			continue
		}
		for range events.ResultChan() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}
}

// ListPools reads all pools.
func (c *Controller) ListPools(ctx context.Context) ([]*mcfgv1.MachineConfigPool, error) {
	list, err := c.Dynamic.Resource(Pools).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	pools := make([]*mcfgv1.MachineConfigPool, len(list.Items))
	for i, item := range list.Items {
		pools[i] = &mcfgv1.MachineConfigPool{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, pools[i]); err != nil {
			return nil, err
		}
	}
	return pools, nil
}

// sync reads afresh rather than from a cache, so that the stand-in itself never overruns a budget.
func (c *Controller) sync(ctx context.Context) error {
	pools, err := c.ListPools(ctx)
	if err != nil {
		return err
	}
	nodes, err := c.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var errs []error
	for i := range nodes.Items {
		errs = append(errs, c.simulateDaemon(ctx, &nodes.Items[i]))
	}
	if c.Replaced.Load() {
		return errors.Join(errs...)
	}
	members := map[string][]*corev1.Node{}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		pool := primaryPool(node, pools)
		members[pool] = append(members[pool], node)
		c.serveDrainRequest(ctx, node)
	}
	for _, pool := range pools {
		errs = append(errs, c.syncStatus(ctx, pool, members[pool.Name]), c.syncTargets(ctx, pool, members[pool.Name]))
	}
	return errors.Join(errs...)
}

func (c *Controller) syncStatus(ctx context.Context, pool *mcfgv1.MachineConfigPool, nodes []*corev1.Node) error {
	status := poolStatus(pool, nodes)
	if equality.Semantic.DeepEqual(status, pool.Status) {
		return nil
	}
	pool.Status = status
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pool)
	if err == nil {
		_, err = c.Dynamic.Resource(Pools).UpdateStatus(ctx, &unstructured.Unstructured{Object: object}, metav1.UpdateOptions{})
	}
	return err
}

// syncTargets hands the pool's target to the picked nodes, and taints those that still wait for it.
func (c *Controller) syncTargets(ctx context.Context, pool *mcfgv1.MachineConfigPool, nodes []*corev1.Node) error {
	if pool.Spec.Paused || pool.Spec.Configuration.Name == "" {
		return nil
	}
	waiting := corev1.Taint{Key: "UpdateInProgress", Effect: corev1.TaintEffectPreferNoSchedule}
	picked := pick(pool, nodes)
	for _, node := range nodes {
		want := node.DeepCopy()
		if slices.Contains(picked, node) {
			metav1.SetMetaDataAnnotation(&want.ObjectMeta, daemon.DesiredConfig, pool.Spec.Configuration.Name)
		}
		if state(want)[daemon.DesiredConfig] == pool.Spec.Configuration.Name {
			want.Spec.Taints = slices.DeleteFunc(want.Spec.Taints, func(taint corev1.Taint) bool { return taint == waiting })
		} else if !slices.Contains(want.Spec.Taints, waiting) {
			want.Spec.Taints = append(want.Spec.Taints, waiting)
		}
		if equality.Semantic.DeepEqual(node, want) {
			continue
		}
		if _, err := c.Kube.CoreV1().Nodes().Update(ctx, want, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

type object = map[string]any

func (c *Controller) patchNode(ctx context.Context, name string, patch object, subresources ...string) error {
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = c.Kube.CoreV1().Nodes().Patch(ctx, name, types.StrategicMergePatchType, data, metav1.PatchOptions{}, subresources...)
	}
	return err
}

func (c *Controller) annotate(ctx context.Context, name string, annotations daemon.Annotations) error {
	return c.patchNode(ctx, name, object{"metadata": object{"annotations": annotations}})
}
