package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/nodestate"
)

// uncordon returns the node to service if the cordon is ours. The same write records the hook that is owed from then on.
func (n *Node) uncordon(ctx context.Context) error {
	n.returned, n.Result.Changed = true, true
	n.vouches = n.vouches || n.record == nil || n.record.Changed // an armed install has no record
	err := n.edit(func(node *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil || edit.Watch == nil { // or this write is being repeated
			edit.Watch = n.watchAfter(edit.Run)
		}
		if releaseNode(node, edit); len(n.Options.Hooks[lifecycle.PostUpgrade]) > 0 {
			edit.Owed = &nodestate.Owed{Version: nodestate.FormatVersion, To: n.job.To, Hook: lifecycle.PostUpgrade}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if n.Result.RolledBack = n.job.Back; n.owesSoak() {
		n.known.beforeSoak, _ = n.lookAtCanary(ctx) // or else the soak goes by its own first look
	}
	if n.known.reached, n.tookOut = lifecycle.AtReturned, false; n.node.Spec.Unschedulable {
		n.warn("the node stays cordoned, as that cordon is somebody else's")
	}
	return nil
}

// backOut lifts our own cordon if no package has changed, and otherwise makes sure that there is one.
func (n *Node) backOut(context.Context) error { return n.backOutBecause("") }

// backOutBecause leaves any cause in a record that stays, for status to show.
func (n *Node) backOutBecause(cause string) error {
	return n.edit(func(node *corev1.Node, edit *cluster.Edit) error {
		if edit.Run == nil || !edit.Run.Changed {
			if edit.Run != nil && len(edit.Run.Workloads) > 0 {
				edit.Watch = cmp.Or(edit.Watch, n.newWatch())
				edit.Watch.Workloads = edit.Run.Workloads
			}
			releaseNode(node, edit)
			return nil
		} else if !edit.Cordoned { // the pool may have filled up since
			edit.Cordoned, edit.Run.OwnsCordon, edit.Run.Step = true, true, nodestate.StepCordon
		}
		edit.Run.Problem = cmp.Or(fmt.Sprintf("%.1000s", cause), edit.Run.Problem)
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

func (n *Node) hasLeftovers() bool {
	armed, _ := nodestate.ReadArmed(n.node)
	staged, _ := nodestate.ReadStaged(n.node)
	noteOutlivesSet := staged != nil && !slices.Contains(n.facts.Staged, staged.To) // a set that other options chose is no leftover
	spentSet := n.Result.Plan.StaleSet || !n.Result.Plan.StagedAt.IsZero()
	spentArming := armed != nil && armed.To <= n.job.To || n.facts.Arm != nil && n.facts.Arm.To <= n.job.To
	return noteOutlivesSet || n.facts.Run != nil || spentSet || spentArming
}

// stopHeardBy is long after every run that a request to stop was meant for has seen it.
const stopHeardBy = time.Hour

// tidy removes the staged files and the run's state.
func (n *Node) tidy(ctx context.Context) error {
	if err := n.change(ctx, agent.OpFinish); err != nil {
		return err
	}
	return n.reach(lifecycle.AtEnd, n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Armed != nil && edit.Armed.To <= n.job.To {
			edit.Armed = nil
		}
		if edit.Stop != nil && time.Since(edit.Stop.At) > stopHeardBy {
			edit.Stop = nil
		}
		return nil
	}))
}
