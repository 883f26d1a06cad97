package upgrade

import (
	"context"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// oneShots are the commands that are one piece of work on an identified node. The outcome counts only with no error.
var oneShots = map[lifecycle.Errand]func(context.Context, *Node) (noderesult.Outcome, error){
	lifecycle.ToVerify:  verify,
	lifecycle.ToHistory: history,
	lifecycle.ToErrata:  errata,
	lifecycle.ToChanges: changes,
	lifecycle.ToRepair:  repair,
	lifecycle.ToAbort:   abort,
	lifecycle.ToDisarm:  disarm,
	lifecycle.ToDiscard: discard,
}

func (n *Node) perform(ctx context.Context) (err error) {
	n.performed, err = oneShots[n.Errand](ctx, n)
	return err
}

func unchangedUnless(changed bool, outcome noderesult.Outcome) noderesult.Outcome {
	if changed {
		return outcome
	}
	return noderesult.Unchanged
}

func history(ctx context.Context, n *Node) (noderesult.Outcome, error) {
	request := agent.Request{Op: agent.OpHistory, Since: n.Options.Since}
	if plan := n.Options.Approved; plan != nil {
		approved := plan.Node(n.Result.Node)
		if approved == nil {
			return "", errNotInThePlan()
		}
		request.Job.Approved = &approved.Changes
	}
	var found agent.History
	err := n.host.Call(ctx, request, &found)
	n.Result.History, n.Result.Installed = found.Entries, found.Installed
	n.journal.Warn(found.Warnings...)
	if err != nil || n.Options.Approved == nil {
		return noderesult.Unchanged, err
	}
	if _, err := errata(ctx, n); err != nil { // what was installed can be told all the same
		n.Result.Errata = agent.UnknownExposure(problem.From(err).Cause)
	}
	return noderesult.Unchanged, context.Cause(ctx)
}

func changes(ctx context.Context, n *Node) (noderesult.Outcome, error) {
	found := &agent.Changes{}
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpChanges}, found); err != nil {
		return "", err
	}
	n.Result.HostChanges = found
	return noderesult.Unchanged, nil
}

func errata(ctx context.Context, n *Node) (noderesult.Outcome, error) {
	pulls, err := n.readPulls(ctx)
	if err != nil {
		return "", err
	}
	job := agent.Job{Packages: n.Options.Packages, Proxy: pulls.Proxy.OverriddenBy(n.Options.Proxy, n.Options.PreferClusterProxy)}
	exposure := &agent.Exposure{}
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpErrata, Job: job}, exposure); err != nil {
		return "", err
	}
	n.journal.Warn(exposure.Warnings...)
	return n.Result.NoteExposure(exposure), nil
}

func disarm(ctx context.Context, n *Node) (noderesult.Outcome, error) {
	err := n.change(ctx, agent.OpDisarm)
	return unchangedUnless(n.Result.Changed, noderesult.Disarmed), err
}

// discard removes the packages that the host keeps for a rollback.
func discard(ctx context.Context, n *Node) (noderesult.Outcome, error) {
	if n.marks.Run() != nil || n.facts.Run.HalfInstalled() {
		return "", problem.New("a run on the node is unfinished, and may need those packages").
			Then("finish it, or end it with rhel-upgrade abort --node %s", n.Result.Node)
	}
	err := n.change(ctx, agent.OpDiscard)
	return unchangedUnless(n.Result.Changed, noderesult.Discarded), err
}
