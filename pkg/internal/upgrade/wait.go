package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// A kubelet that cannot start tells the API server nothing, so a node in mid-update has to be asked.
const hostLookInterval = time.Second

const slowReboot = 10 * time.Minute

// awaitMCO lets the MCO do its part, holding no cordon and no place meanwhile.
func (n *Node) awaitMCO(ctx context.Context) error {
	if err := n.backOut(); err != nil {
		return err
	}
	if n.situation == drifted {
		if err := n.repair(ctx); err != nil {
			return err
		}
		return fmt.Errorf("restored %d drifted; %w", len(n.Result.Drift), errLookAgain)
	}
	var patience Patience
	var askedHost time.Time
	var seen string
	for first := true; ; first = false {
		snapshot, changed := n.View.Now()
		n.node = n.current()
		// The host's facts go stale with every step that the MCO takes on this node.
		stale := n.node.ResourceVersion != seen
		if seen = n.node.ResourceVersion; stale || nodestate.Unavailable(n.node) && time.Since(askedHost) >= hostLookInterval {
			// An error on a live connection is a host that is shutting down.
			if err := n.askFacts(ctx, agent.OpFacts); err != nil && n.host == nil {
				return err
			}
			askedHost = time.Now()
		}
		l := n.look()
		l.drift = false // what the plan saw may have been MCD's own writing
		now, err := l.situation()
		if err != nil {
			return err
		}
		if now == ready || n.newlyDegraded(l) {
			return errLookAgain
		}
		n.situation = now
		holders := Holders(snapshot, n.Result.Pool)
		if now == turnToCome && n.RemedyFor(holders) != "" {
			n.Doing("waiting for " + string(now) + "; unavailable: " + n.DescribeHolders(holders))
		} else {
			n.Doing("waiting for " + string(now))
		}
		// A node that goes down while we wait may only be rebooting.
		if settled := patience.Spent(holders, slowReboot); now == turnToCome && (first || settled) {
			if err := n.stalledBy(snapshot); err != nil {
				return err
			}
		}
		if patience.Spent(holders, n.Options.WaitTimeout) {
			return problem.New("waited %s for %s, and pool %s did not move (out of service: %s)", n.Options.WaitTimeout, now, n.Result.Pool, n.DescribeHolders(holders)).
				Then("see what holds it up with rhel-upgrade status")
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		case <-time.After(hostLookInterval):
		}
	}
}

// newlyDegraded reports drift that the plan did not see, which a new plan will find and mend.
func (n *Node) newlyDegraded(l look) bool {
	degraded := n.node.Annotations[nodestate.State] == nodestate.Degraded && !l.midUpdate()
	fresh := degraded && !n.sawDegraded
	n.sawDegraded = degraded
	return fresh
}

// stalledBy names a node outside this run that will keep the MCO from ever getting to this one.
func (n *Node) stalledBy(snapshot *gate.Snapshot) error {
	pool, _ := snapshot.PoolOf(n.node)
	var stalled []*corev1.Node
	for _, other := range Holders(snapshot, n.Result.Pool) {
		if !n.Budget.Includes(other.Name) && needsHelp(other, n.job.To) {
			stalled = append(stalled, other)
		}
	}
	if nodestate.Updating(n.node) || len(stalled) < MaxUnavailable(snapshot, pool.Name, pool.Spec.MaxUnavailable) {
		return nil
	}
	return problem.New("pool %s is stalled by %s, which this run does not include", pool.Name, n.DescribeHolders(stalled)).
		Then("%s", cmp.Or(n.RemedyFor(stalled), "rhel-upgrade --pool "+pool.Name))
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

// nap waits for a while.
func (n *Node) nap(ctx context.Context, duration time.Duration) error {
	return n.until(ctx, duration, func(*corev1.Node) bool { return false })
}

// until waits for the Node to satisfy a condition, but no longer than limit, which is not an error.
func (n *Node) until(ctx context.Context, limit time.Duration, done func(*corev1.Node) bool) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := n.View.Until(limited, func(*gate.Snapshot) (bool, error) { return done(n.current()), nil })
	if limited.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
