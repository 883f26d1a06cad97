package upgrade

import (
	"cmp"
	"context"
	"errors"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
)

// exitingPatience is for a service that exits only until what it needs is up.
const exitingPatience = 20 * time.Second

// confirm waits for proof, from the cluster and from the host, that the node is back and sound.
func (n *Node) confirm(ctx context.Context) error {
	if err := n.noteStep("confirm"); err != nil {
		return err
	}
	outOfTime := problem.New("after %s still waiting for the host", n.Options.RebootTimeout).Then("look at its console, then run this again")
	limited, cancel := context.WithTimeoutCause(ctx, n.Options.RebootTimeout, outOfTime)
	defer cancel()
	missing, err := n.awaitProof(limited)
	if err == nil || ctx.Err() != nil {
		return n.reach(lifecycle.AtConfirmed, err)
	}
	if limited.Err() != nil && missing != "" {
		err = problem.New("after %s still waiting for %s", n.Options.RebootTimeout, missing).Then("%s; remove the cause, then run this again", n.look().whereToLook())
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
	exiting := map[string]time.Time{}
	for {
		facts := &agent.Facts{}
		hostErr := n.host.Call(ctx, agent.Request{Op: agent.OpAwaitMCD}, facts)
		if hostErr != nil && !n.host.Connected() {
			return missing, hostErr
		} else if err := n.readNode(ctx); err != nil {
			return missing, err
		}
		if hostErr != nil { // the MCO may be rebooting it again
			missing = "the host to answer (" + hostErr.Error() + ")"
		} else {
			n.facts = facts
			now, err := n.judge(ctx, exiting)
			if err != nil {
				return missing, err
			}
			missing = now
		}
		if missing == "" {
			var inspection agent.Inspection
			if err := n.host.Call(ctx, agent.Request{Op: agent.OpVerify, Job: n.job}, &inspection); err != nil || len(inspection.Drift) == 0 {
				return "", err
			} else if err := n.readNode(ctx); err != nil {
				return "", err
			} else if !nodestate.Updating(n.node) {
				return "", problem.New("%s differs from the config after the install", inspection.Drift[0].Path).
					Then("find what changes it at boot; rhel-upgrade verify --node %s shows how it differs", n.Result.Node)
			}
			missing = "the MCO to finish its update"
		}
		n.doing("waiting for " + missing)
		if err := n.awaitChange(ctx, hostLookInterval); err != nil {
			return missing, err
		}
	}
}

// judge names what is missing by the last look, or fails if waiting is of no use. exiting has when each service was first seen to exit.
func (n *Node) judge(ctx context.Context, exiting map[string]time.Time) (string, error) {
	facts, run := n.facts, n.facts.Run
	if run != nil { // it may have been finished at boot, with nobody listening
		n.warn(run.Warnings...)
	}
	if facts.Stopping {
		return "the host to finish shutting down", nil
	}
	for _, exit := range facts.Exiting {
		key := facts.BootID + exit.Unit
		if exiting[key] = cmp.Or(exiting[key], time.Now()); time.Since(exiting[key]) >= exitingPatience {
			return "", problem.New("%s keeps exiting: %s", exit.Unit, exit.LastError).Then("see journalctl -b -u %s on the host, remove the cause, then run this again", exit.Unit)
		}
	}
	if facts.Installing && facts.InEffect() && run.InPlace {
		return "the install to end", nil
	}
	ofBefore, err := n.missingOfBefore(ctx)
	switch booted := n.install() == lifecycle.InstallBooted; {
	case err != nil:
		return "", err
	case len(facts.Exiting) > 0:
		return facts.Exiting[0].Unit + " to stay up (" + facts.Exiting[0].LastError + ")", nil
	case booted && run.Problem != nil:
		return "", run.Problem
	case booted && len(run.Kernels) > 0:
		return "the new kernel to be erased", nil
	case booted || n.record != nil:
		return cmp.Or(n.missingEvidence(n.look()), ofBefore), nil
	}
	return n.look().missingHealth(), nil
}
