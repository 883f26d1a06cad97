package health

import (
	"fmt"
	"strings"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/release"
)

func (l Look) WhereToLook() string {
	switch fault := l.daemonFault(); {
	case !nodestate.Ready(l.Node):
	case fault != nil:
		return fault.Next
	case !l.Facts.MCDValidated:
		return "read MCD's log, in /var/log/containers/machine-config-daemon-*.log on the host, or delete its pod to have it start anew"
	case l.MissingHealth() == "":
		return "look at that with oc describe pod, or systemctl status on the host"
	}
	return "see the kubelet's log in the evidence"
}

// MissingProof names the first thing that does not yet show the node to be upgraded, or is empty.
func (l Look) MissingProof() string {
	if missing := l.MissingHealth(); missing != "" || l.Facts.MCDValidated {
		return missing
	}
	return "MCD to validate the disk" // Done survives a reboot, and a process may never get that far
}

// MissingHealth is all that is asked of a node that no run has touched, whose MCD's first log lines may be long gone.
func (l Look) MissingHealth() string {
	node, info, want := l.Node, l.Node.Status.NodeInfo, l.To.Kube()
	kubelet, _ := release.KubeMinor(info.KubeletVersion)
	runtime, _ := release.KubeMinor(info.ContainerRuntimeVersion)
	switch state, fault := node.Annotations[nodestate.State], l.daemonFault(); {
	case info.BootID != l.Facts.BootID || l.Facts.Stopping: // a quick reboot never shows as NotReady
		return "the kubelet to report this boot"
	case !nodestate.Ready(node):
		return "the node to be Ready"
	case kubelet != want:
		return fmt.Sprintf("kubelet 1.%d (the node reports %s)", want, info.KubeletVersion)
	case runtime != want || !strings.HasPrefix(info.ContainerRuntimeVersion, "cri-o:"):
		return fmt.Sprintf("CRI-O 1.%d (the node reports %s)", want, info.ContainerRuntimeVersion)
	case fault != nil:
		return "MCD to stay up (" + fault.Cause + ")"
	case !l.Facts.MCDRunning:
		return "MCD to start"
	case state != nodestate.Done || nodestate.Updating(node):
		return strings.TrimSpace(fmt.Sprintf("MCD to be Done (it is %s) %s", state, node.Annotations[nodestate.Reason]))
	}
	return ""
}

// MissingEvidence asks a host that has not rebooted for no new validation, as MCD has been watching all along.
func (l Look) MissingEvidence() string {
	if l.Record != nil && l.Record.InPlace && l.Record.Before != nil && l.Record.Before.Boot == l.Facts.BootID {
		return l.MissingHealth()
	}
	return l.MissingProof()
}
