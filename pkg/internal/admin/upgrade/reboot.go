package upgrade

import (
	"context"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
)

// How long to go by the Node alone before asking the host, whose kubelet may not have started.
const silentBoot = 10 * time.Second

// awaitReboot only watches: the host reboots itself, so there is nothing here that could be sent twice.
func (n *Node) awaitReboot(ctx context.Context) error {
	if err := n.noteStep("reboot"); err != nil {
		return err
	}
	n.goOnHoldingOffHealthCheck(ctx)
	limit := n.Options.RebootTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit, problem.New("the host did not come back from its reboot within %s", limit).Then("look at its console, then run this again"))
	defer cancel()
	for n.facts.InstallStatus() == hoststate.AwaitingReboot { // a reboot that systemd refuses ends that too
		n.host.Disconnect()
		n.journal.Doing("waiting for the host to boot")
		reported := n.watched.boot
		for quiet := time.Now().Add(min(silentBoot, limit/2)); n.watched.boot == reported && time.Now().Before(quiet); {
			if err := n.awaitChange(ctx, time.Until(quiet)); err != nil {
				return err
			}
		}
		if err := n.askFacts(ctx); err != nil {
			return err
		}
	}
	return nil
}

// awaitHost waits out a shutdown, or an install that no run looks after.
func (n *Node) awaitHost(ctx context.Context) error {
	limit := n.Options.WaitTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		problem.New("the host has been installing or shutting down for %s", limit).Then("look at its console, or run rhel-upgrade host status there"))
	defer cancel()
	for n.facts.Installing || n.facts.Stopping {
		n.journal.Doing("waiting for the host, which is " + describeBusy(n.facts))
		if err := n.awaitChange(ctx, hostLookInterval); err != nil {
			return err
		}
		if err := n.askFacts(ctx); err != nil && !n.host.Connected() { // on a live connection it is part of shutting down
			return err
		}
	}
	return nil
}

func describeBusy(facts *agent.Facts) string {
	switch {
	case facts.Stopping:
		return "shutting down"
	case facts.Working != "":
		return "installing, in " + facts.Working
	}
	return "installing"
}
