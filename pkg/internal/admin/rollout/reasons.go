package rollout

import (
	"cmp"
	"slices"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/admin/upgrade/pools"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// explain words the schedule's reason for withdrawing something from a node.
func (r *run) explain(m *member, reason schedule.Reason, sight *cluster.Sight) error {
	switch reason {
	case schedule.Interrupted:
		return noderesult.ErrInterrupted
	case schedule.StopRequested:
		return m.stop
	case schedule.AlertedTooLong:
		return problem.New("the run was held for the %s of --wait-timeout, as %s", r.policy.WaitTimeout, r.lastAnswer).
			Then("deal with that and run this again; --ignore-alert NAME goes on in spite of an alert")
	case schedule.NotConfirmed:
		return upgrade.NotStarted("not confirmed")
	case schedule.WindowClosed:
		return upgrade.NotStarted("the maintenance window has closed")
	case schedule.AnotherFailed:
		return upgrade.NotStarted("not started, because of " + r.policy.FirstFailure)
	case schedule.PoolParked:
		return upgrade.NotStarted("the nodes that --until left out of service use up the pool's maxUnavailable")
	case schedule.CanariesParked:
		return upgrade.NotStarted("--until has left the canaries out of service")
	case schedule.CanariesComeLater:
		return upgrade.NotStarted("a canary that has to go first comes later in the play")
	case schedule.LeftOut:
		return upgrade.NotStarted("the play has gone on without this host")
	case schedule.WaitedTooLong:
		out := pools.Unavailable(sight, m.Pool)
		return problem.New("pool %s has been at its maxUnavailable for %s; out of service: %s", m.Pool, r.policy.WaitTimeout, pools.DescribeUnavailable(sight, out)).
			Then("%s", cmp.Or(pools.RemedyFor(sight, out), "return those nodes to service, or raise --max-unavailable"))
	}
	return nil
}

// describeWait is empty for a wait that is over in a moment.
func (r *run) describeWait(reason schedule.Reason, sight *cluster.Sight, pool string) string {
	switch reason {
	case schedule.CanariesFirst:
		return "waiting for the canaries"
	case schedule.WorkloadsFirst:
		return "waiting for another node's workloads"
	case schedule.Alerting:
		if held := r.lastAnswer.String(); held != "" {
			return "held, as " + held
		}
	case schedule.PoolFull:
		if r.waits[pool] == "" {
			r.waits[pool] = sight.Qualify(r.describeFullPool(sight, pool))
		}
		return r.waits[pool]
	}
	return ""
}

// mostNamed keeps every waiting node from being told of every change in a large pool.
const mostNamed = 5

// describeFullPool leaves out the nodes that this run is working on, which report for themselves.
func (r *run) describeFullPool(sight *cluster.Sight, pool string) string {
	switch out := slices.DeleteFunc(pools.Unavailable(sight, pool), r.session.WorksOn); {
	case len(out) > mostNamed:
		return "waiting for its turn; rhel-upgrade status shows the nodes that are out of service"
	case len(out) > 0:
		return "waiting for its turn; out of service: " + pools.DescribeUnavailable(sight, out)
	}
	return "waiting for its turn"
}
