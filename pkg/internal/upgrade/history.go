package upgrade

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/noderesult"
)

const historyPatience = 20 * time.Second

// recount reads the host's history.
func (n *Node) recount(ctx context.Context) error {
	var history agent.History
	err := n.host.Call(ctx, agent.Request{Op: agent.OpHistory, Since: n.Options.Since}, &history)
	n.Result.History = history.Entries
	n.warn(history.Warnings...)
	return n.reach(lifecycle.AtEnd, err)
}

// entryID is shared with the host, which writes the lines about the install.
func (n *Node) entryID() string {
	n.entry = cmp.Or(n.entry, rand.Text())
	return n.entry
}

// writeHistory adds what only this side knows: how the node fared. A rollback that follows is an entry of its own.
func (n *Node) writeHistory() {
	result := &n.Result
	stillInstalling := result.Outcome == noderesult.Stopped && n.State().Finishing() && n.install() != lifecycle.InstallBooted
	if n.Errand.OnlyReads() || n.known.reached < lifecycle.AtIdentified || !result.Changed && result.Outcome != noderesult.Failed || stillInstalling {
		return
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), historyPatience, errors.New("the host did not answer"))
	defer cancel()
	entry := &agent.Entry{
		ID: n.entryID(), Command: string(n.Errand), Author: n.Author(ctx), Release: n.job.To, Outcome: string(result.Outcome),
		Restored: n.restored, OutOfServiceSeconds: n.outOfService.Round(time.Second).Seconds(),
	}
	if n.Errand == lifecycle.ToUpgrade {
		entry.Command = n.command()
	}
	if result.State != noderesult.InService {
		entry.State = result.State
	}
	if result.RolledBack {
		entry.Outcome = string(noderesult.RolledBack)
	} else if result.Outcome == noderesult.Stopped {
		entry.Problem = "--until " + result.Step
	} else if len(result.Problems) > 0 {
		entry.Problem = result.Problems[len(result.Problems)-1].Cause
	}
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpRecord, Entry: entry}, nil); err != nil {
		n.warn("the host's history lacks the end of this run: " + err.Error())
	}
	n.entry, n.restored, n.outOfService = "", nil, 0
}
