package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/problem"
)

// install has the host install and reboot on its own, and follows it there.
func (n *Node) install(ctx context.Context) error {
	// An earlier run's own mark does not count if the host says that nothing came of it.
	changedBefore := n.record != nil && n.record.Changed && (n.facts.Run == nil || n.facts.Run.Changed)
	wanted := n.facts.Run
	if !n.resuming {
		if err := n.commit(ctx); err != nil {
			return err
		}
		wanted = &agent.Run{To: n.job.To, BootID: n.facts.BootID, Started: time.Now().UTC(), Config: n.look().config().Name, RequireEmpty: !n.kubeletDead()}
	}
	run := &agent.Run{}
	if err := n.call(ctx, agent.Request{Op: agent.OpInstall, Run: wanted}, run); err != nil {
		return err
	}
	n.facts.Run = run
	n.warn(run.Warnings...)
	if run.Complete() {
		n.Result.Changed = true
		return nil
	}

	n.Result.Changed = n.Result.Changed || run.Changed
	if err := n.edit(ctx, func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil {
			edit.Run.Changed = run.Changed || changedBefore
		}
		return nil
	}); err != nil {
		return err
	}
	cause := cmp.Or(run.Problem, problem.New("the install ended as %q", run.Phase))
	if run.LookAgain {
		return fmt.Errorf("%w; %w", cause, errLookAgain)
	}
	return cause
}

// commit is the last look before the point of no return.
func (n *Node) commit(ctx context.Context) error {
	if err := n.hook(ctx, PreUpgrade); err != nil {
		return err
	}
	if n.Interrupted.Err() != nil {
		return context.Cause(n.Interrupted)
	}
	if !n.kubeletDead() {
		if pods, err := n.Cluster.Evictable(ctx, n.Result.Node); err != nil {
			return err
		} else if len(pods) > 0 {
			return fmt.Errorf("pod %s/%s has come to the node since the drain; %w", pods[0].Namespace, pods[0].Name, errLookAgain)
		}
	}
	drained := n.node
	return n.edit(ctx, func(node *corev1.Node, edit *cluster.Edit) error {
		if !edit.Cordoned || edit.Run == nil {
			return fmt.Errorf("somebody has lifted the cordon; %w", errLookAgain)
		}
		edit.Run.Step, edit.Run.Changed = "install", true
		return n.checkUnmoved(drained, node)
	})
}
