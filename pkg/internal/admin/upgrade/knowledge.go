package upgrade

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/upgrade/cordon"
	"rhel-upgrade/pkg/internal/admin/upgrade/health"
)

// knowledge is what this run has established about a node since it last had to look again.
type knowledge struct {
	reached   lifecycle.Milestone
	basis     basis
	situation health.Situation
	// following is when the install began that this run has started or found under way.
	following time.Time
	// overdueAt is when this run stops waiting for that install.
	overdueAt time.Time
	// unchangedBefore says that the Node had no mark of changed packages until this run's install.
	unchangedBefore bool
	returning       cluster.Returning
	hooked          map[string]bool
	// heldBack says that it has given its turn back, to wait for a neighbour.
	heldBack bool
	// podsListed says that the drain has ended on a fresh list, and that nothing has been waited for since.
	podsListed bool
	// beforeSoak is how a canary was when it came back into service.
	beforeSoak *health.Canary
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

// errLookAgain says that the node is no longer as it was planned for.
var errLookAgain = errors.New("looking again")

func lookAgain(format string, args ...any) error {
	return fmt.Errorf("%s; %w", fmt.Sprintf(format, args...), errLookAgain)
}

var doubts = map[lifecycle.Doubt]string{
	lifecycle.TakenAgain:     "another run has taken the node out of service again",
	lifecycle.InstallUnknown: "the host has no record of the install",
	lifecycle.Rebooted:       "the host rebooted",
	lifecycle.KubeletBack:    "the kubelet has come back",
	lifecycle.MCOMoved:       "the MCO has turned to the node",
	lifecycle.CordonLifted:   "somebody has lifted the cordon",
	lifecycle.MCDChanged:     "MCD is no longer as it was",
}

// lookAgainFor is nil if there is no doubt.
func (n *Node) lookAgainFor(doubt lifecycle.Doubt) error {
	switch doubt {
	case lifecycle.NoDoubt:
		return nil
	case lifecycle.LeftPool:
		return lookAgain("the node has left pool %s", n.known.basis.pool)
	}
	return lookAgain("%s", doubts[doubt])
}

// fallBack gives up what a recovery does not leave standing. A node that is to be planned for again keeps nothing.
func (n *Node) fallBack(recovery lifecycle.Recovery) {
	n.known.reached = recovery.From(n.known.reached, !n.known.following.IsZero())
	if n.known.reached < lifecycle.AtPlanned {
		n.known = knowledge{reached: n.known.reached}
	}
}

// review holds what this run knows against the last observation.
func (n *Node) review() error {
	if n.known.reached < lifecycle.AtPlanned {
		return nil
	}
	basis, l := n.known.basis, n.look()
	situation, refusal := l.Situation()
	changes := n.changesOn(n.marks.Node(), n.marks.Run())
	changes.Following = !n.known.following.IsZero()
	changes.Rebooted = n.facts.BootID != basis.boot || n.facts.Stopping
	changes.KubeletBack = !basis.kubeletActive && n.kubeletWorks()
	changes.LeftPool = l.PoolName() != basis.pool
	changes.MCDChanged = refusal != nil || situation != n.known.situation || l.CheckDaemon() != nil

	reached, doubt := lifecycle.Review(n.observation(), changes)
	n.known.reached = reached
	return n.lookAgainFor(doubt)
}

func (n *Node) changesOn(node *corev1.Node, record *nodestate.Run) lifecycle.Changes {
	return lifecycle.Changes{MCOMoved: mcoProgressOf(node) != n.known.basis.mco, LostTurn: !cordon.HoldsItsTurn(node, record)}
}

// checkUnmoved makes sure that nobody has begun anything with the Node since it was planned for.
func (n *Node) checkUnmoved(node *corev1.Node, record *nodestate.Run) error {
	return n.lookAgainFor(lifecycle.ReviewNode(n.known.reached, n.changesOn(node, record)))
}
