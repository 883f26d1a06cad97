package upgrade

import (
	"cmp"
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/upgrade/health"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/problem"
)

const firstAnnotatedRelease = 7

// patchOfJob says which of the host's sets the job is about: that of a patch release, or with zero the minor's own.
func (n *Node) patchOfJob() int {
	run, arm := n.facts.Run, n.facts.Arm
	hasConfigOf := func(patch int) bool {
		l := n.look()
		l.Patch = patch
		has, _ := l.HasConfig() // the plan refuses a config that cannot be found
		return has
	}
	switch {
	case run != nil && run.To == n.job.To && !n.Options.Arming && (run.HalfInstalled() || !run.Unattended && (run.Changed || n.facts.Installing)):
		return run.Patch
	case n.job.Rollback, n.Errand == lifecycle.ToStage:
		return 0
	case !hasConfigOf(0): // any config of a new minor needs the new packages
		return 0
	case n.Options.Arming, !hasConfigOf(n.Options.To.Patch):
		return n.Options.To.Patch
	case arm.Waiting() && arm.To == n.job.To && hasConfigOf(arm.Patch) && n.asksForWhatIsArmed():
		return arm.Patch
	}
	return 0
}

// asksForWhatIsArmed is true of a command that chooses nothing else, or that follows the arming's own plan.
func (n *Node) asksForWhatIsArmed() bool {
	if n.Options.Approved != nil {
		return n.Options.Author.Plan == n.facts.Arm.Author.Plan
	}
	staged, _ := nodestate.ReadStaged(n.marks.Node())
	choosesNothing := reflect.DeepEqual(n.Options.Packages.WithoutWaivers(), agent.PackageOptions{})
	return choosesNothing && !n.Options.Fresh && (staged == nil || staged.To != n.job.To)
}

func (n *Node) checkArmable() error {
	hasConfig, err := n.look().HasConfig()
	switch {
	case err != nil:
		return err
	case n.job.To < firstAnnotatedRelease:
		return problem.New("configs before 4.7 do not name their release, so the host could not tell when to install").Then("rhel-upgrade --node %s, once the cluster is updated", n.Result.Node)
	case hasConfig && nodestate.Updating(n.marks.Node()):
		return n.tooLateToArm()
	case hasConfig:
		return problem.New("the node already has a %s config, so no reboot into it will come", n.job.Target()).
			Then("rhel-upgrade --node %s; or arm it for the patch release that the cluster takes next, with --to %s.Z", n.Result.Node, n.job.To)
	case n.marks.Run() != nil || n.facts.Run.HalfInstalled():
		return problem.New("an upgrade of the node is unfinished").Then("rhel-upgrade --node %s", n.Result.Node)
	}
	return nil
}

func (n *Node) tooLateToArm() error {
	danger := layout.LabelIf(n.job.Patch == 0, ", and an old kubelet may not start with that")
	return problem.New("it is too late to arm the node: the MCO has given it the %s config%s", n.job.Target(), danger).
		Then("rhel-upgrade --node %s", n.Result.Node)
}

// arm stages, and has the host install during the MCO's own reboot.
func (n *Node) arm(ctx context.Context) error {
	err := n.change(ctx, agent.OpArm)
	if err != nil && !n.host.Connected() && n.marks.Read(ctx) == nil {
		if l := n.look(); l.IsOfRelease(health.DescribeConfig(l.Snapshot.Config(n.marks.Node().Annotations[nodestate.DesiredConfig]))) {
			return n.tooLateToArm() // the host is still away, in the MCO's reboot
		}
	}
	return err
}

// showArming keeps the Node's note of the host's arming, for status and the gate.
func (n *Node) showArming(arm *hoststate.Arm) error {
	shown, _ := nodestate.ReadArmed(n.marks.Node())
	note := n.noteOfArming(arm, shown)
	if reflect.DeepEqual(note, shown) {
		return nil
	}
	if n.Errand == lifecycle.ToArm || n.Errand == lifecycle.ToDisarm {
		n.Result.Changed = n.Result.Changed || (note == nil) != (shown == nil)
	}
	return n.edit(func(_ *corev1.Node, edit *cluster.Edit) error {
		edit.Armed = note
		return nil
	})
}

func (n *Node) noteOfArming(arm *hoststate.Arm, shown *nodestate.Armed) *nodestate.Armed {
	if arm == nil {
		return nil
	}
	note := &nodestate.Armed{Version: nodestate.ArmedVersion, To: arm.To, Patch: arm.Patch}
	if arm.Problem != nil {
		note.Problem = arm.Problem.Cause
	} else if arm.Patch > 0 { // this run has seen that it still waits
		config := cmp.Or(n.look().Config(), &agent.ConfigInfo{})
		note.At = nodestate.MarksOf(n.marks.Node(), config.OSImageURL)
	}
	if shown != nil && shown.Target() == note.Target() && shown.Problem == note.Problem && shown.At == note.At {
		return shown
	}
	return note
}
