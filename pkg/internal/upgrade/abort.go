package upgrade

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// abort ends an unfinished run that has changed no package, or whose node is sound again.
func (n *Node) abort(ctx context.Context) error {
	run := n.facts.Run
	switch {
	case n.record == nil && run == nil:
		return n.reach(lifecycle.AtEnd, nil)
	case n.facts.Installing || n.facts.Stopping:
		return problem.New("the host is %s", describeBusy(n.facts)).Then("see that to its end with %s", n.finishCommand())
	case n.record != nil && n.record.Changed || run != nil && run.Changed:
		if err := n.checkSoundAgain(ctx); err != nil {
			return err
		}
	}
	if err := n.change(ctx, agent.OpAbort); err != nil {
		return err
	}
	n.Result.Changed = true
	return n.reach(lifecycle.AtEnd, n.edit(func(node *corev1.Node, edit *cluster.Edit) error {
		if releaseNode(node, edit); !n.facts.Arm.Waiting() {
			edit.Armed = nil
		}
		return nil
	}))
}

func (n *Node) finishCommand() string {
	if n.facts.Run.HalfInstalled() && n.facts.Run.Rollback || !n.facts.Run.HalfInstalled() && n.record != nil && n.record.Rollback {
		return n.rollbackCommand()
	}
	return "rhel-upgrade --node " + n.Result.Node
}

// checkSoundAgain asks for all that confirm does, but is content with whichever release the admin has left the node at.
func (n *Node) checkSoundAgain(ctx context.Context) error {
	if err := n.addFallbackConfig(ctx); err != nil {
		return err
	}
	var found agent.Examination
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpExamine, Job: n.job}, &found); err != nil {
		return err
	} else if err := cmp.Or(n.askFacts(ctx), n.readNode(ctx)); err != nil { // the examination can take minutes
		return err
	}
	l := n.look()
	if kubelet, err := release.KubeMinor(n.node.Status.NodeInfo.KubeletVersion); err == nil && kubelet < l.to.Kube() {
		l.to -= release.Minor(l.to.Kube() - kubelet)
	}
	missing, err := n.missingOfBefore(ctx)
	if broken, is := errors.AsType[*problem.Problem](err); is {
		found.Faults = append(found.Faults, broken.Cause)
	} else if err != nil {
		return err
	}
	if missing = cmp.Or(n.missingEvidence(l), missing); missing != "" {
		found.Faults = append(found.Faults, "a run would still be waiting for "+missing)
	}
	if len(found.Faults) == 0 {
		return nil
	}
	next := "finish it with " + n.finishCommand()
	if found.CanRollBack && n.finishCommand() != n.rollbackCommand() {
		next += ", or roll it back with " + n.rollbackCommand()
	}
	if n.facts.Held {
		next += "; if you have put the host right by hand, remove " + agent.HoldPath + " there and start the kubelet first"
	}
	return problem.New("packages may have changed, and the node is not sound: %s", found.Faults[0]).Then("%s", next)
}
