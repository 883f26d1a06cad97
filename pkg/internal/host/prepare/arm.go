package prepare

import (
	"cmp"
	"context"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// checkArmingSurvives refuses a move after which the host could not install the later release that it is armed for.
func (h *Host) checkArmingSurvives(ctx context.Context, job agent.Job, move packages.Move, files store.Files) error {
	arm, err := h.Store.Arm()
	if !arm.Waiting() || job.Arming || job.Target().Covers(arm.Target()) || move.Empty() {
		return err
	}
	armed, err := h.Store.Set(arm.Target())
	if armed == nil {
		return err
	}
	h.Progress("testing that the set for " + arm.Target().String() + ", which the host is armed for, will still install")
	if err := packages.Pretend(ctx, move, files.Paths(), func() error { return h.testArmed(ctx, armed) }); err != nil {
		return problem.New("the host is armed for %s, and after this transaction its boot could not install that: %s", arm.Target(), problem.From(err).Cause).
			Then("run rhel-upgrade disarm for this node, run this again, and then arm it anew")
	}
	return nil
}

// testArmed does what the boot would, short of installing.
func (h *Host) testArmed(ctx context.Context, armed *store.Set) error {
	t, err := resolve.Begin(ctx, h.Host, agent.Job{To: armed.To, Packages: armed.Options})
	if err != nil {
		return err
	}
	defer t.Close()
	move, err := t.FitUnattended(ctx, armed)
	if err == nil {
		_, err = t.TestPlanned(ctx, move.Changes(), armed.Files)
	}
	return cmp.Or(err, t.CheckPins(move.After))
}

// checkArming adds to a plan what stands in the way of its install at boot.
func (h *Host) checkArming(job agent.Job, plan *agent.Plan) error {
	arm, err := h.Store.Arm()
	if err != nil {
		return err
	} else if !arm.GivesWayTo(job.Target()) {
		return problem.New("the host is armed for %s", arm.Target()).Then("run rhel-upgrade disarm for this node first")
	} else if job.Patch == 0 {
		return nil
	}
	if !slices.ContainsFunc(plan.Changes, func(c hoststate.Change) bool { return release.OfTheNode(c.Name) }) {
		plan.Warnings = append(plan.Warnings, "this has no newer kubelet or CRI-O; if "+job.Target().String()+" has one, update the host's repositories and arm it again")
	}
	return h.CheckJournalLasts()
}
