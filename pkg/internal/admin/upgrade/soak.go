package upgrade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/problem"
)

const soakLookInterval = 3 * time.Second

// soak watches a canary until the schedule says that this has been long enough.
func (n *Node) soak(ctx context.Context) error {
	n.host.Rest()
	n.journal.Doing(fmt.Sprintf("watching this canary until all have been well for %s", n.Options.Soak))
	watched := n.marks.Watch().DaemonSets
	for {
		permit, _ := n.permit.Current() // before the look, so that the last look comes after the end
		if err := n.marks.Read(ctx); err != nil {
			return err
		}
		now, err := n.checks.LookAtCanary(ctx, n.marks.Node())
		if err != nil {
			return err
		}
		n.known.beforeSoak = cmp.Or(n.known.beforeSoak, now)
		if sickness := n.checks.Sickness(watched, n.known.beforeSoak, now); sickness != "" {
			return problem.New("in its soak the canary %s", sickness).Then("see the evidence, remove the cause, then run this again%s", n.wayBackAdvice())
		} else if permit.Soaked {
			n.Result.Soaked, n.soakServed = true, *cmp.Or(n.marks.Watch(), &n.soakServed)
			return n.editWatch(func(watch *nodestate.Watch) { watch.Soak, watch.DaemonSets = false, nil })
		}
		if err := n.awaitChange(ctx, soakLookInterval); err != nil {
			return err
		}
	}
}

func (n *Node) wayBackAdvice() string {
	if way := n.Result.Plan.RollbackStatus; way != nil && !way.Possible {
		return "; no rollback is possible: " + way.Reason
	}
	return "; or go back with " + n.rollbackCommand()
}
