package upgrade

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/lease"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/schedule"
)

// cordon takes the node's turn. The cordon and our record are themselves the claim, and so outlast a run that dies.
// For an install in place the record alone is.
func (n *Node) cordon(ctx context.Context) error {
	standing := n.standing()
	if standing == schedule.Down {
		return n.reach(lifecycle.AtCordoned, n.markOut(n.leased(), standing, "drain"))
	}
	n.host.Rest()
	sitting, err := n.joinSitting(ctx)
	if err != nil {
		return err
	}
	defer sitting.leave()
	bothLeases, stop := context.WithCancelCause(n.leased())
	defer stop(nil)
	defer context.AfterFunc(sitting.Held(), func() { stop(lookAgain("%v on the pool", lease.ErrLost)) })()

	// The MCO knows nothing of our Leases, and may pick a node at the same moment. So the pool is counted before and after.
	for _, step := range []string{nodestate.StepCordon, map[bool]string{false: "drain", true: "claim"}[n.inPlace()]} {
		if err := n.checkRoom(ctx, sitting, standing, step != nodestate.StepCordon); errors.Is(err, errNoRoom) && n.record != nil {
			return cmp.Or(n.backOut(ctx), err)
		} else if err != nil {
			return err
		}
		if err := n.markOut(bothLeases, standing, step); err != nil {
			return err
		}
	}
	return n.reach(lifecycle.AtCordoned, nil)
}

// markOut cordons the node and records whose cordon it is, in one write, if it still stands as it was counted.
func (n *Node) markOut(ctx context.Context, standing schedule.Standing, step string) error {
	n.tookOut = true
	by := n.Author(ctx).String()
	return n.editWithin(ctx, func(node *corev1.Node, edit *cluster.Edit) error {
		if err := cmp.Or(n.StopOn(node), n.checkUnmoved(node, edit.Run)); err != nil {
			return err
		}
		lifted := step != nodestate.StepCordon && standing != schedule.Down && !holdsItsTurn(node, edit.Run)
		if lifted || standingOf(node, edit.Run, n.facts) < standing {
			return lookAgain("the node is in service again")
		}
		if edit.Run == nil {
			edit.Run = &nodestate.Run{Version: nodestate.RunVersion, Started: time.Now().UTC().Truncate(time.Second)}
		}
		edit.Run.To, edit.Run.Step, edit.Run.Rollback, edit.Run.Problem, edit.Run.By = n.job.To, step, n.job.Back, "", by
		if edit.Run.InPlace = n.inPlace(); !edit.Run.InPlace {
			edit.Run.OwnsCordon, edit.Cordoned = edit.Run.OwnsCordon || !edit.Cordoned, true
		}
		return nil
	})
}

func holdsItsTurn(node *corev1.Node, record *nodestate.Run) bool {
	return record != nil && (record.InPlace || node.Spec.Unschedulable)
}

// noteStep keeps the Node's record current, for status and for a later run.
func (n *Node) noteStep(step string) error {
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil {
			edit.Run.Step, edit.Run.Rollback, edit.Run.Problem = step, n.job.Back, ""
		}
		return nil
	})
}
