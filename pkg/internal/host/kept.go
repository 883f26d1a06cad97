package host

import (
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/host/edits"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/release"
)

// wholeUndo is a staged set's way back, or nil. If an earlier install under the same record went badly, it leads back past that one too.
func (h *Host) wholeUndo(staged *store.Set, record time.Time) (*store.Set, error) {
	if staged == nil || staged.Undo == nil {
		return nil, nil
	}
	undo := new(*staged.Undo)
	undo.Record, undo.FallbackConfig, undo.PutBack = record, staged.FallbackConfig, staged.Edits
	first, err := h.store.Kept()
	if first == nil || first.Used || record.IsZero() || !first.Record.Equal(record) {
		return undo, err
	}
	if first.StagedAt.Equal(undo.StagedAt) { // it has been kept before
		return first, nil
	}
	undo.Chosen, undo.Kernel = undo.Chosen.Then(first.Chosen), first.Kernel
	undo.Move = undo.Chosen
	if undo.Errata != nil {
		undo.Errata = new(*undo.Errata)
		undo.Errata.Fixes = slices.Concat(first.Errata.Fixed(), undo.Errata.Fixes)
	}
	undo.Stays, undo.PutBack = union(first.Stays, undo.Stays), edits.Join(first.PutBack, undo.PutBack)
	undo.Options.NoGPGCheck = undo.Options.NoGPGCheck || first.Options.NoGPGCheck
	undo.Files, _ = slices.Concat(first.Files, undo.Files).Pick(undo.Chosen.Added())
	return undo, nil
}

// keepUndo makes a staged set's way back the host's. That of the upgrade before leads nowhere any more.
func (h *Host) keepUndo(to release.Minor, record time.Time) error {
	set, err := h.store.Set(to)
	if set == nil || set.Move.Empty() {
		return err
	}
	undo, err := h.wholeUndo(set, record)
	if err != nil {
		return err
	}
	return h.store.Keep(undo)
}

// turnKeptSet is for when a run's packages are all in.
func (in *installer) turnKeptSet() error {
	if !in.run.Rollback {
		return in.keepUndo(in.run.To, in.run.Record)
	}
	kept := *in.set
	kept.Began, kept.Edits, kept.Survived, kept.Skip = time.Time{}, nil, nil, nil
	if len(in.t.held) == 0 { // otherwise the rest can follow once the hold is lifted
		kept.Used, kept.Files, kept.PutBack = true, nil, nil
		kept.Move.Before, kept.Move.After = outgoing(in.run.Kernels), nil
		kept.Chosen = kept.Move
	}
	return in.store.Keep(&kept)
}
