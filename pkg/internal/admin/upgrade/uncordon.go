package upgrade

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/upgrade/cordon"
)

// uncordon returns the node to service if the cordon is ours. The same write records the hook that is owed from then on.
func (n *Node) uncordon(ctx context.Context) error {
	n.returned, n.Result.Changed = true, true
	n.installed = n.installed || n.marks.Run() == nil || n.marks.Run().Changed // an armed install has no record
	n.installedPackages = n.installedPackages || n.marks.MoreThanRebooted()
	err := n.edit(func(node *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil || edit.Watch == nil { // or this write is being repeated
			edit.Watch = n.watchAfter(edit.Run)
		}
		cordon.Release(node, edit)
		if len(n.Options.Hooks[lifecycle.PostUpgrade]) > 0 {
			edit.Owed = &nodestate.Owed{Version: nodestate.FormatVersion, To: n.job.To, Hook: lifecycle.PostUpgrade, Change: n.Result.Change}
		}
		return nil
	})
	if err != nil {
		return err
	}
	n.Result.RolledBack = n.job.Rollback
	if n.owesSoak() {
		n.known.beforeSoak, _ = n.checks.LookAtCanary(ctx, n.marks.Node()) // or else the soak goes by its own first look
	}
	n.tookOut = false
	if n.marks.Node().Spec.Unschedulable {
		n.journal.Warn("the node stays cordoned, as that cordon is somebody else's")
	}
	return nil
}

// backOut lifts our own cordon if no package has changed, and otherwise makes sure that there is one.
func (n *Node) backOut(context.Context) error { return n.backOutBecause("") }

func (n *Node) backOutBecause(cause string) error {
	if (n.tookOut || n.marks.Run() != nil) && !n.marks.PackagesChanged() {
		n.releaseHealthCheck()
	}
	return n.edit(func(node *corev1.Node, edit *cluster.Edit) error {
		cordon.BackOut(node, edit, n.job.To, cause)
		return nil
	})
}
