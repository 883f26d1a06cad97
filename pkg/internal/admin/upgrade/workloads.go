package upgrade

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/problem"
)

const workloadLookInterval = 2 * time.Second

// noteWorkloads comes before the first eviction. A drain that is taken up again keeps the first count.
func (n *Node) noteWorkloads(ctx context.Context) error {
	if !n.Options.WaitForWorkloads || n.marks.Run().Workloads != nil {
		return nil
	}
	pods, err := n.Cluster.Evictable(ctx, n.Result.Node)
	if err != nil {
		return err
	}
	workloads, err := n.Cluster.Workloads(ctx, pods)
	if err != nil {
		return err
	}
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil {
			edit.Run.Workloads = workloads
		}
		return nil
	})
}

// awaitWorkloads comes after the uncordon, as some pods may fit on no other node.
func (n *Node) awaitWorkloads(ctx context.Context) error {
	n.host.Rest()
	for start := time.Now(); ; {
		short, err := n.Cluster.Unrecovered(ctx, n.marks.Watch().Workloads)
		switch names := strings.Join(short, ", "); {
		case err != nil:
			return err
		case short == nil:
			return n.editWatch(func(watch *nodestate.Watch) { watch.Workloads = nil })
		case time.Since(start) >= n.Options.WaitTimeout:
			return problem.New("the node is back, but after %s its workloads are not: %s", n.Options.WaitTimeout, names).
				Then("see why with oc describe pod, then run this again; or leave out --wait-for-workloads")
		default:
			n.journal.Doing("waiting for " + names)
		}
		if err := n.awaitChange(ctx, workloadLookInterval); err != nil {
			return err
		}
	}
}
