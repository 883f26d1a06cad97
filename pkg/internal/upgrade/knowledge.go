package upgrade

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/nodestate"
)

// knowledge is what this run has established about a node since it last had to look again.
type knowledge struct {
	reached   lifecycle.Milestone
	basis     basis
	situation situation
	// following is when the install began that this run has started or found under way.
	following time.Time
	// overdueAt is when this run stops waiting for that install.
	overdueAt time.Time
	// unchangedBefore says that the Node had no mark of changed packages until this run's install.
	unchangedBefore bool
	returning       cluster.Returning
	hooked          map[string]bool
	// beforeSoak is how a canary was when it came back into service.
	beforeSoak *canary
}

// basis is what a plan was made for.
type basis struct {
	boot, pool    string
	mco           mcoProgress
	kubeletActive bool
}

type mcoProgress struct{ current, desired, state, drain string }

func mcoProgressOf(node *corev1.Node) mcoProgress {
	has := node.Annotations
	return mcoProgress{has[nodestate.CurrentConfig], has[nodestate.DesiredConfig], has[nodestate.State], has[nodestate.DesiredDrain]}
}

// outline is as much of a Node as is worth waking up for.
type outline struct {
	mco                    mcoProgress
	boot, kubelet, runtime string
	ready, cordoned        bool
}

func outlineOf(node *corev1.Node) outline {
	if node == nil {
		return outline{}
	}
	info := &node.Status.NodeInfo
	return outline{mcoProgressOf(node), info.BootID, info.KubeletVersion, info.ContainerRuntimeVersion, nodestate.Ready(node), node.Spec.Unschedulable}
}

func (n *Node) forget() { n.known = knowledge{reached: min(n.known.reached, lifecycle.AtIdentified)} }

// checkKnowledge holds what this run knows against the last observation.
func (n *Node) checkKnowledge() error {
	k, l := &n.known, n.look()
	switch {
	case k.reached < lifecycle.AtPlanned:
	case k.reached >= lifecycle.AtReturned && n.record != nil:
		return lookAgain("another run has taken the node out of service again")
	case k.reached >= lifecycle.AtReturned, n.State().Watched():
	case k.reached == lifecycle.AtConfirmed:
		if l.missingHealth() != "" { // a hook can take long
			k.reached = lifecycle.AtPlanned
		}
	case n.install() != lifecycle.NoInstall:
	case !k.following.IsZero():
		return lookAgain("the host has no record of the install")
	case n.facts.BootID != k.basis.boot || n.facts.Stopping:
		return lookAgain("the host rebooted")
	case !k.basis.kubeletActive && n.kubeletWorks():
		return lookAgain("the kubelet has come back")
	case l.poolName() != k.basis.pool:
		return lookAgain("the node has left pool %s", k.basis.pool)
	default:
		if err := n.checkUnmoved(n.node, n.record); err != nil || n.Errand != lifecycle.ToUpgrade {
			return err
		}
		if now, err := l.situation(); err != nil || now != k.situation || l.checkDaemon() != nil {
			return lookAgain("MCD is no longer as it was")
		}
	}
	return nil
}

// checkUnmoved makes sure that nobody has begun anything with the Node since it was planned for.
func (n *Node) checkUnmoved(node *corev1.Node, record *nodestate.Run) error {
	switch {
	case mcoProgressOf(node) != n.known.basis.mco:
		return lookAgain("the MCO has turned to the node")
	case n.known.reached >= lifecycle.AtCordoned && !holdsItsTurn(node, record):
		return lookAgain("somebody has lifted the cordon")
	}
	return nil
}

// reach notes a milestone, unless the work that led to it failed.
func (n *Node) reach(milestone lifecycle.Milestone, err error) error {
	if err == nil {
		n.known.reached = milestone
	}
	return err
}
