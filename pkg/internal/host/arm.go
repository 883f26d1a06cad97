package host

import (
	"cmp"
	"context"
	"errors"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// arm stages a release, and has the boot into that release's config install it.
func (h *Host) arm(ctx context.Context, job agent.Job, plan *agent.Plan, plannedBoot string, author hoststate.Author) (*agent.Staging, error) {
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
	return staging, h.store.SaveArm(&hoststate.Arm{To: job.To, Timeout: job.InstallTimeout, Author: author})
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
	if err == nil && !run.HalfInstalled() { // mending needs the files
		err = h.store.RemoveSet(arm.To)
	}
	return &agent.Staging{Changed: true}, errors.Join(err, h.store.RemoveArm(), h.tidy())
}

// checkArmingSurvives refuses a move for one release after which the host could not install the later one that it is armed for.
func (h *Host) checkArmingSurvives(ctx context.Context, to release.Minor, move packages.Move, files store.Files) error {
	arm, err := h.store.Arm()
	if !arm.Waiting() || arm.To <= to || move.Empty() {
		return err
	}
	armed, err := h.store.Set(arm.To)
	if armed == nil {
		return err
	}
	h.progress("testing that the set for " + arm.To.String() + ", which the host is armed for, will still install")
	if err := packages.Pretend(ctx, move, files.Paths(), func() error { return h.testArmed(ctx, armed) }); err != nil {
		return problem.New("the host is armed for %s, and after this transaction its boot could not install that: %s", arm.To, problem.From(err).Cause).
			Then("run rhel-upgrade disarm for this node, run this again, and then arm it anew")
	}
	return nil
}

// testArmed does what the boot would, short of installing.
func (h *Host) testArmed(ctx context.Context, armed *store.Set) error {
	t, err := h.transaction(ctx, agent.Job{To: armed.To, Packages: armed.Options})
	if err != nil {
		return err
	}
	defer t.close()
	move, err := t.fitUnattended(ctx, armed)
	if err == nil {
		_, err = t.testPlanned(ctx, move.Changes(), armed.Files)
	}
	return cmp.Or(err, t.checkPins(move.After))
}
