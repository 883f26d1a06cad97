package upgrade

import (
	"context"

	"rhel-upgrade/pkg/internal/common/hoststate"
)

// changeOfNode is the run's own, unless the run finishes an install that another has begun, with an ID or without.
func (n *Node) changeOfNode() hoststate.ChangeRef {
	switch record, run := n.marks.Run(), n.facts.Run; {
	case run.HalfInstalled() && run.Rollback == n.job.Rollback:
		return run.Author.Change
	case n.marks.PackagesChanged() && (record.Rollback == n.job.Rollback || n.turnedBack()):
		return record.Change
	}
	return n.Options.Author.Change
}

// author is the run's, under the node's own change.
func (n *Node) author(ctx context.Context) hoststate.Author {
	author := n.Author(ctx)
	author.Change = n.Result.Change
	return author
}

// proof says which change the node's install is of, past or to come, and whether that is more than a reboot.
func (n *Node) proof() (change string, hasPackages bool) {
	plan := n.Result.Plan
	hasWork := plan != nil && plan.Installs() || n.installed || n.marks.PackagesChanged()
	switch {
	case n.owesSoak() && !hasWork:
		return n.marks.Watch().Change.ID, !n.marks.Watch().RebootOnly
	case n.Result.Soaked && !hasWork:
		return n.soakServed.Change.ID, !n.soakServed.RebootOnly
	case plan == nil:
		return n.Options.Author.Change.ID, false
	}
	return n.Result.Change.ID, n.installedPackages || n.marks.MoreThanRebooted() || len(plan.Changes) > 0
}
