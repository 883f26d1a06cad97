package gate

import (
	"fmt"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/common/release"
)

const (
	describeOperator = "oc describe clusteroperator machine-config"
	controllerLog    = "oc logs -n openshift-machine-config-operator deployment/machine-config-controller -c machine-config-controller"
	getConfigs       = "oc get machineconfigs -o name"

	// awaitsPool stands for the remedy of PoolPaused, which is known only once all the pool's nodes are seen.
	awaitsPool = ""
)

// command quotes the name, since a remedy gets pasted and a snapshot file can hold anything.
func command(fixed, name string) string { return fixed + " " + shellquote.Join(name) }

func describePool(pool string) string { return command("oc describe machineconfigpool", pool) }

func unpause(pool string) string {
	return command("oc patch machineconfigpool", pool) + ` --type merge -p '{"spec":{"paused":false}}'`
}

func arm(to fmt.Stringer, pool string) string {
	return command("rhel-upgrade arm --to "+to.String()+" --pool", pool)
}

// installable reports whether the release has RPMs for RHEL workers.
func (a *assessment) installable() bool { return a.minor != 0 && a.minor <= release.Newest }

func (n *nodeCase) onNode(fixed string) string { return command(fixed, n.node.Name) }
func (n *nodeCase) upgrade() string            { return n.onNode("rhel-upgrade --node") }
func (n *nodeCase) describeNode() string       { return n.onNode("oc describe node") }

func (n *nodeCase) finishRun() string {
	if n.row.Run.Rollback {
		return n.onNode("rhel-upgrade rollback --node")
	}
	return n.upgrade()
}

func (n *nodeCase) rhelWorker() bool {
	return n.row.OS == RHEL && n.pool != nil && n.row.Pool != masterPool
}

func (n *nodeCase) upgradable() bool { return n.rhelWorker() && n.installable() }

func (n *nodeCase) heldByPause() bool {
	return n.pool != nil && n.pool.row.Paused && n.row.ConfigState == ConfigPending
}

func (n *nodeCase) needsArming() bool {
	return n.upgradable() && n.kubeletBehind() && n.onOtherConfig() && n.row.Armed != n.minor.String()
}

func (n *nodeCase) driftRemedy() string {
	if n.rhelWorker() {
		return n.onNode("rhel-upgrade repair --node")
	}
	return n.onNode("rhel-upgrade verify --node")
}

// versionRemedy is the next step for a node whose kubelet or CRI-O is old.
func (n *nodeCase) versionRemedy() string {
	switch {
	case n.pool == nil:
		return n.describeNode()
	case n.pool.stale != "":
		return describeOperator
	case n.heldByPause():
		return n.rolloutRemedy()
	case n.upgradable():
		return n.upgrade()
	case n.onOtherConfig():
		return n.rolloutRemedy()
	}
	return n.describeNode()
}

// rolloutRemedy is the next step for a node that the operator has not finished with.
func (n *nodeCase) rolloutRemedy() string {
	switch {
	case n.pool == nil:
		return n.describeNode()
	case n.heldByPause():
		return awaitsPool
	case n.upgradable() && n.kubeletBehind() && n.pool.stale == "":
		return n.upgrade()
	}
	return command("rhel-upgrade gate --wait 30m --pool", n.row.Pool)
}
