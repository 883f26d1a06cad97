package upgrade

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/upgrade/cordon"
)

// watchAfter is what a node owes as its record ends, or nil. It replaces whatever an earlier upgrade owed.
func (n *Node) watchAfter(record *nodestate.Run) *nodestate.Watch {
	permit, _ := n.permit.Current()
	watch := cordon.NewWatch(n.job.To)
	watch.Soak = permit.Canary && n.installed && !n.job.Rollback
	watch.Change, watch.RebootOnly = n.Result.Change, !n.installedPackages
	if record != nil {
		watch.Workloads, watch.By = record.Workloads, record.By
	}
	if watch.Workloads == nil && n.aftermath() == lifecycle.OfWorkloads { // it went down while they were away
		watch.Workloads = n.marks.Watch().Workloads
	}
	if record != nil && record.Before != nil && watch.Soak {
		watch.DaemonSets = slices.Sorted(maps.Keys(record.Before.DaemonSets))
	}
	return unlessEmpty(watch)
}

func unlessEmpty(watch *nodestate.Watch) *nodestate.Watch {
	if !watch.Soak && len(watch.Workloads) == 0 {
		return nil
	}
	return watch
}

func (n *Node) editWatch(change func(*nodestate.Watch)) error {
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Watch != nil {
			change(edit.Watch)
			edit.Watch = unlessEmpty(edit.Watch)
		}
		return nil
	})
}

// aftermath leaves out what this run has not been told to wait for.
func (n *Node) aftermath() lifecycle.Aftermath {
	switch {
	case n.marks.Watch() == nil || n.turnedBack():
	case len(n.marks.Watch().Workloads) > 0 && n.Options.WaitForWorkloads:
		return lifecycle.OfWorkloads
	case n.owesSoak():
		return lifecycle.OfSoak
	}
	return lifecycle.NoAftermath
}

func (n *Node) owesSoak() bool {
	return n.marks.Watch() != nil && n.marks.Watch().Soak && n.Options.Soak > 0
}

// displaced reports whether the node serves, or is about to be put back, with workloads still to wait for.
func (n *Node) displaced() bool {
	if n.marks.Run() != nil {
		return n.Options.WaitForWorkloads && len(n.marks.Run().Workloads) > 0 && n.marks.Kind() == lifecycle.RecordStale
	}
	if n.aftermath() != lifecycle.OfWorkloads {
		return false
	}
	return nodestate.Ready(n.marks.Node()) || n.kubeletMayWork()
}

// noteUnwatched is for a run that ends well for the node, but before it has seen all that it was to.
func (n *Node) noteUnwatched(move lifecycle.Move, why error) {
	if move.Needs == lifecycle.Watch {
		n.Result.Unfinished = move.Step
		n.journal.Warn(fmt.Sprintf("step %s was left unfinished (%v); the same command takes it up again", move.Step, why))
	}
}

func (n *Node) warnOfUnservedSoak() {
	if n.marks.Watch() != nil && n.marks.Watch().Soak && n.Options.Soak == 0 && !n.job.Rollback {
		n.journal.Warn(fmt.Sprintf("an earlier run did not see this canary through its soak; give --soak, or drop it with: oc annotate node %s %s-", n.Result.Node, nodestate.WatchAnnotation))
	}
}
