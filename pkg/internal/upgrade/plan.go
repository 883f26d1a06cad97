package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// plan finds out what is to be done, and runs every check that can be run now.
func (n *Node) plan(ctx context.Context) (err error) {
	snapshot, _ := n.View.Now()
	clusterRelease, err := release.ParseMinor(snapshot.Release())
	if err != nil {
		return problem.New("the cluster's release is unknown: %v", err).Then("oc get clusterversion version")
	}
	n.job.To = cmp.Or(n.Options.To, clusterRelease)
	if err := n.job.To.Supported(); err != nil {
		return err
	} else if n.job.To < clusterRelease {
		return problem.New("the cluster is at %s, already past %s", clusterRelease, n.job.To).Then("use --to %s", clusterRelease)
	}
	if err := n.refresh(ctx); err != nil {
		return err
	}
	if n.plannedBoot = n.facts.BootID; n.Command == CommandArm {
		if err := n.checkArmable(); err != nil {
			return err
		}
	}
	plan := &NodePlan{Plan: agent.Plan{To: n.job.To}, Work: true}
	n.situation = ready
	// A node that came back only after the last run had given up needs nothing but its proof, and no repositories.
	late := n.record != nil && n.record.Step == "confirm" && n.record.To == n.job.To && n.look().missingProof() == ""
	if (n.resuming || late) && n.Command != CommandArm {
		plan.Waits = "an earlier run's install to be followed to its end"
		n.Result.Plan, n.Result.Order = plan, n.look().order(ready)
		return n.describeJob(ctx, snapshot)
	}

	if err := n.describeJob(ctx, snapshot); err != nil {
		return err
	}
	if err := n.call(ctx, agent.Request{Op: agent.OpPlan, Job: n.job}, &plan.Plan); err != nil {
		return err
	}
	n.Result.Plan = plan
	var refusals []error
	if n.Command != CommandArm && n.Command != CommandStage && n.job.To == clusterRelease { // preparing ahead does not depend on how things stand today
		n.situation, err = n.look().situation()
		refusals = []error{checkAPIServer(snapshot, n.job.To), err, n.look().checkDaemon(), n.predictDrain(ctx, plan)}
	}
	// The cluster's reasons first: on a paused pool, say, the rest is beside the point.
	var found problems
	for _, refusal := range refusals {
		if refusal != nil {
			found = append(found, problem.From(refusal))
		}
	}
	found = append(found, plan.Problems...)
	if n.warn(plan.Warnings...); len(found) == 0 {
		n.warnOfForceFile()
	}
	plan.Problems, plan.Warnings = nil, nil // the result has them
	plan.Waits, plan.Work = string(n.situation), plan.Disruptive() || n.mustWait() || n.record != nil
	n.Result.Order = n.look().order(n.situation)
	if len(found) > 0 {
		return found
	}
	return nil
}

// refresh reads the Node and the host again, waiting out a shutdown or an unattended install.
func (n *Node) refresh(ctx context.Context) (err error) {
	for {
		if n.node, err = n.Cluster.Node(ctx, n.Result.Node); err != nil {
			return err
		}
		if n.record, err = nodestate.ReadRun(n.node); err != nil {
			return err
		}
		if err := n.askFacts(ctx, agent.OpFacts); err != nil {
			return err
		}
		run := n.facts.Run
		n.resuming = run != nil && n.record != nil && !run.Unattended && run.To == n.job.To &&
			(n.facts.Installing || n.facts.Rebooted() || run.Complete() && n.facts.Stopping)
		if n.resuming || !n.facts.Installing && !n.facts.Stopping {
			return nil
		}
		n.Doing("waiting for the host, which is installing or shutting down")
		if err := n.nap(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (n *Node) look() look {
	snapshot, _ := n.View.Now()
	l := look{snapshot: snapshot, node: n.node, facts: n.facts, to: n.job.To}
	if plan := n.Result.Plan; plan != nil {
		l.drift, l.disruptive = len(plan.Drift) > 0, plan.Disruptive()
	}
	return l
}

// lookNow has the Node as the watch last showed it.
func (n *Node) lookNow() look {
	l := n.look()
	l.node = n.current()
	return l
}

// describeJob gathers what the host has to be told.
func (n *Node) describeJob(ctx context.Context, snapshot *gate.Snapshot) error {
	pulls, err := n.readPulls(ctx)
	if err != nil {
		return err
	}
	pods, err := n.Cluster.Pods(ctx, n.Result.Node)
	if err != nil {
		return fmt.Errorf("list the node's pods: %w", err)
	}
	n.job = agent.Job{
		To: n.job.To, Packages: n.Options.Packages, Fresh: n.Command == CommandStage || n.Command == CommandArm,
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

// predictDrain refuses a drain that a budget will never allow.
func (n *Node) predictDrain(ctx context.Context, plan *NodePlan) error {
	if !plan.Disruptive() || nodestate.DrainedByMCO(n.node) {
		return nil
	}
	pods, err := n.Cluster.Evictable(ctx, n.Result.Node)
	if err == nil {
		plan.Blockers, err = n.Cluster.Blockers(ctx, pods)
	}
	for _, blocker := range plan.Blockers {
		if blocker.Permanent && !n.Options.TryBlockedDrain {
			return problem.New("disruption budget %s allows no eviction even with all its pods healthy, so %s could not be drained", blocker.Budget, strings.Join(blocker.Pods, ", ")).
				Then("relax the budget or add a replica; if an operator moves these pods once the node is cordoned, pass --try-blocked-drain")
		}
	}
	return err
}
