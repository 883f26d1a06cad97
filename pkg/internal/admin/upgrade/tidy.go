package upgrade

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/release"
)

func (n *Node) hasLeftovers() bool {
	armed, _ := nodestate.ReadArmed(n.marks.Node())
	staged, _ := nodestate.ReadStaged(n.marks.Node())
	noteOutlivesSet := staged != nil && !slices.Contains(n.facts.Staged, release.Version{Minor: staged.To}) // a set that other options chose is no leftover
	spentSet := n.Result.Plan.StaleSet || !n.Result.Plan.StagedAt.IsZero()
	spentArming := armed != nil && n.facts.Arm == nil || n.facts.Arm.SpentBy(n.job.Target())
	setOutlivesArming := slices.ContainsFunc(n.facts.Staged, func(set release.Version) bool { return set.Patch > 0 && !n.facts.Arm.WaitsFor(set) })
	return noteOutlivesSet || setOutlivesArming || n.facts.Run != nil || spentSet || spentArming
}

// stopHeardBy is long after every run that a request to stop was meant for has seen it.
const stopHeardBy = time.Hour

// tidy removes the staged files and the run's state.
func (n *Node) tidy(ctx context.Context) error {
	if err := n.change(ctx, agent.OpFinish); err != nil {
		return err
	}
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Stop != nil && time.Since(edit.Stop.At) > stopHeardBy {
			edit.Stop = nil
		}
		return nil
	})
}
