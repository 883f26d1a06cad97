package upgrade

import (
	"context"
	"fmt"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// confirm waits for proof, from the cluster and from the host, that the node is back and sound.
func (n *Node) confirm(ctx context.Context) error {
	if err := n.noteStep("confirm"); err != nil {
		return err
	}
	outOfTime := problem.New("after %s still waiting for the host", n.Options.RebootTimeout).Then("look at its console, then run this again")
	limited, cancel := context.WithTimeoutCause(ctx, n.Options.RebootTimeout, outOfTime)
	defer cancel()
	missing, err := n.awaitProof(limited)
	if err == nil || ctx.Err() != nil {
		return n.reach(lifecycle.AtConfirmed, err)
	}
	if limited.Err() != nil && missing != "" {
		err = problem.New("after %s still waiting for %s", n.Options.RebootTimeout, missing).Then("%s; remove the cause, then run this again", n.look().whereToLook())
	}
	// This install is over, badly. The next run should plan anew and not merely wait again.
	brief, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	_ = n.host.Call(brief, agent.Request{Op: agent.OpFinish, Job: n.job}, nil)
	return err
}

// awaitProof also returns what was missing when it last looked.
func (n *Node) awaitProof(ctx context.Context) (missing string, _ error) {
	for {
		facts := &agent.Facts{}
		hostErr := n.host.Call(ctx, agent.Request{Op: agent.OpAwaitMCD}, facts)
		if hostErr != nil && !n.host.Connected() {
			return missing, hostErr
		} else if err := n.readNode(ctx); err != nil {
			return missing, err
		}
		if hostErr != nil { // the MCO may be rebooting it again
			missing = "the host to answer (" + hostErr.Error() + ")"
		} else if n.facts = facts; n.record != nil || n.install() == lifecycle.InstallBooted {
			missing = n.look().missingProof()
		} else {
			missing = n.look().missingHealth()
		}
		if missing == "" {
			var inspection agent.Inspection
			if err := n.host.Call(ctx, agent.Request{Op: agent.OpVerify, Job: n.job}, &inspection); err != nil || len(inspection.Drift) == 0 {
				return "", err
			} else if err := n.readNode(ctx); err != nil {
				return "", err
			} else if !nodestate.Updating(n.node) {
				return "", problem.New("%s differs from the config after the reboot", inspection.Drift[0].Path).
					Then("find what changes it at boot; rhel-upgrade verify --node %s shows how it differs", n.Result.Node)
			}
			missing = "the MCO to finish its update"
		}
		n.doing("waiting for " + missing)
		if err := n.awaitChange(ctx, hostLookInterval); err != nil {
			return missing, err
		}
	}
}

func (l look) whereToLook() string {
	switch fault := l.daemonFault(); {
	case !nodestate.Ready(l.node):
	case fault != nil:
		return fault.Next
	case !l.facts.MCDValidated:
		return "read MCD's log, in /var/log/containers/machine-config-daemon-*.log on the host, or delete its pod to have it start anew"
	}
	return "see the kubelet's log in the evidence"
}

// missingProof names the first thing that does not yet show the node to be upgraded, or is empty.
func (l look) missingProof() string {
	if missing := l.missingHealth(); missing != "" || l.facts.MCDValidated {
		return missing
	}
	return "MCD to validate the disk" // Done survives a reboot, and a process may never get that far
}

// missingHealth is all that is asked of a node that no run has touched, whose MCD's first log lines may be long gone.
func (l look) missingHealth() string {
	node, info, want := l.node, l.node.Status.NodeInfo, l.to.Kube()
	kubelet, _ := release.KubeMinor(info.KubeletVersion)
	runtime, _ := release.KubeMinor(info.ContainerRuntimeVersion)
	switch state, fault := node.Annotations[nodestate.State], l.daemonFault(); {
	case info.BootID != l.facts.BootID || l.facts.Stopping: // a quick reboot never shows as NotReady
		return "the kubelet to report this boot"
	case !nodestate.Ready(node):
		return "the node to be Ready"
	case kubelet != want:
		return fmt.Sprintf("kubelet 1.%d (the node reports %s)", want, info.KubeletVersion)
	case runtime != want || !strings.HasPrefix(info.ContainerRuntimeVersion, "cri-o:"):
		return fmt.Sprintf("CRI-O 1.%d (the node reports %s)", want, info.ContainerRuntimeVersion)
	case fault != nil:
		return "MCD to stay up (" + fault.Cause + ")"
	case !l.facts.MCDRunning:
		return "MCD to start"
	case state != nodestate.Done || nodestate.Updating(node):
		return strings.TrimSpace(fmt.Sprintf("MCD to be Done (it is %s) %s", state, node.Annotations[nodestate.Reason]))
	}
	return ""
}
