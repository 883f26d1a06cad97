package upgrade

import (
	"context"
	"errors"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

const historyPatience = 20 * time.Second

// writeHistory adds what only this side knows: how the node fared.
func (n *Node) writeHistory() {
	identified := n.known.reached >= lifecycle.AtIdentified
	worthAnEntry := n.Result.Changed || n.Result.Outcome == noderesult.Failed
	stillInstalling := n.Result.Outcome == noderesult.Stopped && n.State().Finishing() && n.install() != lifecycle.InstallBooted
	if n.Errand.OnlyReads() || !identified || !worthAnEntry || stillInstalling {
		return
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), historyPatience, errors.New("the host did not answer"))
	defer cancel()
	entry := n.journal.EndEntry()
	entry.Command, entry.Author, entry.Release = string(n.Errand), n.author(ctx), n.job.To
	if n.Errand == lifecycle.ToUpgrade {
		entry.Command = n.command()
	}
	entry.OutOfServiceSeconds = n.marks.TakeTimeOutOfService().Round(time.Second).Seconds()
	if err := n.host.Call(ctx, agent.Request{Op: agent.OpRecord, Entry: entry}, nil); err != nil {
		n.journal.Warn("the host's history lacks the end of this run: " + err.Error())
	}
}

// reportFailure comes before anything else touches the node.
func (n *Node) reportFailure() {
	if !n.wantsEvidence {
		return
	}
	n.wantsEvidence = false
	n.journal.AnnounceFailure()
	if first := n.Result.Evidence; first != "" {
		n.journal.Warn("the evidence from before the rollback is in " + first)
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), 20*time.Second, errors.New("the host did not give its logs"))
	defer cancel()
	var logs map[string]string
	logsErr := n.host.Call(ctx, agent.Request{Op: agent.OpLogs}, &logs)
	var saveErr error
	n.Result.Evidence, saveErr = n.Evidence.Save(n.Result.Node, n.View.Now().Snapshot, logs)
	if err := errors.Join(logsErr, saveErr); err != nil {
		n.journal.Warn("the evidence is incomplete: " + err.Error())
	}
}
