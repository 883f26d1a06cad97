package prepare

import (
	"context"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// stageRollback has dnf test the signatures and the transaction, with no repository.
func (h *Host) stageRollback(ctx context.Context, job agent.Job) error {
	run, err := h.Store.Run()
	if err != nil {
		return err
	}
	undo, err := h.undoOfTheChange(job, run)
	if err != nil {
		return err
	}
	if run.HalfInstalled() { // a half-installed host cannot be tested on
		return h.noteRollbackOptions(ctx, job, run, undo)
	}
	undo.Options, undo.FallbackConfig = rollbackOptions(undo, job), job.FallbackConfig
	t, err := resolve.Begin(ctx, h.Host, agent.Job{To: job.To, Packages: undo.Options})
	if err != nil {
		return err
	}
	defer t.Close()
	h.Progress("checking signatures and testing the transaction")
	if undo.Move, err = t.FitRollback(ctx, undo); err != nil {
		return err
	} else if err := t.TestRollback(ctx, undo.Move); err != nil {
		return err
	} else if err := h.CheckRoom(ctx, undo.Move, undo.Files); err != nil {
		return err
	} else if err := h.checkArmingSurvives(ctx, job, undo.Move, undo.Files); err != nil {
		return err
	} else if err := install.BeforeStaging(ctx, h.Machine, job.Target()); err != nil {
		return err
	}
	return h.Store.Keep(undo)
}

// noteRollbackOptions stores for the install what a job says of going back from an unfinished one.
func (h *Host) noteRollbackOptions(ctx context.Context, job agent.Job, run *hoststate.Run, undo *store.Set) error {
	if err := install.BeforeStaging(ctx, h.Machine, job.Target()); err != nil {
		return err
	}
	disableExcludes := job.Packages.DisableExcludes
	if run.Rollback {
		undo.Options.DisableExcludes = disableExcludes
		return h.Store.Keep(undo)
	}
	staged, err := h.Store.Set(run.Target())
	if err != nil || staged.Undo.Options.DisableExcludes == disableExcludes {
		return err
	}
	staged.Undo.Options.DisableExcludes = disableExcludes
	return h.Store.SaveSet(staged)
}
