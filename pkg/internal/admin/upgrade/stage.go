package upgrade

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/agent"
)

// stage has the host fetch and check everything while the node keeps serving.
func (n *Node) stage(ctx context.Context) error {
	if n.facts.InEffect() { // the unconfirmed record of an earlier release's run
		if err := n.host.Call(ctx, agent.Request{Op: agent.OpFinish, Job: agent.Job{To: n.facts.Run.To, Patch: n.facts.Run.Patch}}, nil); err != nil {
			return err
		}
	}
	return n.change(ctx, agent.OpStage)
}

// change sends a request that may change the host, though not what runs on it.
func (n *Node) change(ctx context.Context, op agent.Op) error {
	request := agent.Request{Op: op, Job: n.job, BootID: n.known.basis.boot}
	if n.Result.Plan != nil {
		request.Plan = &n.Result.Plan.Plan
	}
	if op == agent.OpArm {
		request.Entry = &agent.Entry{Author: n.Author(ctx)}
	}
	var staging agent.Staging
	if err := n.host.Call(ctx, request, &staging); err != nil {
		return err
	}
	n.Result.Changed = n.Result.Changed || staging.Changed
	n.journal.Warn(staging.Warnings...)
	if staging.RollbackStatus != nil {
		n.Result.Plan.RollbackStatus = staging.RollbackStatus
	}
	if staging.Errata != nil {
		n.noteStanding(staging.Errata)
	}
	if err := n.showArming(staging.Arm); err != nil {
		return err
	}
	if err := n.showStaged(staging.Waiting); err != nil || len(staging.RebootReasons) == 0 {
		return err
	}
	return n.mustReboot(staging.RebootReasons)
}

// noteStanding puts what the host has found at the end in place of what its plan foresaw.
func (n *Node) noteStanding(standing *agent.Errata) {
	if foreseen := n.Result.Plan.Errata; foreseen != nil {
		left := agent.IDsOf(standing.Open)
		standing.Fixes = slices.DeleteFunc(foreseen.Fixes, func(a agent.Advisory) bool { return slices.Contains(left, a.ID) })
		standing.AsOf = foreseen.AsOf
	}
	n.Result.Plan.Errata = standing
}

// showStaged keeps the Node's note of what the host has staged, for status.
func (n *Node) showStaged(set *agent.Staged) error {
	shown, _ := nodestate.ReadStaged(n.marks.Node())
	var note *nodestate.Staged
	if set != nil {
		note = &nodestate.Staged{Version: nodestate.FormatVersion, To: set.To, Since: set.Since, Packages: set.Packages, Patching: set.Patching}
	}
	if set != nil && set.Change == n.Options.Author.Change.ID {
		note.Plan, note.Change = n.Options.Author.Plan, n.Options.Author.Change
	}
	sameSet := note != nil && shown != nil && note.Since.Equal(shown.Since)
	if note == nil && shown == nil || sameSet && note.Plan == "" {
		return nil
	}
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		edit.Staged = note
		return nil
	})
}
