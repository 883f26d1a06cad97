package upgrade

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/problem"
)

// How long to go by the Node alone before asking the host, whose kubelet may not have started.
const silentBoot = 10 * time.Second

// awaitReboot only watches: the host reboots itself, so there is nothing here that could be sent twice.
func (n *Node) awaitReboot(ctx context.Context) error {
	reported := n.node.Status.NodeInfo.BootID
	if err := n.noteStep(ctx, "reboot"); err != nil {
		return err
	}
	for start := time.Now(); !n.facts.Rebooted(); {
		if n.facts.Run == nil || time.Since(start) > n.Options.RebootTimeout {
			return problem.New("the host has not rebooted after %s", time.Since(start).Round(time.Second)).Then("look at its console, then run this again")
		}
		n.disconnect()
		err := n.until(ctx, silentBoot, func(node *corev1.Node) bool { return node.Status.NodeInfo.BootID != reported })
		if reported = n.current().Status.NodeInfo.BootID; err == nil {
			err = n.askFacts(ctx, agent.OpFacts)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
