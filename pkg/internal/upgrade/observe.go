package upgrade

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/noderesult"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
)

// State is where the node stands, by what this run last saw.
func (n *Node) State() lifecycle.State {
	o := lifecycle.Observation{Errand: n.Errand, Lease: n.lease, Reached: n.known.reached, TookOut: n.tookOut}
	if o.Reached == lifecycle.AtStart {
		return lifecycle.StateOf(o)
	}
	o.Record, o.HookOwed, o.Install, o.HostBusy = n.recordKind(), n.hookOwed(), n.install(), n.facts.Installing || n.facts.Stopping
	if o.Reached >= lifecycle.AtPlanned && n.Result.Plan != nil {
		o.Work, o.Obstacle = workOf(n.Result.Plan), obstacles[n.known.situation]
		o.Healthy, o.Leftovers = n.look().missingHealth() == "", n.hasLeftovers()
		o.Watch, o.Displaced = n.aftermath(), n.displaced()
	}
	return lifecycle.StateOf(o)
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

var obstacles = map[situation]lifecycle.Obstacle{drifted: lifecycle.ObstacleDrift, mcdBusy: lifecycle.ObstacleMCO, turnToCome: lifecycle.ObstacleMCO}

func (n *Node) recordKind() lifecycle.Record {
	switch {
	case n.record == nil:
		return lifecycle.NoRecord
	case n.record.Changed && n.record.InPlace:
		return lifecycle.RecordInPlace
	case n.record.Changed || hasHadItsTurn(n.node, n.record):
		return lifecycle.RecordBinding
	}
	return lifecycle.RecordStray
}

func (n *Node) install() lifecycle.Install {
	run := n.facts.Run
	if run == nil || run.Unattended || run.To != n.job.To || run.Rollback != n.job.Back {
		return lifecycle.NoInstall
	}
	switch followed := run.Started.Equal(n.known.following); {
	case !followed && n.record == nil:
	case !followed && n.facts.InEffect() && n.facts.MCDRunning && n.look().idleAndDegraded(): // no proof can come, and a plan finds out why
	case n.facts.InEffect():
		return lifecycle.InstallBooted
	case run.Complete() && (followed || n.facts.Installing || n.facts.Stopping):
		return lifecycle.InstallRebooting
	case followed || n.facts.Installing:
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
	if err := n.readNode(ctx); err != nil {
		return err
	}
	// A host that is about to reboot has nothing new to say, and a confirmed node must not stay cordoned for want of SSH.
	if n.State() != lifecycle.Rebooting && n.known.reached < lifecycle.AtConfirmed && !n.State().Watched() {
		if err := n.askFacts(ctx); err != nil {
			return err
		}
	}
	return n.checkKnowledge()
}

func (n *Node) readNode(ctx context.Context) error {
	node, err := n.Cluster.Node(ctx, n.Result.Node)
	if apierrors.IsNotFound(err) {
		return problem.New("node %s has been deleted", n.Result.Node).Then("rhel-upgrade status lists the nodes")
	} else if err != nil {
		return err
	}
	return n.noteNode(node)
}

func (n *Node) noteNode(node *corev1.Node) error {
	n.node = node
	var runErr, owedErr, watchErr error
	n.record, runErr = nodestate.ReadRun(node)
	n.owed, owedErr = nodestate.ReadOwed(node)
	n.watch, watchErr = nodestate.ReadWatch(node)
	permit, _ := n.allowed.current()
	n.host.Expect(node, n.Errand == lifecycle.ToUpgrade && (n.record != nil || nodestate.Updating(node) || permit.Now.Has(lifecycle.TakeOut)))
	return cmp.Or(runErr, owedErr, watchErr)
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
	return n.editWithin(n.leased(), change)
}

func (n *Node) editWithin(ctx context.Context, change func(*corev1.Node, *cluster.Edit) error) error {
	var outSince time.Time
	node, err := n.Cluster.EditNode(ctx, n.Result.Node, func(node *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil && edit.Cordoned && (!edit.Run.InPlace || edit.Run.OwnsCordon) {
			outSince = edit.Run.Started
		}
		err := change(node, edit)
		n.Result.Changed = n.Result.Changed || err == nil && edit.Cordoned != node.Spec.Unschedulable
		return err
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	if err = n.noteNode(node); n.record == nil && !outSince.IsZero() {
		n.outOfService += time.Since(outSince)
	}
	return err
}
