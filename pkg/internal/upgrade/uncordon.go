package upgrade

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
)

// uncordon returns the node to service if the cordon is ours, and with that gives up its place.
func (n *Node) uncordon(ctx context.Context) error {
	if err := n.hook(ctx, PreUncordon); err != nil {
		return err
	}
	n.finished, n.Result.Changed = true, true
	err := n.edit(ctx, func(node *corev1.Node, edit *cluster.Edit) error {
		releaseNode(node, edit)
		return nil
	})
	if err != nil {
		return err
	}
	if n.node.Spec.Unschedulable {
		n.warn("the node stays cordoned, as that cordon is somebody else's")
	}
	// The hook still has the place, so that it can hold the next node back until it is content.
	if err := n.hook(ctx, PostUpgrade); err != nil {
		return err
	}
	n.Budget.Leave(n)
	return nil
}

func (n *Node) mustTidy() bool {
	armed, _ := nodestate.ReadArmed(n.node)
	return n.finished || n.facts.Run != nil || !n.Result.Plan.StagedAt.IsZero() || armed != nil && armed.To <= n.job.To ||
		n.facts.Arm != nil && n.facts.Arm.To <= n.job.To
}

// tidy removes the staged files and the run's state.
func (n *Node) tidy(ctx context.Context) error {
	if err := n.change(ctx, agent.OpFinish); err != nil {
		return err
	}
	return n.edit(ctx, func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Armed != nil && edit.Armed.To <= n.job.To {
			edit.Armed = nil
		}
		return nil
	})
}
