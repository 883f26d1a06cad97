package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/noderesult"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// EarlierInstall is what a node waits for that cannot be planned for until a run has been finished.
const EarlierInstall = "an earlier run's install to be followed to its end"

// plan finds out what is to be done, and runs every check that can be run now.
func (n *Node) plan(ctx context.Context) error {
	finishing := n.keepToUnfinishedRelease()
	l := n.look()
	clusterRelease, err := release.ParseMinor(l.snapshot.Release())
	if err != nil {
		return problem.New("the cluster's release is unknown: %v", err).Then("oc get clusterversion version")
	} else if err := n.job.To.Supported(); err != nil {
		return err
	} else if n.job.To < clusterRelease && !finishing {
		return problem.New("the cluster is at %s, already past %s", clusterRelease, n.job.To).Then("use --to %s", clusterRelease)
	}
	n.Result.Pool = l.poolName()
	n.known = knowledge{
		reached: lifecycle.AtIdentified, basis: basis{n.facts.BootID, n.Result.Pool, mcoProgressOf(n.node), n.facts.KubeletActive}, hooked: map[string]bool{},
		returning: n.known.returning,
	}
	if n.Errand == lifecycle.ToArm {
		if err := n.checkArmable(); err != nil {
			return err
		}
	}
	if err := n.describeJob(ctx, l.snapshot); err != nil {
		return err
	}
	n.warnOfUnservedSoak()
	if n.warnOfDebt(); n.record != nil && n.record.Problem != "" && !n.facts.Run.HalfInstalled() && !n.TurnedBack() {
		n.warn("an earlier run failed: " + n.record.Problem)
	}

	// What an earlier run installed needs no repositories, also if the node came back only after that run had given up.
	underWay := n.install() != lifecycle.NoInstall
	if underWay {
		n.known.following = n.facts.Run.Started
	}
	if underWay && n.record != nil && n.record.Problem == "" { // its entry in the history has no end yet
		n.entry = cmp.Or(n.entry, n.facts.Run.Entry)
	}
	if underWay || n.cameBackLate(ctx) {
		n.Result.Plan = &noderesult.NodePlan{Plan: agent.Plan{To: n.job.To, Back: n.job.Back}, Work: true, Waits: EarlierInstall}
		n.Result.Order = l.order(ready)
		return n.reach(lifecycle.AtPlanned, nil)
	}

	plan := &noderesult.NodePlan{}
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpPlan, Job: n.job}, &plan.Plan); err != nil {
		return err
	}
	n.Result.Plan = plan
	// Preparing ahead does not depend on how things stand today.
	today := (n.Errand == lifecycle.ToUpgrade || n.Errand == lifecycle.ToPlan) && n.job.To == clusterRelease
	return n.reach(lifecycle.AtPlanned, n.checkPlan(ctx, plan, today))
}

// cameBackLate is false while anything is amiss, as the cure may be other packages.
func (n *Node) cameBackLate(ctx context.Context) bool {
	if n.job.Back || n.record == nil || n.record.Rollback || n.record.Step != "confirm" || n.record.To != n.job.To || n.missingEvidence(n.look()) != "" {
		return false
	}
	missing, err := n.missingOfBefore(ctx)
	return missing == "" && err == nil
}

// recordToUndo is the only upgrade that a rollback may undo, or zero. The admin may also go back past a reboot that cured nothing.
func (n *Node) recordToUndo() (started time.Time) {
	if n.record != nil && !n.record.Rollback && (!n.record.Changed || n.TurnedBack()) {
		return n.record.Started
	}
	return started
}

// keepToUnfinishedRelease is for a host that was half installed when the cluster moved on. Its config is still the old release's.
func (n *Node) keepToUnfinishedRelease() bool {
	run := n.facts.Run
	if run.HalfInstalled() && run.To < n.job.To && n.Options.To == 0 && (n.Errand == lifecycle.ToUpgrade || n.Errand == lifecycle.ToPlan) {
		n.warn(fmt.Sprintf("the unfinished install of %s comes first; upgrade the node to %s afterwards", run.To, n.job.To))
		n.job.To = run.To
	}
	return run != nil && run.Changed && run.To == n.job.To
}

