package upgrade

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// MCD tries again at least once a minute.
const recoveryPatience = 3 * time.Minute

// inspect sends a verify or repair request, under the rules of the MCD that is running.
func (n *Node) inspect(ctx context.Context, op agent.Op) error {
	snapshot, _ := n.View.Now()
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
	err := n.call(ctx, agent.Request{Op: op, Job: job}, &inspection)
	n.Result.Config, n.Result.Drift, n.Result.Backup = inspection.Config, inspection.Drift, inspection.Backup
	n.warn(inspection.Warnings...)
	return err
}

func (n *Node) verify(ctx context.Context) error {
	if n.look().midUpdate() {
		n.warn("the node is in the middle of an update, so files may differ only for the moment")
	}
	if err := n.inspect(ctx, agent.OpVerify); err != nil || len(n.Result.Drift) == 0 {
		return err
	}
	found := problem.New("the host differs from %s", n.Result.Config).Then("rhel-upgrade repair --node %s", n.Result.Node)
	if n.facts.OSTree || CheckKind(n.node) != nil {
		found = found.Then("put the contents and modes back by hand from /etc/machine-config-daemon/currentconfig, and MCD recovers; "+
			"or touch %s on the node, and MCD drains, rewrites and reboots it", agent.ForceFilePath)
	}
	n.Result.Problems = problems{found}
	return nil
}

func (n *Node) repairCommand(ctx context.Context) error {
	if err := n.refresh(ctx); err != nil {
		return err
	}
	if n.look().midUpdate() {
		return problem.New("MCD is in the middle of an update, and restoring files now would undo its work").Then("wait until the node is Done, then run this again")
	}
	n.warnOfForceFile()
	return n.repair(ctx)
}

// repair restores the files with no drain and no reboot, and waits for MCD to notice.
func (n *Node) repair(ctx context.Context) error {
	if err := n.inspect(ctx, agent.OpRepair); err != nil {
		return err
	}
	n.Result.Changed = n.Result.Changed || len(n.Result.Drift) > 0
	stuck := func(node *corev1.Node) bool {
		goingOn := nodestate.Updating(node) && nodestate.MCOWantsCordon(node)
		return node.Annotations[nodestate.State] == nodestate.Degraded && gate.IsDrift(node.Annotations[nodestate.Reason]) && !goingOn
	}
	if !stuck(n.current()) {
		return nil
	} else if !n.facts.MCDRunning {
		n.warn("MCD is not running on the host, so the node stays Degraded until it does")
		return nil
	}
	n.Doing("waiting for MCD to recover")
	if err := n.until(ctx, recoveryPatience, func(node *corev1.Node) bool { return !stuck(node) }); err != nil || !stuck(n.current()) {
		return err
	}
	return problem.New("the files are restored, but MCD is still Degraded: %s", n.current().Annotations[nodestate.Reason]).
		Then("rhel-upgrade verify --node %s shows whether something keeps changing them", n.Result.Node)
}
