package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/admin/upgrade/health"
	"rhel-upgrade/pkg/internal/admin/upgrade/pools"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

const (
	// A kubelet that cannot start tells the API server nothing, so a node in mid-update has to be asked.
	hostLookInterval = time.Second
	// poolLookInterval is for a node that the MCO has not got to.
	poolLookInterval = 5 * time.Second
	slowReboot       = 10 * time.Minute
)

// awaitMCO lets the MCO do its part, holding no cordon and no turn meanwhile.
func (n *Node) awaitMCO(ctx context.Context) error {
	if err := n.backOut(ctx); err != nil {
		return err
	}
	var patience schedule.Patience
	wasDegraded := n.look().IdleAndDegraded()
	for first := true; ; first = false {
		l := n.look()
		l.Drift = false // what the plan saw may have been MCD's own writing
		now, err := l.Situation()
		if err != nil {
			return err
		}
		// A new plan will find the drift that this one did not see.
		degraded := l.IdleAndDegraded()
		if now == health.Ready || degraded && !wasDegraded {
			return errLookAgain
		}
		wasDegraded = degraded

		sight := n.View.Now()
		stalled := time.Since(patience.Note(n.Pool(sight, n.Result.Pool), time.Now()))
		// A node that goes down while we wait may only be rebooting.
		if err := n.checkMCOMoves(sight, now, stalled, first || stalled >= slowReboot); err != nil {
			return err
		}
		if err := n.awaitMCOsNextStep(ctx, n.Options.WaitTimeout-stalled); err != nil {
			return err
		}
	}
}

func (n *Node) awaitMCOsNextStep(ctx context.Context, limit time.Duration) error {
	interval := poolLookInterval
	if nodestate.Unavailable(n.marks.Node()) {
		interval = hostLookInterval
	}
	n.host.Rest()
	before := outlineOf(n.marks.Node())
	if err := cmp.Or(n.awaitChange(ctx, min(interval, limit)), n.marks.Read(ctx)); err != nil {
		return err
	}
	if outlineOf(n.marks.Node()) == before && !nodestate.Unavailable(n.marks.Node()) {
		return nil
	}
	if err := n.askFacts(ctx); err != nil && !n.host.Connected() { // on a live connection it is a host that is shutting down
		return err
	}
	return nil
}

// checkMCOMoves says what the node waits for, and gives up on a pool that will not move or has not for too long.
func (n *Node) checkMCOMoves(sight *cluster.Sight, now health.Situation, stalled time.Duration, settled bool) error {
	out := pools.Unavailable(sight, n.Result.Pool)
	if now == health.TurnToCome && slices.ContainsFunc(out, nodestate.Failing) {
		n.journal.Doing(sight.Qualify("waiting for " + string(now) + "; unavailable: " + pools.DescribeUnavailable(sight, out)))
	} else {
		n.journal.Doing(sight.Qualify("waiting for " + string(now)))
	}
	blocking := slices.DeleteFunc(slices.Clone(out), func(other *corev1.Node) bool {
		_, chosen := n.chosen.Load(other.Name)
		return chosen || !needsHelp(other, n.job.To)
	})
	mcosLimit := pools.Describe(sight.Snapshot, n.Result.Pool, sight.Members()[n.Result.Pool], nil).MaxUnavailable
	switch {
	case now == health.TurnToCome && settled && !nodestate.Updating(n.marks.Node()) && len(blocking) >= mcosLimit:
		return problem.New("pool %s is stalled by %s, which this run does not include", n.Result.Pool, pools.DescribeUnavailable(sight, blocking)).
			Then("%s", cmp.Or(pools.RemedyFor(sight, blocking), "rhel-upgrade --pool "+n.Result.Pool))
	case stalled >= n.Options.WaitTimeout:
		return problem.New("waited %s for %s, and pool %s did not move (out of service: %s)", n.Options.WaitTimeout, now, n.Result.Pool, pools.DescribeUnavailable(sight, out)).
			Then("see what holds it up with rhel-upgrade status")
	}
	return nil
}

func needsHelp(node *corev1.Node, to release.Minor) bool {
	if nodestate.Failing(node) {
		return true
	}
	kubelet, _ := release.KubeMinor(node.Status.NodeInfo.KubeletVersion)
	armed, _ := nodestate.ReadArmed(node)
	inHand := node.Annotations[nodestate.RunAnnotation] != "" || armed != nil && armed.To == to && armed.Patch == 0
	return gate.OSOf(node) == gate.RHEL && !nodestate.Ready(node) && kubelet < to.Kube() && !inHand
}

// WarnOfWhoIsNext is for a node that stalls its pool: with it back, the MCO takes down another that this run will not bring back.
// othersStay says that the run will take no node that is in service.
func (n *Node) WarnOfWhoIsNext(othersStay bool) {
	repairing, upgrading := n.Errand == lifecycle.ToRepair, n.Result.Plan != nil && n.Result.Plan.Work && !n.job.Rollback && len(n.Result.Problems) == 0
	if !repairing && !upgrading || nodestate.Ready(n.marks.Node()) && !nodestate.Failing(n.marks.Node()) {
		return
	}
	sight := n.View.Now()
	pool, _ := sight.PoolOf(n.marks.Node())
	if pool == nil || pool.Spec.Paused {
		return
	}
	var next []string
	for _, other := range sight.Members()[pool.Name] {
		_, chosen := n.chosen.Load(other.Name)
		kubelet, _ := release.KubeMinor(other.Status.NodeInfo.KubeletVersion)
		armed, _ := nodestate.ReadArmed(other)
		waiting := other.Name != n.marks.Node().Name && other.Annotations[nodestate.DesiredConfig] != pool.Spec.Configuration.Name
		if waiting && (othersStay || !chosen) && gate.OSOf(other) == gate.RHEL && kubelet < n.job.To.Kube() && !armed.WaitsForMinor(n.job.To) {
			next = append(next, other.Name)
		}
	}
	if len(next) > 0 {
		n.journal.Warn(fmt.Sprintf("once this node is back, the MCO will reboot the next one into the new config, and its old kubelet may not start either. "+
			"To prevent that, first run rhel-upgrade arm --to %s --node %s; or take them all with rhel-upgrade --pool %s", n.job.To, strings.Join(next, ","), pool.Name))
	}
}
