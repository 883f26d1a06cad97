package upgrade

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/schedule"
)

// A kubelet that stops for good tells the API server nothing more, so a queued node that is not Ready is asked this often.
const queuedLookInterval = 15 * time.Second

// Candidate describes the node to the schedule.
func (n *Node) Candidate() schedule.Candidate {
	c := schedule.Candidate{
		Name: n.Result.Name(), Pool: n.Result.Pool, Order: n.Result.Order, State: n.State(),
		Begun: n.record != nil, Bounced: n.bounced, Tried: n.tried(), Displaced: n.displaced() && !n.Over(),
	}
	if c.State == lifecycle.Queued {
		c.Standing = n.standing()
	}
	return c
}

// Disturbed reports whether a node that waits for its turn has to be observed again.
func (n *Node) Disturbed(sight *cluster.Sight) bool {
	now := outlineOf(sight.Node(n.Result.Node))
	return n.leased().Err() != nil || now != n.watched || !now.ready && time.Since(n.observedAt) >= queuedLookInterval
}

// claim takes the turn that the permit gives.
func (n *Node) claim(context.Context) error { return n.reach(lifecycle.AtAdmitted, nil) }

// standing has a node that is changed in place wait for room however it stands, since it goes on serving.
func (n *Node) standing() schedule.Standing {
	if n.inPlace() {
		return min(standingOf(n.node, n.record, n.facts), schedule.Cordoned)
	}
	return standingOf(n.node, n.record, n.facts)
}

// standingOf believes that a node is down only if the host agrees. NotReady alone may be a blip on a node that is serving.
func standingOf(node *corev1.Node, record *nodestate.Run, facts *agent.Facts) schedule.Standing {
	switch {
	case hasHadItsTurn(node, record), nodestate.Down(node) && !facts.KubeletActive:
		return schedule.Down
	case !nodestate.Ready(node) && nodestate.DrainedByMCO(node): // a kubelet that keeps crashing is active for moments
		return schedule.Down
	case node.Spec.Unschedulable && (record == nil || !record.OwnsCordon): // ours is what raised the count
		return schedule.Cordoned
	}
	return schedule.InService
}

func hasHadItsTurn(node *corev1.Node, record *nodestate.Run) bool {
	return record != nil && !record.InPlace && record.Step != nodestate.StepCordon && node.Spec.Unschedulable
}
