package store

import (
	"cmp"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/host/edits"
)

// WholeUndo is a staged set's way back, or nil. If an earlier install under the same record went badly, it leads back past that one too.
func (s Store) WholeUndo(staged *Set, run *hoststate.Run) (*Set, error) {
	if staged == nil || staged.Undo == nil {
		return nil, nil
	}
	undo := new(*staged.Undo)
	undo.Undoes, undo.Record = run.Author.Change, run.Record
	undo.FallbackConfig, undo.PutBack = staged.FallbackConfig, staged.Edits
	first, err := s.Kept()
	if first == nil || first.Used || run.Record.IsZero() || !first.Record.Equal(run.Record) {
		return undo, err
	}
	if first.StagedAt.Equal(undo.StagedAt) { // it has been kept before
		return first, nil
	}
	undo.Chosen, undo.Kernel = undo.Chosen.Then(first.Chosen), first.Kernel
	undo.Move, undo.Boots = undo.Chosen, cmp.Or(undo.Boots, first.Boots)
	if undo.Errata != nil {
		undo.Errata = new(*undo.Errata)
		later := agent.IDsOf(undo.Errata.All())
		earlier := slices.DeleteFunc(first.Errata.All(), func(a agent.Advisory) bool { return slices.Contains(later, a.ID) })
		undo.Errata.Fixes = slices.Concat(earlier, undo.Errata.Fixes)
	}
	undo.Stays, undo.PutBack = lists.Union(first.Stays, undo.Stays...), edits.Join(first.PutBack, undo.PutBack)
	undo.Options.NoGPGCheck = undo.Options.NoGPGCheck || first.Options.NoGPGCheck
	undo.Files, _ = slices.Concat(first.Files, undo.Files).Pick(undo.Chosen.Added())
	return undo, nil
}

// KeepUndo makes a staged set's way back the host's. That of the upgrade before leads nowhere any more.
func (s Store) KeepUndo(run *hoststate.Run) error {
	set, err := s.Set(run.Target())
	if set == nil || set.Move.Empty() {
		return err
	}
	undo, err := s.WholeUndo(set, run)
	if err != nil {
		return err
	}
	return s.Keep(undo)
}

// SetOf returns the set that a run installs, or nil.
func (s Store) SetOf(run *hoststate.Run) (*Set, error) {
	if run.Rollback {
		return s.Kept()
	}
	return s.Set(run.Target())
}
