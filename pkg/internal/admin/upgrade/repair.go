package upgrade

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// MCD tries again at least once a minute.
const recoveryPatience = 3 * time.Minute

// inspect sends a verify or repair request, under the rules of the MCD that is running.
func (n *Node) inspect(ctx context.Context, op agent.Op) error {
	snapshot := n.View.Now()
	version := snapshot.Release()
	if snapshot.OSImages != nil {
		version = snapshot.OSImages.Data["releaseVersion"]
	}
	if err := n.addFallbackConfig(ctx); err != nil {
		return err
	}
	job := agent.Job{FallbackConfig: n.job.FallbackConfig}
	job.To, _ = release.ParseMinor(version) // unknown means the newest rules
	var inspection agent.Inspection
	err := n.host.Call(ctx, agent.Request{Op: op, Job: job}, &inspection)
	n.Result.Config, n.Result.Drift, n.Result.Backup = inspection.Config, inspection.Drift, inspection.Backup
	n.journal.Warn(inspection.Warnings...)
	return err
}

func verify(ctx context.Context, n *Node) (noderesult.Outcome, error) {
	if n.look().MidUpdate() {
		n.journal.Warn("the node is in the middle of an update, so files may differ only for the moment")
	}
	if err := n.inspect(ctx, agent.OpVerify); err != nil || len(n.Result.Drift) == 0 {
		return noderesult.Unchanged, err
	}
	found := problem.New("the host differs from %s", n.Result.Config).Then("rhel-upgrade repair --node %s", n.Result.Node)
	if n.facts.OSTree || CheckKind(n.marks.Node()) != nil {
		found = found.Then("put the contents and modes back by hand from /etc/machine-config-daemon/currentconfig, and MCD recovers; "+
			"or touch %s on the node, and MCD drains, rewrites and reboots it", agent.ForceFilePath)
	}
	n.Result.Problems = problems{found}
	return noderesult.Drifted, nil
}

// repair looks at the disk first, and then at MCD. On a sound disk an update that is due may start at any moment.
func repair(ctx context.Context, n *Node) (noderesult.Outcome, error) {
	mend := n.restore
	if nodestate.Updating(n.marks.Node()) {
		if n.inspect(ctx, agent.OpVerify) == nil && len(n.Result.Drift) == 0 {
			mend = n.awaitRecovery
		}
		n.Result.Drift = nil // it is to list what has been restored
		if err := n.observe(ctx); err != nil {
			return "", err
		}
	}
	if n.look().MidUpdate() {
		return "", problem.New("MCD is in the middle of an update, and restoring files now would undo its work").
			Then("wait until the node is Done, then run this again")
	}
	n.warnOfForceFile()
	n.WarnOfWhoIsNext(true)
	err := mend(ctx)
	return unchangedUnless(n.repaired, noderesult.Repaired), err
}

// clearDrift gets drift out of an upgrade's way.
func (n *Node) clearDrift(ctx context.Context) error {
	if err := n.backOut(ctx); err != nil {
		return err
	}
	if err := n.restore(ctx); err != nil {
		return err
	}
	return lookAgain("restored %d drifted", len(n.Result.Drift))
}

// restore puts the files back with no drain and no reboot, and waits for MCD to notice.
func (n *Node) restore(ctx context.Context) error {
	if err := n.inspect(ctx, agent.OpRepair); err != nil {
		return err
	}
	n.journal.NoteRestored(agent.PathsOf(n.Result.Drift))
	n.repaired = n.repaired || len(n.Result.Drift) > 0
	n.Result.Changed = n.Result.Changed || n.repaired
	return n.awaitRecovery(ctx)
}

func (n *Node) awaitRecovery(ctx context.Context) error {
	for start := time.Now(); ; {
		if err := n.marks.Read(ctx); err != nil || !stuckOnDrift(n.marks.Node()) {
			return err
		} else if !n.facts.MCDRunning {
			n.journal.Warn("MCD is not running on the host, so the node stays Degraded until it does")
			return nil
		} else if time.Since(start) >= recoveryPatience {
			return problem.New("the files are restored, but MCD is still Degraded: %s", n.marks.Node().Annotations[nodestate.Reason]).
				Then("rhel-upgrade verify --node %s shows whether something keeps changing them", n.Result.Node)
		}
		n.journal.Doing("waiting for MCD to recover")
		n.host.Rest()
		if err := n.awaitChange(ctx, poolLookInterval); err != nil {
			return err
		}
	}
}

func stuckOnDrift(node *corev1.Node) bool {
	goingOn := nodestate.Updating(node) && nodestate.MCOWantsCordon(node)
	return node.Annotations[nodestate.State] == nodestate.Degraded && gate.IsDrift(node.Annotations[nodestate.Reason]) && !goingOn
}
