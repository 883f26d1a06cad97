package upgrade

import (
	"cmp"
	"context"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/nodestate"
)

func (n *Node) kubeletDead() bool { return !n.facts.KubeletActive || !nodestate.Ready(n.node) }

// drain empties the node.
func (n *Node) drain(ctx context.Context) error {
	if err := n.askFacts(ctx, agent.OpFacts); err != nil {
		return err
	}
	// NotReady does not mean empty, for containers outlive the kubelet.
	if n.kubeletDead() && n.knownEmpty(ctx) {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, n.Options.DrainTimeout)
	defer cancel()
	if err := n.Cluster.Drain(limited, n.Result.Node, n.kubeletDead(), n.Doing); err != nil || !n.kubeletDead() {
		return err
	}
	return n.allowGrace(ctx)
}

// allowGrace gives evicted pods their time to stop, for as long as the kubelet shows any sign of life.
func (n *Node) allowGrace(ctx context.Context) error {
	pods, err := n.Cluster.Evictable(ctx, n.Result.Node)
	var grace time.Duration
	for _, pod := range pods {
		if seconds := pod.DeletionGracePeriodSeconds; seconds != nil {
			grace = max(grace, time.Duration(*seconds)*time.Second)
		}
	}
	for start := time.Now(); err == nil && time.Since(start) < min(grace, n.Options.DrainTimeout); {
		if !n.facts.KubeletActive && !nodestate.Ready(n.current()) || n.knownEmpty(ctx) {
			break
		}
		n.Doing("giving the evicted pods their grace period")
		err = cmp.Or(n.nap(ctx, hostLookInterval), n.askFacts(ctx, agent.OpFacts))
	}
	return err
}

func (n *Node) knownEmpty(ctx context.Context) bool {
	if nodestate.DrainedByMCO(n.node) {
		return true
	}
	var pods []string
	return n.call(ctx, agent.Request{Op: agent.OpWorkloads}, &pods) == nil && len(pods) == 0
}
