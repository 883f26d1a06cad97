package upgrade

import (
	"context"
	"fmt"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/upgrade/health"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// plan finds out what is to be done, and runs every check that can be run now.
func (n *Node) plan(ctx context.Context) error {
	finishing := n.keepToUnfinishedRelease()
	n.job.Patch = n.patchOfJob()
	l := n.look()
	clusterRelease, err := release.ParseMinor(l.Snapshot.Release())
	if err != nil {
		return problem.New("the cluster's release is unknown: %v", err).Then("oc get clusterversion version")
	} else if err := n.job.To.Supported(); err != nil {
		return err
	} else if n.job.To < clusterRelease && !finishing {
		return problem.New("the cluster is at %s, already past %s", clusterRelease, n.job.To).Then("use --to %s", clusterRelease)
	}
	n.Result.Pool = l.PoolName()
	n.known = knowledge{
		reached: n.known.reached, basis: basis{n.facts.BootID, n.Result.Pool, mcoProgressOf(n.marks.Node()), n.facts.KubeletActive}, hooked: map[string]bool{},
		returning: n.known.returning,
	}
	if n.Options.Arming {
		if err := n.checkArmable(); err != nil {
			return err
		}
	}
	if err := n.describeJob(ctx, l.Snapshot); err != nil {
		return err
	}
	n.warnOfUnservedSoak()
	n.warnOfDebt()
	if n.marks.Run() != nil && n.marks.Run().Problem != "" && !n.facts.Run.HalfInstalled() && !n.turnedBack() {
		n.journal.Warn("an earlier run failed: " + n.marks.Run().Problem)
	}

	// What an earlier run installed needs no repositories, also if the node came back only after that run had given up.
	underWay := n.install() != lifecycle.NoInstall
	if underWay {
		n.known.following = n.facts.Run.Started
	}
	if underWay && n.marks.Run() != nil && n.marks.Run().Problem == "" { // its entry in the history has no end yet
		n.journal.ContinueEntry(n.facts.Run.Entry)
	}
	if underWay || n.cameBackLate(ctx) {
		n.Result.Plan = &noderesult.NodePlan{Plan: agent.Plan{To: n.job.To, Patch: n.job.Patch, Rollback: n.job.Rollback}, Work: true, FollowsInstall: true}
		n.Result.Plan.Waits = "an earlier run's install to be followed to its end"
		n.Result.Order = l.Order(health.Ready)
		return nil
	}

	plan := &noderesult.NodePlan{}
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpPlan, Job: n.job}, &plan.Plan); err != nil {
		return err
	}
	n.Result.Plan = plan
	// Preparing ahead does not depend on how things stand today.
	today := (n.Errand == lifecycle.ToUpgrade || n.Errand == lifecycle.ToPlan) && n.job.To == clusterRelease && !n.plansAhead()
	return n.checkPlan(ctx, plan, today)
}

// plansAhead reports whether --to names a release whose config the node has yet to get.
func (n *Node) plansAhead() bool {
	hasConfig, err := n.look().HasConfig()
	return n.Options.To.Minor != 0 && !hasConfig && err == nil
}

// cameBackLate is false while anything is amiss, as the cure may be other packages.
func (n *Node) cameBackLate(ctx context.Context) bool {
	if n.job.Rollback || n.marks.Run() == nil || n.marks.Run().Rollback || n.marks.Run().Step != "confirm" || n.marks.Run().To != n.job.To || n.look().MissingEvidence() != "" {
		return false
	}
	missing, err := n.checks.MissingOfBefore(ctx, n.look())
	return missing == "" && err == nil
}

// keepToUnfinishedRelease is for a host that was half installed when the cluster moved on. Its config is still the old release's.
func (n *Node) keepToUnfinishedRelease() bool {
	run := n.facts.Run
	if run.HalfInstalled() && run.To < n.job.To && n.Options.To.Minor == 0 && (n.Errand == lifecycle.ToUpgrade || n.Errand == lifecycle.ToPlan) {
		n.journal.Warn(fmt.Sprintf("the unfinished install of %s comes first; upgrade the node to %s afterwards", run.To, n.job.To))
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
		n.known.situation, situationErr = l.Situation()
		refusals := []error{
			health.CheckAPIServer(l.Snapshot, n.job.To), situationErr, l.CheckDaemon(),
			n.predictDrain(ctx, plan), n.checkHealthCheck(ctx, plan), n.checkOwnPod(ctx, plan),
		}
		if n.Errand == lifecycle.ToUpgrade { // a plan may be for another day
			refusals = append(refusals, n.checkLogin(ctx, plan))
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		for _, refusal := range refusals {
			if refusal != nil {
				found = append(found, problem.From(refusal))
			}
		}
	}
	found = append(found, plan.Problems...)
	n.journal.Warn(plan.Warnings...)
	if len(found) == 0 {
		n.warnOfForceFile()
	}
	plan.Problems, plan.Warnings = nil, nil // the result has them
	plan.Waits, plan.Work = string(n.known.situation), plan.Installs() || plan.Arming || n.known.situation != health.Ready || n.marks.Run() != nil || n.hookOwed()
	hasConfig, unknown := l.HasConfig()
	plan.AfterMCO = !hasConfig && unknown == nil && plan.Disruptive() && !plan.Arming
	n.Result.Order = l.Order(n.known.situation)
	if len(found) > 0 {
		return found
	}
	return nil
}

func (n *Node) look() health.Look {
	l := health.Look{Snapshot: n.View.Now().Snapshot, Node: n.marks.Node(), Record: n.marks.Run(), Facts: n.facts, To: n.job.To, Patch: n.job.Patch}
	l.Undoing = n.job.Rollback && n.marks.PackagesChanged()
	if plan := n.Result.Plan; plan != nil {
		l.Drift, l.Disruptive, l.InPlace = len(plan.Drift) > 0, plan.Disruptive(), plan.InPlace
	}
	return l
}

func (n *Node) warnOfForceFile() {
	if n.facts.ForceFile {
		found := health.ForceFileProblem()
		n.journal.Warn(found.Cause + "; " + found.Next)
	}
}
