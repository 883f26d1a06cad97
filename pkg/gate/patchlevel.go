package gate

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/release"
)

// patchLevels are a node's kubelet and CRI-O. Each is zero if unknown.
type patchLevels struct{ kubelet, runtime release.Kube }

func patchLevelsOf(node *corev1.Node) (levels patchLevels) {
	info := &node.Status.NodeInfo
	levels.kubelet = release.ParseKube(info.KubeletVersion)
	if strings.HasPrefix(info.ContainerRuntimeVersion, "cri-o://") {
		levels.runtime = release.ParseKube(info.ContainerRuntimeVersion)
	}
	return levels
}

func (a *assessment) newestOnCoreOS() map[string]patchLevels {
	newest := map[string]patchLevels{}
	for i := range a.snapshot.Nodes {
		node := &a.snapshot.Nodes[i]
		// One in mid-update runs the next release already.
		settled := node.Annotations[nodestate.CurrentConfig] == node.Annotations[nodestate.DesiredConfig]
		if of := a.snapshot.releaseOfNode(node); of != "" && settled && OSOf(node) == CoreOS {
			known, own := newest[of], patchLevelsOf(node)
			newest[of] = patchLevels{known.kubelet.OrNewer(own.kubelet), known.runtime.OrNewer(own.runtime)}
		}
	}
	return newest
}

// judgePatchLevel leaves another minor to KubeletBehind and RuntimeBehind.
func (n *nodeCase) judgePatchLevel() {
	of := n.snapshot.releaseOfNode(n.node)
	own, theirs := patchLevelsOf(n.node), n.coreOS[of]
	if !n.rhelWorker() || own.kubelet.Minor == 0 || own.kubelet.Minor != theirs.kubelet.Minor {
		return
	}
	skew := &PatchSkew{Kubelet: theirs.kubelet.Patch - own.kubelet.Patch}
	if own.runtime.Minor == theirs.runtime.Minor {
		skew.Runtime = theirs.runtime.Patch - own.runtime.Patch
	}
	n.row.PatchSkew = skew

	var behind []string
	if skew.Kubelet > 0 {
		behind = append(behind, fmt.Sprintf("kubelet %s, not %s", own.kubelet, theirs.kubelet))
	}
	if skew.Runtime > 0 {
		behind = append(behind, fmt.Sprintf("CRI-O %s, not %s", own.runtime, theirs.runtime))
	}
	if behind != nil {
		n.find(PatchLevelBehind, n.upgrade(), "it is behind the CoreOS nodes of %s: %s", of, strings.Join(behind, "; "))
	}
}
