package upgrade

import (
	"cmp"
	"context"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/nodestate"
)

// drain empties the node.
func (n *Node) drain(ctx context.Context) error {
	// Pods that run nowhere need no eviction, which a PodDisruptionBudget might never allow.
	if !n.kubeletWorks() && n.hostEmpty(ctx) {
		return n.reach(lifecycle.AtDrained, nil)
	}
	n.host.Rest()
	if err := n.checkMayEvict(ctx); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, n.Options.DrainTimeout)
	defer cancel()
	return n.reach(lifecycle.AtDrained, n.Cluster.Drain(limited, n.Result.Node, func(allEvicted bool) (bool, error) {
		over := allEvicted && n.stranded(limited)
		return over, n.checkMayEvict(limited)
	}, n.doing))
}

// checkMayEvict comes last before each round of evictions, as the host can take minutes to answer.
// Without the cordon, evicted pods come back.
func (n *Node) checkMayEvict(ctx context.Context) error {
	if err := cmp.Or(n.readNode(ctx), context.Cause(n.leased())); err != nil {
		return err
	}
	return n.checkUnmoved(n.node, n.record)
}

func (n *Node) kubeletWorks() bool { return n.facts.KubeletActive && nodestate.Ready(n.node) }

// stranded reports whether it is no use waiting for the kubelet to report evicted pods gone. Only the host can say so.
func (n *Node) stranded(ctx context.Context) bool {
	return !n.kubeletWorks() && n.askFacts(ctx) == nil && (!n.facts.KubeletActive || n.hostEmpty(ctx))
}

func (n *Node) hostEmpty(ctx context.Context) bool {
	var pods []string
	return n.host.Call(ctx, agent.Request{Op: agent.OpWorkloads}, &pods) == nil && len(pods) == 0
}
