package upgrade

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// confirm waits for proof, from the cluster and from the host, that the node is back and sound.
func (n *Node) confirm(ctx context.Context) error {
	if err := n.noteStep(ctx, "confirm"); err != nil {
		return err
	}
	err := n.awaitProof(ctx)
	if err != nil && ctx.Err() == nil && n.host != nil {
		// This install is over, badly. The next run should plan anew and not merely wait again.
		_ = n.call(ctx, agent.Request{Op: agent.OpFinish, Job: n.job}, nil)
	}
	return err
}

func (n *Node) awaitProof(ctx context.Context) error {
	for start := time.Now(); ; {
		// An error on a live connection is a host that the MCO is rebooting again.
		if err := n.askFacts(ctx, agent.OpAwaitMCD); err != nil && n.host == nil {
			return err
		}
		var missing string
		err := n.until(ctx, hostLookInterval, func(node *corev1.Node) bool {
			missing = missingProof(node, n.facts, n.job.To)
			return missing == ""
		})
		if err != nil {
			return err
		}
		if missing == "" {
			var inspection agent.Inspection
			if err := n.call(ctx, agent.Request{Op: agent.OpVerify, Job: n.job}, &inspection); err != nil {
				return err
			} else if len(inspection.Drift) == 0 {
				return nil
			} else if !nodestate.Updating(n.current()) {
				return problem.New("%s differs from the config after the reboot", inspection.Drift[0].Path).
					Then("find what changes it at boot; rhel-upgrade verify --node %s shows how it differs", n.Result.Node)
			}
			continue
		}
		if time.Since(start) > n.Options.RebootTimeout {
			return problem.New("after %s still waiting for %s", n.Options.RebootTimeout, missing).Then("see the kubelet's log in the evidence, remove the cause, then run this again")
		}
		n.Doing("waiting for " + missing)
	}
}

// missingProof names the first thing that does not yet show the node to be upgraded, or is empty.
func missingProof(node *corev1.Node, facts *agent.Facts, to release.Minor) string {
	info := node.Status.NodeInfo
	kubelet, _ := release.KubeMinor(info.KubeletVersion)
	runtime, _ := release.KubeMinor(info.ContainerRuntimeVersion)
	switch state := node.Annotations[nodestate.State]; {
	case info.BootID != facts.BootID || facts.Stopping: // a quick reboot never shows as NotReady
		return "the kubelet to report this boot"
	case !nodestate.Ready(node):
		return "the node to be Ready"
	case kubelet != to.Kube():
		return fmt.Sprintf("kubelet 1.%d (the node reports %s)", to.Kube(), info.KubeletVersion)
	case runtime != to.Kube() || !strings.HasPrefix(info.ContainerRuntimeVersion, "cri-o:"):
		return fmt.Sprintf("CRI-O 1.%d (the node reports %s)", to.Kube(), info.ContainerRuntimeVersion)
	case !facts.MCDRunning: // Done alone proves nothing, as the annotation survives a reboot
		return "MCD to start"
	case state != nodestate.Done || nodestate.Updating(node):
		return strings.TrimSpace(fmt.Sprintf("MCD to be Done (it is %s) %s", state, node.Annotations[nodestate.Reason]))
	}
	return ""
}
