package upgrade

import (
	"context"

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
	ctx, cancel := context.WithTimeout(ctx, n.Options.DrainTimeout)
	defer cancel()
	return n.Cluster.Drain(ctx, n.Result.Node, n.kubeletDead(), n.Doing)
}

func (n *Node) knownEmpty(ctx context.Context) bool {
	if nodestate.DrainedByMCO(n.node) {
		return true
	}
	var pods []string
	return n.call(ctx, agent.Request{Op: agent.OpWorkloads}, &pods) == nil && len(pods) == 0
}
