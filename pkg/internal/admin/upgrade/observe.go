package upgrade

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/upgrade/health"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// State is where the node stands, by what this run last saw.
func (n *Node) State() lifecycle.State { return lifecycle.StateOf(n.observation()) }

func (n *Node) observation() lifecycle.Observation {
	o := lifecycle.Observation{Errand: n.Errand, Lease: n.lease, Reached: n.known.reached, TookOut: n.tookOut}
	if o.Reached == lifecycle.AtStart {
		return o
	}
	o.Record, o.HookOwed = n.marks.Kind(), n.hookOwed()
	o.Install, o.HostBusy = n.install(), n.facts.Installing || n.facts.Stopping
	if o.Reached >= lifecycle.AtPlanned && n.Result.Plan != nil {
		o.Work, o.Obstacle = workOf(n.Result.Plan), obstacles[n.known.situation]
		o.Healthy, o.Leftovers = n.look().MissingHealth() == "", n.hasLeftovers()
		o.Watch, o.Displaced, o.HeldBack = n.aftermath(), n.displaced(), n.known.heldBack
	}
	return o
}

func workOf(plan *noderesult.NodePlan) lifecycle.Work {
	switch {
	case plan.Disruptive():
		return lifecycle.Disruptive
	case plan.InPlace:
		return lifecycle.InPlace
	}
	return lifecycle.NoWork
}

var obstacles = map[health.Situation]lifecycle.Obstacle{
	health.Drifted:    lifecycle.ObstacleDrift,
	health.MCDBusy:    lifecycle.ObstacleMCO,
	health.TurnToCome: lifecycle.ObstacleMCO,
}

func (n *Node) install() lifecycle.Install {
	run := n.facts.Run
	if run == nil || run.Unattended || run.To != n.job.To || run.Rollback != n.job.Rollback {
		return lifecycle.NoInstall
	}
	followed, status := run.Started.Equal(n.known.following), n.facts.InstallStatus()
	noProofCanCome := status == hoststate.InEffect && n.facts.MCDRunning && n.look().IdleAndDegraded() // a plan finds out why
	if !followed && (n.marks.Run() == nil || noProofCanCome) {
		return lifecycle.NoInstall
	}
	goesOn := followed || n.facts.Installing
	switch {
	case status == hoststate.InEffect:
		return lifecycle.InstallBooted
	case status == hoststate.AwaitingReboot && (goesOn || n.facts.Stopping):
		return lifecycle.InstallRebooting
	case goesOn:
		return lifecycle.InstallRunning
	}
	return lifecycle.NoInstall
}

// observe reads the Node and the host afresh, and gives up whatever this run knew that they contradict.
func (n *Node) observe(ctx context.Context) error {
	switch n.State() {
	case lifecycle.Unidentified, lifecycle.Unleased, lifecycle.Held, lifecycle.Dropped:
		return nil
	}
	n.watched, n.observedAt = outlineOf(n.View.Now().Node(n.Result.Node)), time.Now()
	if err := n.marks.Read(ctx); err != nil {
		return err
	}
	// A host that is about to reboot has nothing new to say, and a confirmed node must not stay cordoned for want of SSH.
	if n.State() != lifecycle.Rebooting && n.known.reached < lifecycle.AtConfirmed && !n.State().Watched() {
		if err := n.askFacts(ctx); err != nil {
			return err
		}
	}
	return n.review()
}

func (n *Node) askFacts(ctx context.Context) error {
	facts, err := n.host.Facts(ctx)
	if err == nil {
		n.facts = facts
	}
	return err
}

// awaitChange returns when the watch shows the Node changed, or after the limit, which is no error.
func (n *Node) awaitChange(ctx context.Context, limit time.Duration) error {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		sight := n.View.Now()
		if now := outlineOf(sight.Node(n.Result.Node)); now != n.watched {
			n.watched = now
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-timer.C:
			return nil
		case <-sight.Changed:
		}
	}
}

// edit changes the Node. It outlasts an interrupt, or there could be a cordon that this run does not know of.
func (n *Node) edit(change func(*corev1.Node, *cluster.Edit) error) error {
	return n.marks.Edit(n.leased(), change)
}

// expectHost tells the connection which Node it is for, and whether that may be rebooting.
func (n *Node) expectHost() {
	permit, _ := n.permit.Current()
	takenOut := n.marks.Run() != nil || nodestate.Updating(n.marks.Node()) || permit.Now.Has(lifecycle.TakeOut)
	n.host.Expect(n.marks.Node(), n.Errand == lifecycle.ToUpgrade && takenOut)
}
