package upgrade

import (
	"context"
	"time"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/upgrade/health"
	"rhel-upgrade/pkg/internal/common/agent"
)

// describeJob gathers what the host has to be told.
func (n *Node) describeJob(ctx context.Context, snapshot *gate.Snapshot) error {
	approved, err := n.approvedChanges()
	if err != nil {
		return err
	}
	pulls, err := n.readPulls(ctx)
	if err != nil {
		return err
	}
	pods, err := n.Cluster.Pods(ctx, n.Result.Node)
	if err != nil {
		return err
	}
	n.Result.Change = n.changeOfNode()
	n.job = agent.Job{
		Change: n.Options.Author.Change.ID, Command: n.Options.Command, OutOfService: n.marks.Run() != nil, Undo: n.Result.Change.ID,
		To: n.job.To, Patch: n.job.Patch, Arming: n.Options.Arming, Packages: n.Options.Packages, Approved: approved, InPlace: n.wishesInPlace() && n.doubts() == nil,
		Fresh:    n.Options.Fresh || n.Errand == lifecycle.ToStage || n.Options.Arming,
		Rollback: n.job.Rollback, Named: n.Options.Named, Record: n.recordToUndo(), RollbackOptions: n.Options.RollbackOptions, InstallTimeout: n.Options.InstallTimeout,
		Proxy: pulls.Proxy.OverriddenBy(n.Options.Proxy, n.Options.PreferClusterProxy), CABundle: pulls.CABundle, NoTLSVerify: n.Options.NoTLSVerify,
		Images: pulls.MCDImages, CourtesyImages: pulls.DaemonSetImages(pods),
	}
	if approved != nil {
		n.job.RebootApproved = n.Options.Approved.Node(n.Result.Node).Reboots()
	}
	if pool, _ := snapshot.PoolOf(n.marks.Node()); pool != nil {
		l, target := n.look(), pool.Spec.Configuration.Name
		if !l.IsOfRelease(l.Config()) && l.IsOfRelease(health.DescribeConfig(snapshot.Config(target))) {
			if n.job.NextConfig, err = n.readConfig(ctx, target); err != nil {
				return err
			}
		}
	}
	return n.addFallbackConfig(ctx)
}

func (n *Node) addFallbackConfig(ctx context.Context) (err error) {
	if n.facts.Config == nil {
		n.job.FallbackConfig, err = n.readConfig(ctx, n.marks.Node().Annotations[nodestate.CurrentConfig])
	}
	return err
}

// recordToUndo is the only upgrade that a rollback may undo, or zero. The admin may also go back past a reboot that cured nothing.
func (n *Node) recordToUndo() (started time.Time) {
	if n.marks.Run() != nil && !n.marks.Run().Rollback && (!n.marks.Run().Changed || n.turnedBack()) {
		return n.marks.Run().Started
	}
	return started
}
