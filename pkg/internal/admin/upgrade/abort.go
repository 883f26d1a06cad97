package upgrade

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/upgrade/cordon"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// abort ends an unfinished run that has changed no package, or whose node is sound again.
func abort(ctx context.Context, n *Node) (noderesult.Outcome, error) {
	run := n.facts.Run
	switch {
	case n.marks.Run() == nil && run == nil:
		n.releaseHealthCheck() // a run takes that Lease before it writes its record
		return noderesult.Unchanged, nil
	case n.facts.Installing || n.facts.Stopping:
		return "", problem.New("the host is %s", describeBusy(n.facts)).Then("see that to its end with %s", finishCommand(n))
	case n.marks.PackagesChanged() || run != nil && run.Changed:
		if err := checkSoundAgain(ctx, n); err != nil {
			return "", err
		}
	}
	if err := n.change(ctx, agent.OpAbort); err != nil {
		return "", err
	}
	n.Result.Changed = true
	n.releaseHealthCheck()
	return noderesult.Aborted, n.edit(func(node *corev1.Node, edit *cluster.Edit) error {
		cordon.Release(node, edit)
		return nil
	})
}

func finishCommand(n *Node) string {
	rollback := n.marks.Run() != nil && n.marks.Run().Rollback
	if n.facts.Run.HalfInstalled() {
		rollback = n.facts.Run.Rollback
	}
	if rollback {
		return n.rollbackCommand()
	}
	return "rhel-upgrade --node " + n.Result.Node
}

// checkSoundAgain asks for all that confirm does, but is content with whichever release the admin has left the node at.
func checkSoundAgain(ctx context.Context, n *Node) error {
	if err := n.addFallbackConfig(ctx); err != nil {
		return err
	}
	var found agent.Examination
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpExamine, Job: n.job}, &found); err != nil {
		return err
	} else if err := cmp.Or(n.askFacts(ctx), n.marks.Read(ctx)); err != nil { // the examination can take minutes
		return err
	}
	l := n.look()
	if kubelet, err := release.KubeMinor(n.marks.Node().Status.NodeInfo.KubeletVersion); err == nil && kubelet < l.To.Kube() {
		l.To -= release.Minor(l.To.Kube() - kubelet)
	}
	missing, err := n.checks.MissingOfBefore(ctx, n.look())
	if broken, is := errors.AsType[*problem.Problem](err); is {
		found.Faults = append(found.Faults, broken.Cause)
	} else if err != nil {
		return err
	}
	missing = cmp.Or(l.MissingEvidence(), missing)
	if missing != "" {
		found.Faults = append(found.Faults, "a run would still be waiting for "+missing)
	}
	if len(found.Faults) == 0 {
		return nil
	}
	next := "finish it with " + finishCommand(n)
	if found.CanRollBack && finishCommand(n) != n.rollbackCommand() {
		next += ", or roll it back with " + n.rollbackCommand()
	}
	if n.facts.Held {
		next += "; if you have put the host right by hand, remove " + agent.HoldPath + " there and start the kubelet first"
	}
	return problem.New("packages may have changed, and the node is not sound: %s", found.Faults[0]).Then("%s", next)
}
