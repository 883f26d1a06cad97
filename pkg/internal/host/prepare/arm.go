package prepare

import (
	"cmp"
	"context"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// checkArmingSurvives refuses a move for one release after which the host could not install the later one that it is armed for.
func (h *Host) checkArmingSurvives(ctx context.Context, to release.Minor, move packages.Move, files store.Files) error {
	arm, err := h.Store.Arm()
	if !arm.Waiting() || arm.To <= to || move.Empty() {
		return err
	}
	armed, err := h.Store.Set(arm.To)
	if armed == nil {
		return err
	}
	h.Progress("testing that the set for " + arm.To.String() + ", which the host is armed for, will still install")
	if err := packages.Pretend(ctx, move, files.Paths(), func() error { return h.testArmed(ctx, armed) }); err != nil {
		return problem.New("the host is armed for %s, and after this transaction its boot could not install that: %s", arm.To, problem.From(err).Cause).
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
