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
	if err = n.awaitInstall(n.leased(), n.host.Send, wanted); errors.Is(err, agent.ErrLost) {
		n.journal.Doing("lost the connection; connecting again")
		return nil // the next observation shows whether it began
	}
	return err
}

// follow waits for the end of an install that has begun. Naming no boot, its request cannot start one.
func (n *Node) follow(ctx context.Context) error {
	n.known.following = n.facts.Run.Started
	n.goOnHoldingOffHealthCheck(ctx)
	return n.awaitInstall(ctx, n.host.Call, &hoststate.Run{To: n.job.To})
}

var errOverdue = errors.New("the install is overdue")

// awaitInstall kills nothing at its limit: an rpm that is merely slow does less harm than one that is stopped halfway.
func (n *Node) awaitInstall(ctx context.Context, send func(context.Context, agent.Request, any) error, wanted *hoststate.Run) error {
	n.known.overdueAt = cmp.Or(n.known.overdueAt, time.Now().Add(n.Options.InstallTimeout.Duration()))
	limited, cancel := context.WithDeadlineCause(ctx, n.known.overdueAt, errOverdue)
	defer cancel()
	run := &hoststate.Run{}
	if err := send(limited, agent.Request{Op: agent.OpInstall, Run: wanted}, run); err == nil {
		return n.noteInstall(run, wanted.BootID == "")
	} else if !errors.Is(context.Cause(limited), errOverdue) {
		return err
	} else if err := n.askFacts(ctx); err != nil {
		return err
	} else if n.facts.Installing && !n.facts.Run.Complete() {
		return n.facts.Overdue(n.Options.InstallTimeout)
	}
	n.known.overdueAt = time.Time{} // it has ended after all
	return nil
}

func (n *Node) noteInstall(run *hoststate.Run, knownToHaveBegun bool) error {
	ours := run.Started.Equal(n.known.following)
	// An arming that fires in the MCO's reboot replaces the record, which then says nothing of what our install has done.
	overtaken := knownToHaveBegun && !ours
	n.facts.Run, n.facts.Installing = run, false
	n.journal.Warn(run.Warnings...)
	if ours && run.Complete() {
		n.Result.Changed = true
		return nil
	}
	if !run.Changed && !overtaken {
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
	case overtaken:
		return n.lookAgainFor(lifecycle.InstallUnknown)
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
