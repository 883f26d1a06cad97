package upgrade

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/admin/upgrade/cordon"
	"rhel-upgrade/pkg/internal/admin/upgrade/pools"
)

// takeOut takes the node's turn. The cordon and our record are themselves the claim, and so outlast a run that dies.
// For an install in place the record alone is.
func (n *Node) takeOut(ctx context.Context) error {
	standing := n.standing()
	if standing == schedule.Down {
		n.tookOut = true
		if err := n.holdOffHealthCheckOr(ctx, errHeldBack); err != nil {
			return err
		}
		return n.markOut(n.leased(), standing, "drain")
	}
	n.host.Rest()
	poolLock, err := n.counterOf(n.Result.Pool).Lock(ctx, n.journal.Doing)
	if err != nil {
		return err
	}
	defer poolLock.Leave()
	bothLeases, stop := context.WithCancelCause(n.leased())
	defer stop(nil)
	defer context.AfterFunc(poolLock.Held(), func() { stop(lookAgain("%v on the pool", lease.ErrLost)) })()

	// The MCO knows nothing of our Leases, and may pick a node at the same moment. So the pool is counted before and after.
	if err := n.withRoom(ctx, poolLock.CheckRoom(ctx, n.Result.Node, standing)); err != nil {
		return err
	}
	n.tookOut = true
	if err := n.holdOffHealthCheckOr(ctx, errHeldBack); err != nil {
		return err
	}
	if err := n.markOut(bothLeases, standing, nodestate.StepCordon); err != nil {
		return err
	}
	if err := n.withRoom(ctx, poolLock.CheckRoomAgain(ctx, n.Result.Node, standing)); err != nil {
		return err
	}
	if n.inPlace() {
		return n.markOut(bothLeases, standing, "claim")
	}
	return n.markOut(bothLeases, standing, "drain")
}

// withRoom puts back a node for which a count has found none.
func (n *Node) withRoom(ctx context.Context, countErr error) error {
	switch {
	case errors.Is(countErr, pools.ErrLeftPool):
		return n.lookAgainFor(lifecycle.LeftPool)
	case errors.Is(countErr, pools.ErrNoRoom) && n.marks.Run() != nil:
		return cmp.Or(n.backOut(ctx), countErr)
	}
	return countErr
}

// markOut cordons the node and records whose cordon it is, in one write, if it still stands as it was counted.
func (n *Node) markOut(ctx context.Context, standing schedule.Standing, step string) error {
	claim := cordon.Claim{
		To:            n.job.To,
		Step:          step,
		By:            n.Author(ctx).String(),
		Rollback:      n.job.Rollback,
		InPlace:       n.inPlace(),
		Change:        n.Result.Change,
		HalfInstalled: n.facts.Run.HalfInstalled() && !n.facts.KubeletActive,
	}
	return n.marks.Edit(ctx, func(node *corev1.Node, edit *cluster.Edit) error {
		if err := cmp.Or(n.StopOn(node), n.checkUnmoved(node, edit.Run)); err != nil {
			return err
		}
		lifted := step != nodestate.StepCordon && standing != schedule.Down && !cordon.HoldsItsTurn(node, edit.Run)
		if lifted || cordon.StandingOf(node, edit.Run, n.facts) < standing {
			return lookAgain("the node is in service again")
		}
		cordon.Place(edit, claim)
		return nil
	})
}

// noteStep keeps the Node's record current, for status and for a later run.
func (n *Node) noteStep(step string) error {
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil {
			edit.Run.Step, edit.Run.Rollback, edit.Run.Problem = step, n.job.Rollback, ""
		}
		return nil
	})
}
