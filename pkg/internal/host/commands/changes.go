package commands

import (
	"context"
	"errors"
	"fmt"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/packages"
)

// changes are the requests that store or remove something.
var changes = map[agent.Op]func(*Host, context.Context, agent.Request) (*agent.Staging, error){
	agent.OpStage:     (*Host).stageSet,
	agent.OpArm:       (*Host).arm,
	agent.OpDisarm:    (*Host).disarm,
	agent.OpAbort:     (*Host).abandon,
	agent.OpDiscard:   (*Host).discard,
	agent.OpFinish:    (*Host).finish,
	agent.OpForgetRun: (*Host).forgetRun,
}

// change also says what is staged afterwards, for the Node to show.
func (h *Host) change(ctx context.Context, request agent.Request) (*agent.Staging, error) {
	do, known := changes[request.Op]
	if !known {
		return nil, fmt.Errorf("unknown request %q", request.Op)
	}
	unlock, err := h.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	staging, err := do(h, ctx, request)
	if err != nil {
		return nil, err
	}
	staging.Arm, err = h.Store.Arm()
	staging.Waiting = h.waiting(staging.Arm)
	return staging, err
}

// lock takes the host's state for a change, which must not happen under a running install.
func (h *Host) lock(ctx context.Context) (unlock func(), err error) {
	if unlock, err = h.Store.Lock(ctx); err != nil {
		return nil, err
	}
	installing, err := h.Installing(ctx)
	if err == nil && installing {
		err = problem.New("an install is under way on the host").Then("wait for it; rhel-upgrade host status there shows how far it is")
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// waiting is the newest set that is staged for later runs, or nil. An armed set shows as armed.
func (h *Host) waiting(arm *hoststate.Arm) (newest *agent.Staged) {
	for _, to := range h.Store.Staged() {
		set, _ := h.Store.Set(to)
		armed := arm.WaitsFor(to) || to.Patch > 0
		if set == nil || !set.Fixed || set.Move.Empty() || armed {
			continue
		}
		if newest == nil || set.StagedAt.After(newest.Since) {
			newest = &agent.Staged{To: to.Minor, Since: set.StagedAt, Packages: len(set.Move.Changes()), Patching: set.Options.Patching.String(), Change: set.Change}
		}
	}
	return newest
}

func (h *Host) stageSet(ctx context.Context, request agent.Request) (*agent.Staging, error) {
	return h.preparing().Stage(ctx, request.Job, request.Plan)
}

// arm stages a release, and has the boot into that release's config install it.
func (h *Host) arm(ctx context.Context, request agent.Request) (*agent.Staging, error) {
	job := request.Job
	before, err := h.Store.Arm()
	switch {
	case err != nil:
		return nil, err
	case h.BootID() != request.BootID:
		return nil, problem.New("the host has rebooted since it was planned for").Then("run this again")
	case !before.GivesWayTo(job.Target()):
		return nil, problem.New("the host is armed for %s", before.Target()).Then("run rhel-upgrade disarm for this node first")
	}
	staging, err := h.stageSet(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := h.Store.Reserve(); err != nil {
		return nil, err
	}
	staging.Changed = staging.Changed || !before.WaitsFor(job.Target()) || before.Timeout != job.InstallTimeout
	return staging, install.Arm(ctx, h.machine(), hoststate.Arm{To: job.To, Patch: job.Patch, Timeout: job.InstallTimeout, Author: request.Entry.Author})
}

func (h *Host) disarm(ctx context.Context, _ agent.Request) (*agent.Staging, error) {
	wasArmed, err := install.Disarm(ctx, h.machine())
	return &agent.Staging{Changed: wasArmed}, err
}

// abandon forgets a run that the admin's side has found harmless.
func (h *Host) abandon(ctx context.Context, _ agent.Request) (*agent.Staging, error) {
	run, err := h.Store.Run()
	if run == nil {
		return &agent.Staging{}, err
	}
	set, setErr := h.Store.SetOf(run)
	installed, err := packages.ReadInstalled(ctx)
	if err := errors.Join(setErr, err); err != nil {
		return nil, err
	}
	upgraded := run.Changed && !run.Rollback && set != nil && !set.Move.Untouched(installed)
	return &agent.Staging{Changed: true}, install.Abandon(ctx, h.machine(), upgraded)
}

// discard removes the kept packages.
func (h *Host) discard(ctx context.Context, _ agent.Request) (*agent.Staging, error) {
	kept, err := h.Store.Kept()
	if kept == nil {
		return &agent.Staging{}, err
	}
	if err := h.Store.Keep(nil); err != nil {
		return nil, err
	}
	return &agent.Staging{Changed: true}, install.Tidy(ctx, h.machine())
}

func (h *Host) finish(ctx context.Context, request agent.Request) (*agent.Staging, error) {
	staging := &agent.Staging{}
	if run, _ := h.Store.Run(); run.Status(h.BootID(), false) == hoststate.InEffect { // Finish reports a record that cannot be read
		var err error
		if staging.Errata, err = h.preparing().Standing(ctx, request.Job); err != nil {
			return nil, err
		}
	}
	if expected := h.Boot.Default(ctx); expected != "" && expected != h.Boot.Running() {
		staging.Warnings = []string{"the host runs kernel " + h.Boot.Running() + " and not its default, " + expected + "; check its boot loader, or every run will reboot it"}
	}
	return staging, install.Finish(ctx, h.machine(), request.Job.Target())
}

func (h *Host) forgetRun(ctx context.Context, _ agent.Request) (*agent.Staging, error) {
	return &agent.Staging{}, install.ForgetRun(ctx, h.machine())
}
