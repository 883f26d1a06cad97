package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// begin has the host install and reboot on its own. The request is sent once, since a later one might come after consent has ended.
func (n *Node) begin(ctx context.Context) error {
	author := n.author(ctx)
	if err := n.holdOffHealthCheckOr(ctx, lookAgain("another party has taken the node's Lease in %s", healthcheck.Namespace)); err != nil {
		return err
	}
	baseline, err := n.checks.TakeBaseline(ctx, n.look())
	if err != nil {
		return err
	}
	staying, err := n.checkStillEmpty(ctx)
	if err != nil {
		return err
	}
	n.known.unchangedBefore = !n.marks.Run().Changed
	err = n.edit(func(node *corev1.Node, edit *cluster.Edit) error {
		if err := cmp.Or(n.StopOn(node), n.checkUnmoved(node, edit.Run)); err != nil {
			return err
		}
		edit.Run.RebootOnly = len(n.Result.Plan.Changes) == 0 && (edit.Run.RebootOnly || !edit.Run.Changed)
		edit.Run.Step, edit.Run.Changed, edit.Run.Before = "install", true, baseline
		return nil
	})
	if err != nil {
		return err
	} else if ctx.Err() != nil {
		return cmp.Or(n.unmark(), context.Cause(ctx))
	}

	// Containers outlive a dead kubelet, and then only the reboot stops them.
	wanted := &hoststate.Run{
		To: n.job.To, Patch: n.job.Patch, BootID: n.facts.BootID, Started: time.Now().UTC(), Config: n.look().Config().Name, RequireEmpty: n.facts.KubeletActive,
		Rollback: n.job.Rollback, Record: n.marks.Run().Started, Timeout: n.Options.InstallTimeout, Staying: staying,
		InPlace: n.inPlace(), Entry: n.journal.EntryID(), Author: author,
	}
	n.known.following, n.facts.Run, n.Result.Changed = wanted.Started, wanted, true
	ended, err := n.awaitInstall(n.leased(), n.host.Send, wanted)
	if errors.Is(err, agent.ErrLost) {
		n.journal.Doing("lost the connection; connecting again")
		return nil // the next observation shows whether it began
	} else if ended == nil {
		return err
	}
	return n.judgeInstall(ended)
}

// follow waits for the end of an install that has begun. Naming no boot, its request cannot start one.
func (n *Node) follow(ctx context.Context) error {
	n.known.following = n.facts.Run.Started
	n.goOnHoldingOffHealthCheck(ctx)
	ended, err := n.awaitInstall(ctx, n.host.Call, &hoststate.Run{To: n.job.To})
	if ended == nil {
		return err
	}
	// An arming that fires in the MCO's reboot replaces the record, which then says nothing of what our install has done.
	if !ended.Started.Equal(n.known.following) {
		return n.lookAgainFor(lifecycle.InstallUnknown)
	}
	return n.judgeInstall(ended)
}

var errOverdue = errors.New("the install is overdue")

// awaitInstall returns the host's record at the end, or nil if the install has ended just as its time ran out.
// It kills nothing at that limit: an rpm that is merely slow does less harm than one that is stopped halfway.
func (n *Node) awaitInstall(ctx context.Context, send func(context.Context, agent.Request, any) error, wanted *hoststate.Run) (*hoststate.Run, error) {
	n.known.overdueAt = cmp.Or(n.known.overdueAt, time.Now().Add(n.Options.InstallTimeout.Duration()))
	limited, cancel := context.WithDeadlineCause(ctx, n.known.overdueAt, errOverdue)
	defer cancel()
	ended := &hoststate.Run{}
	err := send(limited, agent.Request{Op: agent.OpInstall, Run: wanted}, ended)
	if err == nil {
		n.facts.Run, n.facts.Installing = ended, false
		n.journal.Warn(ended.Warnings...)
		return ended, nil
	}
	if !errors.Is(context.Cause(limited), errOverdue) {
		return nil, err
	}
	if err := n.askFacts(ctx); err != nil {
		return nil, err
	}
	if n.facts.Installing && !n.facts.Run.Complete() {
		return nil, n.facts.Overdue(n.Options.InstallTimeout)
	}
	n.known.overdueAt = time.Time{}
	return nil, nil
}

// judgeInstall returns nil for an install that is complete, and otherwise what is to become of the node.
func (n *Node) judgeInstall(run *hoststate.Run) error {
	ours := run.Started.Equal(n.known.following)
	if ours && run.Complete() {
		n.Result.Changed = true
		return nil
	}
	if !run.Changed {
		if err := n.unmark(); err != nil {
			return err
		}
	}
	cause := cmp.Or(run.Problem, problem.New("the install ended as %q", run.Phase))
	switch {
	case len(run.RebootReasons) > 0:
		return n.mustReboot(run.RebootReasons)
	case run.LookAgain:
		return fmt.Errorf("%w; %w", cause, errLookAgain)
	case !ours:
		return lookAgain("the host did not begin the install")
	}
	return badInstall{cause}
}

// unmark takes back this run's own note that packages may have changed.
func (n *Node) unmark() error {
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil && n.known.unchangedBefore {
			edit.Run.Step, edit.Run.Changed, edit.Run.Before = "drain", false, nil
		}
		return nil
	})
}
