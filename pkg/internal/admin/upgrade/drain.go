package upgrade

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// drain empties the node.
func (n *Node) drain(ctx context.Context) error {
	// Pods that run nowhere need no eviction, which a PodDisruptionBudget might never allow.
	if !n.kubeletWorks() && n.hostEmpty(ctx) {
		return n.awaitVolumes(ctx)
	}
	n.host.Rest()
	if err := n.noteWorkloads(ctx); err != nil {
		return err
	} else if err := n.checkMayEvict(ctx); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, n.Options.DrainTimeout)
	defer cancel()
	err := n.Cluster.Drain(limited, n.Result.Node, &n.known.returning, func(allEvicted bool) (bool, error) {
		over := allEvicted && n.stranded(limited)
		return over, n.checkMayEvict(limited)
	}, n.journal.Doing)
	if err != nil {
		return err
	}
	n.known.podsListed = true
	return n.awaitVolumes(ctx)
}

// checkStillEmpty names the pods that may run all the same: replacements that no cordon keeps away, if their budgets can spare them.
func (n *Node) checkStillEmpty(ctx context.Context) (staying []string, _ error) {
	if !n.kubeletWorks() || n.inPlace() {
		return nil, nil
	}
	if !n.known.podsListed || n.known.hooked[lifecycle.PreUpgrade] {
		if err := n.Cluster.ListAgain(ctx, n.Result.Node, n.known.returning); err != nil {
			return nil, err
		}
	}
	pods, err := n.Cluster.Evictable(ctx, n.Result.Node)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	for _, pod := range pods {
		if !n.known.returning.Replaces(&pod) {
			return nil, lookAgain("pod %s/%s has come to the node since the drain", pod.Namespace, pod.Name)
		}
	}
	for _, pod := range slices.Concat(pods, n.known.returning) { // a StatefulSet's comes back under its own name
		staying = append(staying, pod.Namespace+"/"+pod.Name)
	}
	blockers, err := n.Cluster.Blockers(ctx, n.known.returning.Serving(pods))
	if len(blockers) > 0 {
		return nil, lookAgain("pod %s has come back to the node, and PodDisruptionBudget %s cannot spare it", blockers[0].Pods[0], blockers[0].Budget)
	}
	return staying, err
}

// predictDrain refuses a drain that a budget will never allow.
func (n *Node) predictDrain(ctx context.Context, plan *noderesult.NodePlan) error {
	if !plan.Disruptive() || nodestate.DrainedByMCO(n.marks.Node()) {
		return nil
	}
	pods, err := n.Cluster.Evictable(ctx, n.Result.Node)
	if err == nil {
		plan.Drain = cluster.DrainNotes(pods, n.Options.DrainTimeout)
		plan.Blockers, err = n.Cluster.Blockers(ctx, pods)
	}
	for _, blocker := range plan.Blockers {
		if blocker.Permanent && !n.Options.TryBlockedDrain {
			return problem.New("PodDisruptionBudget %s allows no eviction %s, so %s could not be drained", blocker.Budget, blocker.Reason, strings.Join(blocker.Pods, ", ")).
				Then("change it, or add a replica if it lacks one; if an operator moves these pods once the node is cordoned, pass --try-blocked-drain")
		}
	}
	return err
}

// checkMayEvict comes last before each round of evictions, as the host can take minutes to answer.
// Without the cordon, evicted pods come back.
func (n *Node) checkMayEvict(ctx context.Context) error {
	if err := cmp.Or(n.marks.Read(ctx), context.Cause(n.leased())); err != nil {
		return err
	}
	return cmp.Or(n.StopOn(n.marks.Node()), n.checkUnmoved(n.marks.Node(), n.marks.Run()))
}

func (n *Node) kubeletWorks() bool { return n.facts.KubeletActive && nodestate.Ready(n.marks.Node()) }

// kubeletMayWork allows for a blip in the Node's Ready condition.
func (n *Node) kubeletMayWork() bool {
	return n.facts != nil && n.facts.KubeletActive && !nodestate.Down(n.marks.Node(), n.facts.KubeletActive)
}

// stranded reports whether it is no use waiting for the kubelet to report evicted pods gone. Only the host can say so.
func (n *Node) stranded(ctx context.Context) bool {
	return !n.kubeletWorks() && n.askFacts(ctx) == nil && (!n.facts.KubeletActive || n.hostEmpty(ctx))
}

func (n *Node) hostEmpty(ctx context.Context) bool {
	var pods []string
	return n.host.Call(ctx, agent.Request{Op: agent.OpWorkloads}, &pods) == nil && len(pods) == 0
}
