package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/problem"
)

// begin has the host install and reboot on its own. The request is sent once, since a later one might come after consent has ended.
func (n *Node) begin(ctx context.Context) error {
	if err := n.checkStillEmpty(ctx); err != nil {
		return err
	}
	n.known.unchangedBefore = !n.record.Changed
	err := n.edit(func(node *corev1.Node, edit *cluster.Edit) error {
		if err := n.checkUnmoved(node, edit.Run); err != nil {
			return err
		}
		edit.Run.Step, edit.Run.Changed = "install", true
		return nil
	})
	if err != nil {
		return err
	} else if ctx.Err() != nil {
		return cmp.Or(n.unmark(), context.Cause(ctx))
	}

	// Containers outlive a dead kubelet, and then only the reboot stops them.
	wanted := &agent.Run{To: n.job.To, BootID: n.facts.BootID, Started: time.Now().UTC(), Config: n.look().config().Name, RequireEmpty: n.facts.KubeletActive}
	n.known.following, n.facts.Run, n.Result.Changed = wanted.Started, wanted, true
	run := &agent.Run{}
	if err := n.host.Send(n.leased(), agent.Request{Op: agent.OpInstall, Run: wanted}, run); errors.Is(err, agent.ErrLost) {
		n.doing("lost the connection; connecting again")
		return nil // the next observation shows whether it began
	} else if err != nil {
		return err
	}
	return n.noteInstall(run)
}

func (n *Node) checkStillEmpty(ctx context.Context) error {
	if !n.kubeletWorks() {
		return nil
	}
	pods, err := n.Cluster.Evictable(ctx, n.Result.Node)
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil {
			return lookAgain("pod %s/%s has come to the node since the drain", pod.Namespace, pod.Name)
		}
	}
	return err
}

// follow waits for the end of an install that has begun. Naming no boot, its request cannot start one.
func (n *Node) follow(ctx context.Context) error {
	n.known.following = n.facts.Run.Started
	run := &agent.Run{}
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpInstall, Run: &agent.Run{To: n.job.To}}, run); err != nil {
		return err
	}
	return n.noteInstall(run)
}

func (n *Node) noteInstall(run *agent.Run) error {
	ours := run.Started.Equal(n.known.following)
	n.facts.Run, n.facts.Installing = run, false
	if n.warn(run.Warnings...); ours && run.Complete() {
		n.Result.Changed = true
		return nil
	}
	if !run.Changed {
		if err := n.unmark(); err != nil {
			return err
		}
	}
	cause := cmp.Or(run.Problem, problem.New("the install ended as %q", run.Phase))
	switch {
	case run.LookAgain:
		return fmt.Errorf("%w; %w", cause, errLookAgain)
	case !ours:
		return lookAgain("the host did not begin the install")
	}
	return cause
}

// unmark takes back this run's own note that packages may have changed.
func (n *Node) unmark() error {
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil && n.known.unchangedBefore {
			edit.Run.Step, edit.Run.Changed = "drain", false
		}
		return nil
	})
}
