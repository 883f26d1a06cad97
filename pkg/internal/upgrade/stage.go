package upgrade

import (
	"context"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/lifecycle"
)

// stage has the host fetch and check everything while the node keeps serving.
func (n *Node) stage(ctx context.Context) error {
	if n.facts.Rebooted() { // the unconfirmed record of an earlier release's run
		if err := n.host.Call(ctx, agent.Request{Op: agent.OpFinish, Job: agent.Job{To: n.facts.Run.To}}, nil); err != nil {
			return err
		}
	}
	return n.reach(lifecycle.AtStaged, n.change(ctx, agent.OpStage))
}

// change sends a request that may change the host, though not what runs on it.
func (n *Node) change(ctx context.Context, op agent.Op) error {
	request := agent.Request{Op: op, Job: n.job, BootID: n.known.basis.boot}
	if n.Result.Plan != nil {
		request.Plan = &n.Result.Plan.Plan
	}
	var staging agent.Staging
	err := n.host.Call(ctx, request, &staging)
	n.Result.Changed = n.Result.Changed || staging.Changed
	if n.warn(staging.Warnings...); staging.Rollback != nil {
		n.Result.Plan.Rollback = staging.Rollback
	}
	return err
}
