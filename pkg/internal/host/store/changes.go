package store

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Changes goes by the order of the history's lines, and by the records for the last change, as those are never left unwritten.
func (s Store) Changes() (*agent.Changes, error) {
	run, runErr := s.Run()
	kept, keptErr := s.Kept()
	history, historyErr := s.History(time.Time{})
	if err := errors.Join(runErr, keptErr, historyErr); err != nil {
		return nil, err
	}
	changes := changesIn(history.Entries)
	switch {
	case run.HalfInstalled() && !run.Rollback:
		changes.Last, changes.Undoable = dated(run.Author.Change, run.Record), true
	case kept != nil:
		changes.Last, changes.Undoable = dated(kept.Undoes, kept.Record), !kept.Used
		changes.Undoing = run.HalfInstalled()
	}
	if changes.Last != nil {
		changes.Earlier = slices.DeleteFunc(changes.Earlier, func(id string) bool { return id == changes.Last.ID })
	}
	return changes, nil
}

// dated gives a change that has no ID the time of the Node's record, which is also by the admin's clock.
func dated(change hoststate.ChangeRef, record time.Time) *hoststate.ChangeRef {
	change.At = cmp.Or(change.At, record)
	return &change
}

func changesIn(entries []agent.Entry) *agent.Changes {
	changes := &agent.Changes{}
	for _, entry := range entries {
		switch {
		case entry.Command == "rollback" && entry.Outcome == string(noderesult.RolledBack):
			changes.Earlier = slices.DeleteFunc(changes.Earlier, func(id string) bool { return id == entry.Change.ID })
		case entry.Command != "upgrade":
		case len(entry.Changes) > 0:
			changes.Last, changes.Since = &entry.Change, nil
			changes.Earlier = lists.Union(changes.Earlier, entry.Change.ID)
		case entry.Kernel != "" || len(entry.Fixes) > 0: // a reboot for what was installed already
			changes.Since = append(changes.Since, entry.Change)
		}
	}
	return changes
}
