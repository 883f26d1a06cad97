package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"rhel-upgrade/pkg/internal/admin/nodestate"
)

// Node reads a node afresh.
func (c *Client) Node(ctx context.Context, name string) (*corev1.Node, error) {
	return retry(ctx, func(ctx context.Context) (*corev1.Node, error) {
		return c.kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	})
}

// Edit is all that this tool ever changes on a Node.
type Edit struct {
	Cordoned bool
	Run      *nodestate.Run
	Armed    *nodestate.Armed
	Owed     *nodestate.Owed
	Staged   *nodestate.Staged
	Watch    *nodestate.Watch
	Stop     *nodestate.Stop
}

// Annotations has each of ours, with a nil pointer for one that is to be absent.
func (e Edit) Annotations() map[string]any {
	return map[string]any{
		nodestate.RunAnnotation: e.Run, nodestate.ArmedAnnotation: e.Armed, nodestate.OwedAnnotation: e.Owed,
		nodestate.StagedAnnotation: e.Staged, nodestate.WatchAnnotation: e.Watch, nodestate.StopAnnotation: e.Stop,
	}
}

// EditOf returns the edit that would change nothing, but for the claim to a cordon that is no longer ours.
func EditOf(node *corev1.Node) (*Edit, error) {
	edit := &Edit{Cordoned: node.Spec.Unschedulable}
	var runErr, armedErr, owedErr, stagedErr, watchErr, stopErr error
	edit.Run, runErr = nodestate.ReadRun(node)
	edit.Armed, armedErr = nodestate.ReadArmed(node)
	edit.Owed, owedErr = nodestate.ReadOwed(node)
	edit.Staged, stagedErr = nodestate.ReadStaged(node)
	edit.Watch, watchErr = nodestate.ReadWatch(node)
	edit.Stop, stopErr = nodestate.ReadStop(node)
	if edit.Run != nil && !ownsCordon(node) {
		edit.Run.OwnsCordon = false
	}
	return edit, cmp.Or(runErr, armedErr, owedErr, stagedErr, watchErr, stopErr)
}

// EditNode changes the cordon and our annotations together, and only on the node as change saw it.
func (c *Client) EditNode(ctx context.Context, name string, change func(*corev1.Node, *Edit) error) (*corev1.Node, error) {
	nodes := c.kube.CoreV1().Nodes()
	return retry(ctx, func(ctx context.Context) (*corev1.Node, error) {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		edit, err := EditOf(node)
		if err != nil {
			return nil, err
		}
		if err := change(node, edit); err != nil {
			return nil, err
		}
		patch, err := edit.patch(node)
		if patch == nil || err != nil {
			return node, err
		}
		return nodes.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
	})
}

// ownsCordon is false once somebody has lifted our cordon, even if they then set their own.
func ownsCordon(node *corev1.Node) bool {
	return node.Spec.Unschedulable && !slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != fieldManager && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:unschedulable"`))
	})
}

// patch is nil if nothing differs.
func (e Edit) patch(node *corev1.Node) ([]byte, error) {
	annotations := map[string]any{}
	for key, value := range e.Annotations() {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		if before, present := node.Annotations[key]; string(text) == "null" && present {
			annotations[key] = nil
		} else if string(text) != "null" && string(text) != before {
			annotations[key] = string(text)
		}
	}
	patch := map[string]any{"metadata": map[string]any{"resourceVersion": node.ResourceVersion, "annotations": annotations}}
	if e.Cordoned != node.Spec.Unschedulable {
		patch["spec"] = map[string]any{"unschedulable": e.Cordoned}
	} else if len(annotations) == 0 {
		return nil, nil
	}
	return json.Marshal(patch)
}
