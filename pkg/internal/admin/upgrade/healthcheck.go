package upgrade

import (
	"context"
	"errors"

	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// checkHealthCheck refuses a node that could be reset in the middle of its install.
func (n *Node) checkHealthCheck(ctx context.Context, plan *noderesult.NodePlan) error {
	if !plan.Disruptive() {
		return nil
	}
	warnings, err := n.HealthCheck.Check(ctx)
	n.journal.Warn(warnings...)
	if err != nil {
		return err
	}
	holder, err := n.HealthCheck.OtherHolder(ctx, n.Result.Node)
	if holder != "" {
		plan.Drain = append(plan.Drain, holder+" has the node's Lease in "+healthcheck.Namespace+", and is waited for before the cordon")
	}
	return err
}

// holdOffHealthCheck lasts for all that may be left of the node's upgrade, as this run may not live to renew it.
func (n *Node) holdOffHealthCheck(ctx context.Context) error {
	if n.inPlace() {
		return nil
	}
	limits := n.Options
	return n.HealthCheck.Hold(ctx, n.marks.Node(), limits.DrainTimeout+limits.InstallTimeout.Duration()+2*limits.RebootTimeout)
}

// holdOffHealthCheckOr is for before an install, which does not go ahead without the Lease.
func (n *Node) holdOffHealthCheckOr(ctx context.Context, ifTaken error) error {
	err := n.holdOffHealthCheck(ctx)
	if errors.Is(err, healthcheck.ErrTaken) {
		return ifTaken
	}
	return err
}

// goOnHoldingOffHealthCheck is for an install that has begun, and is seen through whatever becomes of the Lease.
func (n *Node) goOnHoldingOffHealthCheck(ctx context.Context) {
	if n.marks.Run() == nil || n.marks.Run().InPlace {
		return
	}
	brief, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	if err := n.holdOffHealthCheck(brief); err != nil && ctx.Err() == nil {
		n.journal.Warn("Node Health Check may reset the node before it is back: " + err.Error())
	}
}

// releaseHealthCheck comes before our record goes, so that a run that dies in between leaves no Lease that nobody will remove.
func (n *Node) releaseHealthCheck() {
	if err := n.HealthCheck.Release(n.leased(), n.Result.Node); err != nil && n.leased().Err() == nil {
		n.journal.Warn("Node Health Check leaves the node alone until our Lease runs out: " + err.Error() + "; " + healthcheck.HowToRemove(n.Result.Node))
	}
}
