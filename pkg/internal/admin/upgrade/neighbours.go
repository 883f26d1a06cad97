package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// errHeldBack has a node give up its turn, so that others can go while it waits.
var errHeldBack = errors.New("a neighbour comes first")

// hold is something of a neighbour's that a node waits for in service.
type hold struct{ waitsFor, remedy string }

// findHold is nil if there is none. An install in place disturbs no neighbour.
func (n *Node) findHold(ctx context.Context) (*hold, error) {
	if n.inPlace() {
		return nil, nil
	}
	holder, err := n.HealthCheck.OtherHolder(ctx, n.Result.Node)
	if err != nil {
		return nil, err
	} else if holder != "" {
		return &hold{holder + " to let go of the node's Lease in " + healthcheck.Namespace, "let that repair or maintenance of the node end, then run this again"}, nil
	}
	if nodestate.OutOfService(n.marks.Node(), n.facts.KubeletActive) || n.Options.TryBlockedDrain {
		return nil, nil
	}
	return n.findClosedBudget(ctx)
}

func (n *Node) findClosedBudget(ctx context.Context) (*hold, error) {
	pods, err := n.Cluster.Evictable(ctx, n.Result.Node)
	if err != nil {
		return nil, err
	}
	blockers, err := n.Cluster.Blockers(ctx, pods)
	i := slices.IndexFunc(blockers, func(b noderesult.Blocker) bool { return b.BeforeCordon })
	if i < 0 {
		return nil, err
	}
	return &hold{
		waitsFor: fmt.Sprintf("%s to open PodDisruptionBudget %s", blockers[i].Owner, blockers[i].Budget),
		remedy:   blockers[i].AskItsOwner() + "; if it moves its pods only once the node is cordoned, pass --try-blocked-drain",
	}, nil
}

func (n *Node) awaitNeighbour(ctx context.Context) error {
	n.host.Rest()
	for {
		hold, err := n.findHold(ctx)
		if hold == nil {
			n.known.heldBack = false
			return err
		}
		n.heldSince = cmp.Or(n.heldSince, time.Now())
		if stalled := min(time.Since(n.heldSince), time.Since(*n.progress.Load())); stalled >= n.Options.WaitTimeout {
			return problem.New("waited %s for %s", n.Options.WaitTimeout, hold.waitsFor).Then("%s", hold.remedy)
		}
		n.journal.Doing("waiting for " + hold.waitsFor)
		before := n.watched
		if err := n.awaitChange(ctx, poolLookInterval); err != nil || n.watched != before { // a node that has changed is observed again
			return err
		}
	}
}
