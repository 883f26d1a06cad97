package upgrade

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/upgrade/health"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
)

const firstAnnotatedRelease = 7

func (n *Node) checkArmable() error {
	hasConfig, err := n.look().HasConfig()
	switch {
	case err != nil:
		return err
	case n.job.To < firstAnnotatedRelease:
		return problem.New("configs before 4.7 do not name their release, so the host could not tell when to install").Then("rhel-upgrade --node %s, once the cluster is updated", n.Result.Node)
	case hasConfig && nodestate.Updating(n.marks.Node()):
		return n.tooLateToArm()
	case hasConfig:
		return problem.New("the node already has a %s config, so no reboot into it will come", n.job.To).Then("rhel-upgrade --node %s", n.Result.Node)
	case n.marks.Run() != nil || n.facts.Run.HalfInstalled():
		return problem.New("an upgrade of the node is unfinished").Then("rhel-upgrade --node %s", n.Result.Node)
	}
	return nil
}

func (n *Node) tooLateToArm() error {
	return problem.New("it is too late to arm the node: the MCO has given it the %s config, and an old kubelet may not start with that", n.job.To).
		Then("rhel-upgrade --node %s", n.Result.Node)
}

// arm stages, and has the host install during the MCO's own reboot.
func (n *Node) arm(ctx context.Context) error {
	err := n.change(ctx, agent.OpArm)
	if err == nil {
		return n.recordArm(&nodestate.Armed{Version: nodestate.FormatVersion, To: n.job.To})
	}
	if !n.host.Connected() && n.marks.Read(ctx) == nil {
		if l := n.look(); l.IsOfRelease(health.DescribeConfig(l.Snapshot.Config(n.marks.Node().Annotations[nodestate.DesiredConfig]))) {
			return n.tooLateToArm() // the host is still away, in the MCO's reboot
		}
	}
	return err
}

func (n *Node) recordArm(armed *nodestate.Armed) error {
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		n.Result.Changed = n.Result.Changed || (edit.Armed == nil) != (armed == nil)
		edit.Armed = armed
		if armed != nil && edit.Staged != nil && edit.Staged.To == armed.To {
			edit.Staged = nil
		}
		return nil
	})
}
