package host

import (
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/release"
)

// wholeUndo is a staged set's way back, or nil. If an earlier install under the same record went badly, it leads back past that one too.
func (h *Host) wholeUndo(staged *store.Set, record time.Time) (*store.Set, error) {
	if staged == nil || staged.Undo == nil {
		return nil, nil
	}
	undo := new(*staged.Undo)
	undo.Record, undo.FallbackConfig = record, staged.FallbackConfig
	first, err := h.store.Kept()
	if first == nil || first.Used || record.IsZero() || !first.Record.Equal(record) {
		return undo, err
	}
	undo.Changes, undo.Kernel = packages.Chain(undo.Changes, first.Changes), first.Kernel
	undo.Options.NoGPGCheck = undo.Options.NoGPGCheck || first.Options.NoGPGCheck
	undo.Files, _ = pickFiles(slices.Concat(first.Files, staged.Undo.Files), packages.Needed(undo.Changes))
	return undo, nil
}

// keepUndo makes a staged set's way back the host's. That of the upgrade before leads nowhere any more.
func (h *Host) keepUndo(to release.Minor, record time.Time) error {
	set, err := h.store.Set(to)
	if set == nil || len(set.Changes) == 0 {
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
	used := *in.set
	used.Used, used.Files, used.Changes = true, nil, in.run.Kernels
	return in.store.Keep(&used)
}
