package upgrade

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
	"rhel-upgrade/pkg/internal/schedule"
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
	wasDegraded := n.look().idleAndDegraded()
	for first := true; ; first = false {
		l := n.look()
		l.drift = false // what the plan saw may have been MCD's own writing
		now, err := l.situation()
		if err != nil {
			return err
		}
		// A new plan will find the drift that this one did not see.
		degraded := l.idleAndDegraded()
		if now == ready || degraded && !wasDegraded {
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
	if nodestate.Unavailable(n.node) {
		interval = hostLookInterval
	}
	n.host.Rest()
	before := outlineOf(n.node)
	if err := cmp.Or(n.awaitChange(ctx, min(interval, limit)), n.readNode(ctx)); err != nil {
		return err
	}
	if outlineOf(n.node) == before && !nodestate.Unavailable(n.node) {
		return nil
	}
	if err := n.askFacts(ctx); err != nil && !n.host.Connected() { // on a live connection it is a host that is shutting down
		return err
	}
	return nil
}

// checkMCOMoves says what the node waits for, and gives up on a pool that will not move or has not for too long.
func (n *Node) checkMCOMoves(sight *cluster.Sight, now situation, stalled time.Duration, settled bool) error {
	out := Unavailable(sight, n.Result.Pool)
	if now == turnToCome && slices.ContainsFunc(out, nodestate.Failing) {
		n.doing(sight.Qualify("waiting for " + string(now) + "; unavailable: " + DescribeUnavailable(sight, out)))
	} else {
		n.doing(sight.Qualify("waiting for " + string(now)))
	}
	blocking := slices.DeleteFunc(slices.Clone(out), func(other *corev1.Node) bool {
		_, chosen := n.chosen.Load(other.Name)
		return chosen || !needsHelp(other, n.job.To)
	})
	mcosLimit := describePool(sight.Snapshot, n.Result.Pool, sight.Members()[n.Result.Pool], nil).MaxUnavailable
	switch {
	case now == turnToCome && settled && !nodestate.Updating(n.node) && len(blocking) >= mcosLimit:
		return problem.New("pool %s is stalled by %s, which this run does not include", n.Result.Pool, DescribeUnavailable(sight, blocking)).
			Then("%s", cmp.Or(RemedyFor(sight, blocking), "rhel-upgrade --pool "+n.Result.Pool))
	case stalled >= n.Options.WaitTimeout:
		return problem.New("waited %s for %s, and pool %s did not move (out of service: %s)", n.Options.WaitTimeout, now, n.Result.Pool, DescribeUnavailable(sight, out)).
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
	inHand := node.Annotations[nodestate.RunAnnotation] != "" || armed != nil && armed.To == to
	return gate.OSOf(node) == gate.RHEL && !nodestate.Ready(node) && kubelet < to.Kube() && !inHand
}