func (n *Node) checkPlan(ctx context.Context, plan *noderesult.NodePlan, today bool) error {
	// The cluster's reasons first: on a paused pool, say, the rest is beside the point.
	var found problems
	l := n.look()
	for _, refusal := range []error{n.checkReboot(plan), n.checkApproved(plan)} {
		if refusal != nil {
			plan.Problems = append(plan.Problems, problem.From(refusal))
		}
	}
	if today {
		var situationErr error
		n.known.situation, situationErr = l.situation()
		drainErr := n.predictDrain(ctx, plan)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for _, refusal := range []error{checkAPIServer(l.snapshot, n.job.To), situationErr, l.checkDaemon(), drainErr} {
			if refusal != nil {
				found = append(found, problem.From(refusal))
			}
		}
	}
	found = append(found, plan.Problems...)
	if n.warn(plan.Warnings...); len(found) == 0 {
		n.warnOfForceFile()
	}
	plan.Problems, plan.Warnings = nil, nil // the result has them
	plan.Waits, plan.Work = string(n.known.situation), plan.Installs() || n.known.situation != ready || n.record != nil || n.hookOwed()
	n.Result.Order = l.order(n.known.situation)
	if len(found) > 0 {
		return found
	}
	return nil
}

func (n *Node) look() look {
	l := look{snapshot: n.View.Now().Snapshot, node: n.node, facts: n.facts, to: n.job.To, undoing: n.job.Back && n.record != nil && n.record.Changed}
	if plan := n.Result.Plan; plan != nil {
		l.drift, l.disruptive, l.inPlace = len(plan.Drift) > 0, plan.Disruptive(), plan.InPlace
	}
	return l
}

// describeJob gathers what the host has to be told.
func (n *Node) describeJob(ctx context.Context, snapshot *gate.Snapshot) error {
	approved, err := n.approvedChanges()
	if err != nil {
		return err
	}
	pulls, err := n.readPulls(ctx)
	if err != nil {
		return err
	}
	pods, err := n.Cluster.Pods(ctx, n.Result.Node)
	if err != nil {
		return fmt.Errorf("list the node's pods: %w", err)
	}
	n.job = agent.Job{
		To: n.job.To, Packages: n.Options.Packages, Change: n.Options.Change, Approved: approved, InPlace: n.wishesInPlace() && n.doubts() == nil,
		Fresh: n.Options.Fresh || n.Errand == lifecycle.ToStage || n.Errand == lifecycle.ToArm,
		Back:  n.job.Back, Named: n.Options.Named, Record: n.recordToUndo(), Rollback: n.Options.Rollback, InstallTimeout: n.Options.InstallTimeout,
		Proxy: pulls.Proxy.OverriddenBy(n.Options.Proxy, n.Options.PreferClusterProxy), CABundle: pulls.CABundle, NoTLSVerify: n.Options.NoTLSVerify,
		Images: pulls.MCDImages, CourtesyImages: pulls.DaemonSetImages(pods.Items),
	}
	if pool, _ := snapshot.PoolOf(n.node); pool != nil {
		l, target := n.look(), pool.Spec.Configuration.Name
		if !l.isOfRelease(l.config()) && l.isOfRelease(describeConfig(snapshot.Config(target))) {
			if n.job.NextConfig, err = n.readConfig(ctx, target); err != nil {
				return err
			}
		}
	}
	return n.addFallbackConfig(ctx)
}

func (n *Node) addFallbackConfig(ctx context.Context) (err error) {
	if n.facts.Config == nil {
		n.job.FallbackConfig, err = n.readConfig(ctx, n.node.Annotations[nodestate.CurrentConfig])
	}
	return err
}
