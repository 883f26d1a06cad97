package upgrade

import (
	"context"
	"time"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/admin/upgrade/cordon"
)

// A kubelet that stops for good tells the API server nothing more, so a queued node that is not Ready is asked this often.
const queuedLookInterval = 15 * time.Second

// Candidate describes the node to the schedule.
func (n *Node) Candidate() schedule.Candidate {
	c := schedule.Candidate{
		Name: n.Result.Name(), Pool: n.Result.Pool, Order: n.Result.Order, State: n.State(),
		Begun: n.marks.Run() != nil, Bounced: n.bounced, Displaced: n.displaced() && !n.Over(),
	}
	c.Change, c.HasPackages = n.proof()
	if n.marks.Node() != nil && n.facts != nil {
		c.Standing = n.standing()
	}
	return c
}

// Fate says what has become of it.
func (n *Node) Fate() schedule.Fate {
	plan := n.Result.Plan
	return schedule.Fate{
		Outcome: outcomeOf(n.Result.Outcome), TurnedBack: n.turnedBack(), Unwatched: n.Result.Unfinished != "",
		BadInstall: n.badInstall,
		Installed:  n.installed, Soaked: n.Result.Soaked, OwesSoak: n.owesSoak(),
		Planned: plan != nil, HasWork: plan != nil && plan.Installs(),
	}
}

// Queue tells the admin why the node does not have its turn.
func (n *Node) Queue(text string) {
	n.journal.TurnTo("claim", true)
	n.journal.Doing(text)
}

// Disturbed reports whether a node that waits for its turn has to be observed again.
func (n *Node) Disturbed(sight *cluster.Sight) bool {
	now := outlineOf(sight.Node(n.Result.Node))
	return n.leased().Err() != nil || now != n.watched || !now.ready && time.Since(n.observedAt) >= queuedLookInterval
}

// claim takes the turn that the permit gives, unless a neighbour has to come first.
func (n *Node) claim(ctx context.Context) error {
	if err := n.checkLogin(ctx, n.Result.Plan); err != nil {
		return err
	}
	hold, err := n.findHold(ctx)
	if hold != nil {
		return errHeldBack
	}
	return err
}

// standing has a node that is changed in place wait for room however it stands, since it goes on serving.
func (n *Node) standing() schedule.Standing {
	if n.inPlace() {
		return min(cordon.StandingOf(n.marks.Node(), n.marks.Run(), n.facts), schedule.Cordoned)
	}
	return cordon.StandingOf(n.marks.Node(), n.marks.Run(), n.facts)
}
