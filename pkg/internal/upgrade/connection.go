package upgrade

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/remote"
)

const mostLostConnections = 5

// call sends a request, and sends it again over a new connection if that one breaks.
func (n *Node) call(ctx context.Context, request agent.Request, result any) error {
	for lost := 0; ; lost++ {
		if err := n.connect(ctx); err != nil {
			return err
		}
		err := n.host.Call(ctx, request, result, n.Doing)
		if ctx.Err() == nil && !errors.Is(err, agent.ErrLost) {
			return err
		}
		n.host.Hangup()
		n.host = nil
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if lost == mostLostConnections {
			return err
		}
		n.Doing("lost the connection; connecting again")
	}
}

// connect keeps trying where there is reason to think that the host is only rebooting or briefly cut off.
func (n *Node) connect(ctx context.Context) error {
	start := time.Now()
	for delay := 250 * time.Millisecond; n.host == nil; delay = min(delay*3/2, 5*time.Second) {
		err := n.dial(ctx)
		rebooting := n.Command == CommandUpgrade && n.node != nil && (n.record != nil || nodestate.Updating(n.node))
		// A host that let us in before may refuse logins for a while as it boots.
		if err == nil || !n.reached && (!rebooting || !errors.Is(err, remote.ErrUnreachable)) {
			return err
		}
		if time.Since(start) > n.Options.RebootTimeout {
			return problem.New("the host did not come back within %s: %v", n.Options.RebootTimeout, err).Then("look at its console, then run this again")
		}
		n.Doing("waiting for SSH")
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(delay):
		}
	}
	return nil
}

// dial makes one attempt, and proves each time that the host is the Node.
func (n *Node) dial(ctx context.Context) error {
	host, err := n.Dialer.Dial(ctx, n.ssh, addressesOf(n.node))
	if err != nil {
		return err
	}
	facts := &agent.Facts{}
	if err = host.Call(ctx, agent.Request{Op: agent.OpFacts}, facts, n.Doing); err == nil && n.node != nil {
		err = checkSameMachine(n.node, facts)
	}
	if err != nil {
		host.Close()
		return err
	}
	n.host, n.facts, n.reached = host, facts, true
	return nil
}

func (n *Node) disconnect() {
	if n.host != nil {
		n.host.Close()
		n.host = nil
	}
}

func (n *Node) askFacts(ctx context.Context, op agent.Op) error {
	facts := &agent.Facts{}
	err := n.call(ctx, agent.Request{Op: op}, facts)
	if err == nil {
		n.facts = facts
	}
	return err
}

// rebootedUnderUs tells whether somebody else's reboot explains a failure.
func (n *Node) rebootedUnderUs(ctx context.Context) bool {
	if n.host == nil {
		return false
	}
	before := n.facts.BootID
	return n.askFacts(ctx, agent.OpFacts) == nil && (n.facts.Stopping || n.facts.BootID != before)
}

func addressesOf(node *corev1.Node) []string {
	if node == nil {
		return nil
	}
	addresses := []string{node.Name}
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeInternalDNS, corev1.NodeExternalIP, corev1.NodeExternalDNS} {
		for _, address := range node.Status.Addresses {
			if address.Type == kind && !slices.Contains(addresses, address.Address) {
				addresses = append(addresses, address.Address)
			}
		}
	}
	return addresses
}
