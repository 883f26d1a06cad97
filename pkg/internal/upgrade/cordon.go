package upgrade

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
)

var errNeedsPlace = errors.New("the node is in service")

// claim waits for a place in the pool's disruption budget. A node that is already down needs none.
func (n *Node) claim(ctx context.Context) error { return n.Budget.Await(ctx, n) }

// cordon takes the place. The cordon is itself the claim: every run, and the MCO, counts it.
func (n *Node) cordon(ctx context.Context) error {
	if n.record == nil {
		if err := n.hook(ctx, PreCordon); err != nil {
			return err
		}
	}
	for {
		if err := n.checkDaemonAgain(ctx); err != nil {
			return err
		}
		err := n.markOut(ctx, false)
		if !errors.Is(err, errNeedsPlace) {
			return err
		}
		if taken, err := n.Budget.Take(ctx, n, func() error { return n.markOut(ctx, true) }, n.backOut); taken || err != nil {
			return err
		}
		n.Budget.Leave(n)
		if err := errors.Join(n.nap(ctx, 200*time.Millisecond), n.claim(ctx)); err != nil { // the nap lets the watch catch up
			return err
		}
	}
}

// markOut cordons the node and records whose cordon it is, in one write.
func (n *Node) markOut(ctx context.Context, placed bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	planned := n.node
	// Not cancelled halfway, or there could be a cordon that this run does not know of.
	return n.edit(context.WithoutCancel(ctx), func(node *corev1.Node, edit *cluster.Edit) error {
		if err := n.checkUnmoved(planned, node); err != nil {
			return err
		}
		if !placed && !nodestate.Down(node) && (edit.Run == nil || !edit.Run.Changed) {
			return errNeedsPlace
		}
		if edit.Run == nil {
			edit.Run = &nodestate.Run{Version: nodestate.FormatVersion, Started: time.Now().UTC().Truncate(time.Second)}
		}
		edit.Run.To, edit.Run.Step = n.job.To, "drain"
		edit.Run.OwnsCordon = edit.Run.OwnsCordon || !edit.Cordoned
		edit.Cordoned = true
		return nil
	})
}

// checkUnmoved makes sure that the MCO has not begun anything with the node since it was planned for.
func (n *Node) checkUnmoved(planned, node *corev1.Node) error {
	for _, key := range []string{nodestate.DesiredConfig, nodestate.CurrentConfig, nodestate.State, nodestate.DesiredDrain} {
		if node.Annotations[key] != planned.Annotations[key] {
			return fmt.Errorf("the MCO has turned to the node; %w", errLookAgain)
		}
	}
	return nil
}

func (n *Node) edit(ctx context.Context, change func(*corev1.Node, *cluster.Edit) error) error {
	node, err := n.Cluster.EditNode(ctx, n.Result.Node, change)
	if err != nil {
		return err
	}
	n.Result.Changed = n.Result.Changed || node.Spec.Unschedulable != n.node.Spec.Unschedulable
	n.node = node
	n.record, err = nodestate.ReadRun(node)
	return err
}

// noteStep keeps the Node's record current, for status and for a later run.
func (n *Node) noteStep(ctx context.Context, step string) error {
	return n.edit(ctx, func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil {
			edit.Run.Step = step
		}
		return nil
	})
}

// releaseNode ends our record. It lifts the cordon if that is ours, unless the MCO now counts on it and will lift it itself.
func releaseNode(node *corev1.Node, edit *cluster.Edit) {
	if edit.Run != nil && edit.Run.OwnsCordon && !nodestate.MCOWantsCordon(node) {
		edit.Cordoned = false
	}
	edit.Run = nil
}
