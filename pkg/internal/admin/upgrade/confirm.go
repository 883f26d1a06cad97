package upgrade

import (
	"context"
	"errors"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
)

// confirm waits for proof, from the cluster and from the host, that the node is back and sound.
func (n *Node) confirm(ctx context.Context) error {
	if err := n.noteStep("confirm"); err != nil {
		return err
	}
	n.goOnHoldingOffHealthCheck(ctx)
	outOfTime := problem.New("after %s still waiting for the host", n.Options.RebootTimeout).Then("look at its console, then run this again")
	limited, cancel := context.WithTimeoutCause(ctx, n.Options.RebootTimeout, outOfTime)
	defer cancel()
	missing, err := n.awaitProof(limited)
	if err == nil {
		n.journal.Warn(n.look().Blemishes()...)
		n.releaseHealthCheck()
		return nil
	} else if ctx.Err() != nil {
		return err
	}
	if limited.Err() != nil && missing != "" {
		err = problem.New("after %s still waiting for %s", n.Options.RebootTimeout, missing).Then("%s; remove the cause, then run this again", n.look().WhereToLook())
	}
	if _, found := errors.AsType[*problem.Problem](err); found {
		err = badInstall{err}
	}
	// This install is over, badly. The next run should plan anew and not merely wait again.
	brief, cancel := context.WithTimeout(ctx, lastLook)
	defer cancel()
	_ = n.host.Call(brief, agent.Request{Op: agent.OpForgetRun}, nil)
	return err
}

// awaitProof also returns what was missing when it last looked.
func (n *Node) awaitProof(ctx context.Context) (missing string, _ error) {
	proof := n.checks.NewProof()
	for {
		facts := &agent.Facts{}
		hostErr := n.host.Call(ctx, agent.Request{Op: agent.OpAwaitMCD}, facts)
		if hostErr != nil && !n.host.Connected() {
			return missing, hostErr
		} else if err := n.marks.Read(ctx); err != nil {
			return missing, err
		}
		if hostErr != nil { // the MCO may be rebooting it again
			missing = "the host to answer (" + hostErr.Error() + ")"
		} else {
			n.facts = facts
			if facts.Run != nil { // it may have been finished at boot, with nobody listening
				n.journal.Warn(facts.Run.Warnings...)
			}
			now, err := proof.Missing(ctx, n.look(), n.install() == lifecycle.InstallBooted)
			if err != nil {
				return missing, err
			}
			missing = now
		}
		if missing == "" {
			var inspection agent.Inspection
			if err := n.host.Call(ctx, agent.Request{Op: agent.OpVerify, Job: n.job}, &inspection); err != nil || len(inspection.Drift) == 0 {
				return "", err
			} else if err := n.marks.Read(ctx); err != nil {
				return "", err
			} else if !nodestate.Updating(n.marks.Node()) {
				return "", problem.New("%s differs from the config after the install", inspection.Drift[0].Path).
					Then("find what changes it at boot; rhel-upgrade verify --node %s shows how it differs", n.Result.Node)
			}
			missing = "the MCO to finish its update"
		}
		n.journal.Doing("waiting for " + missing)
		if err := n.awaitChange(ctx, hostLookInterval); err != nil {
			return missing, err
		}
	}
}
