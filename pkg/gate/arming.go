package gate

import (
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/release"
)

// configRelease is that of the node's current config. It is zero if unknown.
func (n *nodeCase) configRelease() release.Version {
	version, _ := release.ParseVersion(n.snapshot.releaseOfNode(n.node))
	return version
}

// stillArmed goes by the Node alone, as a host that installs at boot tells nobody.
func (n *nodeCase) stillArmed() bool {
	armed, config := n.armed, n.configRelease()
	switch {
	case armed == nil || armed.Problem != "":
		return false
	case armed.Patch == 0:
		return n.kubelet < armed.To.Kube()
	case config.Reaches(armed.Target()):
		return n.hadNoRebootForIt() || n.showsNoInstall()
	}
	return config.Minor <= armed.To
}

func (n *nodeCase) marks() nodestate.Marks {
	osImage := ""
	if config := n.snapshot.Config(n.row.CurrentConfig); config != nil {
		osImage = config.Spec.OSImageURL
	}
	return nodestate.MarksOf(n.node, osImage)
}

// hadNoRebootForIt is certain: the MCO reboots a node only into another config.
func (n *nodeCase) hadNoRebootForIt() bool {
	now, then := n.marks(), n.armed.At
	return now.Boot == then.Boot || now.Config == then.Config
}

// showsNoInstall is for a node that has rebooted, maybe for another reason. A new OS image would have had the MCO reboot it.
func (n *nodeCase) showsNoInstall() bool {
	now, then := n.marks(), n.armed.At
	return now.OSImage == then.OSImage && now.Kubelet == then.Kubelet && now.Runtime == then.Runtime
}

// installIsUnseen is for a node that has had the MCO's reboot. Errata alone change nothing that its Node shows.
func (n *nodeCase) installIsUnseen() bool {
	if n.armed == nil || n.armed.Patch == 0 || !n.configRelease().Reaches(n.armed.Target()) {
		return false
	}
	now, then := n.marks(), n.armed.At
	return now.Kubelet == then.Kubelet && now.Runtime == then.Runtime
}

func (n *nodeCase) judgeArming() {
	if !n.rhelWorker() {
		return
	}
	armed := n.armed
	hasCome := n.row.Armed != "" && armed.Patch > 0 && n.configRelease().Reaches(armed.Target())
	switch {
	case armed != nil && armed.Problem != "":
		n.find(ArmingFailed, n.upgrade(), "it was armed for %s, and did not install that: %s", armed.Target(), armed.Problem)
		return
	case hasCome && n.hadNoRebootForIt():
		n.find(ArmedPackagesWait, n.upgrade(), "%s has come with no reboot, so the packages that it is armed with still wait", armed.Target())
	case hasCome:
		n.find(ArmedPackagesWait, n.onNode("rhel-upgrade plan --node"), "%s has come, and the packages that it is armed with may still wait: its kubelet and CRI-O are as before", armed.Target())
	case n.installIsUnseen():
		n.find(ArmedInstallUnseen, n.onNode("rhel-upgrade history --node"),
			"it has rebooted into %s with its kubelet and CRI-O as before, so only its history tells whether the armed packages went in; if they did, disarm ends this warning", armed.Target())
	}
	if n.update.Minor != 0 && n.update.Minor <= release.Newest && n.kubelet != 0 {
		n.judgeArmingForUpdate()
	}
}

func (n *nodeCase) judgeArmingForUpdate() {
	to, config := n.update, n.configRelease()
	newMinor := config.Minor < to.Minor
	if newMinor {
		to.Patch = 0
	}
	armIt := n.onNode("rhel-upgrade arm --to " + to.String() + " --node")
	switch {
	case newMinor && n.kubelet >= to.Minor.Kube(), n.willInstallIn(to, newMinor):
	case n.row.Armed != "" && n.armed.Patch == 0 && config.Minor >= n.armed.To:
		n.find(ArmingFailed, n.upgrade(), "it is armed for %s and has that config already, so no reboot into it will come", n.row.Armed)
	case n.row.Armed != "" && n.armed.To == to.Minor && !newMinor: // arm replaces that one
		n.find(ArmingFailed, armIt, "it is armed for %s, and so installs nothing in the update to %s", n.row.Armed, to)
	case n.row.Armed != "":
		n.find(ArmingFailed, n.onNode("rhel-upgrade disarm --node"), "it is armed for %s, and so installs nothing in the update to %s; disarm it, and arm it anew", n.row.Armed, to)
	case newMinor:
		n.find(NodeNotArmed, armIt, "not armed for %s, so its old kubelet would meet the new config, and may not start", to)
	case !config.Reaches(to):
		n.find(NodeNotArmed, armIt, "not armed for %s, so it would keep its kubelet and CRI-O, or need a drain of its own for them", to)
	}
}

// willInstallIn counts a later minor for a paused pool, which skips the configs in between.
func (n *nodeCase) willInstallIn(to release.Version, newMinor bool) bool {
	armed := n.armed
	switch {
	case n.row.Armed == "":
		return false
	case newMinor:
		return armed.Patch == 0 && (armed.To == to.Minor || armed.To > to.Minor && n.pool.row.Paused)
	}
	return armed.Patch > 0 && armed.To == to.Minor && (to.Patch == 0 || to.Reaches(armed.Target()))
}
