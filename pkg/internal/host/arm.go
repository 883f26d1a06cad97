package host

import (
	"context"
	"errors"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/problem"
)

// arm stages a release, and has the boot into that release's config install it.
func (h *Host) arm(ctx context.Context, job agent.Job, plan *agent.Plan, plannedBoot string, author agent.Author) (*agent.Staging, error) {
	if h.bootID() != plannedBoot {
		return nil, problem.New("the host has rebooted since it was planned for").Then("run this again")
	}
	before, err := h.store.Arm()
	if err != nil {
		return nil, err
	} else if before.Waiting() && before.To != job.To {
		return nil, problem.New("the host is armed for %s", before.To).Then("run rhel-upgrade disarm for this node first")
	}
	staging, err := h.stage(ctx, job, plan)
	if err != nil {
		return nil, err
	}
	if _, err := h.enableBootUnit(job.InstallTimeout); err != nil {
		return nil, err
	} else if err := h.store.Reserve(); err != nil {
		return nil, err
	}
	staging.Changed = staging.Changed || !before.Waiting() || before.Timeout != job.InstallTimeout
	return staging, h.store.SaveArm(&agent.Arm{To: job.To, Timeout: job.InstallTimeout, Author: author})
}

func (h *Host) disarm(ctx context.Context) (*agent.Staging, error) {
	unlock, err := h.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	arm, err := h.store.Arm()
	if arm == nil {
		return &agent.Staging{}, err
	}
	run, err := h.store.Run()
	if err == nil && !run.Cut() { // mending needs the files
		err = h.store.RemoveSet(arm.To)
	}
	return &agent.Staging{Changed: true}, errors.Join(err, h.store.RemoveArm(), h.tidy())
}
