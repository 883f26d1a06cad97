package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/noderesult"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
)

const runAgain = "run the same command again"

// lastLook bounds the reading of the Node for the report.
const lastLook = 10 * time.Second

// problems is several failed checks as one error.
type problems []*problem.Problem

func (p problems) Error() string { return p[0].Cause }

func (n *Node) success() noderesult.Outcome {
	switch {
	case n.Errand == lifecycle.ToPlan && n.Result.Plan.Work:
		return noderesult.Planned
	case n.Errand == lifecycle.ToVerify && len(n.Result.Drift) > 0:
		return noderesult.Drifted
	case n.Errand == lifecycle.ToStage && n.Result.Plan.Installs():
		return noderesult.Staged
	case n.Errand == lifecycle.ToArm:
		return noderesult.Armed
	case n.Errand == lifecycle.ToDisarm && n.Result.Changed:
		return noderesult.Disarmed
	case n.Errand == lifecycle.ToAbort && n.Result.Changed:
		return noderesult.Aborted
	case n.Errand == lifecycle.ToDiscard && n.Result.Changed:
		return noderesult.Discarded
	case n.returned && n.job.Back:
		return noderesult.RolledBack
	case n.returned:
		return noderesult.Upgraded
	case n.repaired:
		return noderesult.Repaired
	}
	return noderesult.Unchanged
}

// fail records why the errand ended, and leaves the node safe.
func (n *Node) fail(move lifecycle.Move, err error) {
	result := &n.Result
	result.Step = move.Step
	several, isList := errors.AsType[problems](err)
	_, isCheck := errors.AsType[*problem.Problem](err)
	_, notStarted := errors.AsType[NotStarted](err)
	interrupted, upgrading := errors.Is(err, noderesult.ErrInterrupted), n.Errand == lifecycle.ToUpgrade
	if result.Problems = several; !isList {
		result.Problems = problems{problem.From(err)}
	}
	switch {
	case notStarted, interrupted && move.Harmless() && n.record == nil:
		result.Outcome = noderesult.Skipped
	case move.Harmless() && (isList || isCheck) && (n.record == nil || !n.record.Changed || !upgrading || n.HeldBy() != "" || n.againstTheRecord()):
		result.Outcome = noderesult.Refused
	default:
		result.Outcome = noderesult.Failed
	}
	// A run that is told to stop undoes only what it did itself. Without the Lease the node is another run's to look after.
	ownFault := !notStarted && !interrupted
	if upgrading && n.lock != nil && (n.tookOut || ownFault && n.record != nil && !n.againstTheRecord()) {
		cause := ""
		if ownFault && !move.Harmless() { // a later refusal would hide what went wrong
			cause = result.Problems[0].Cause
		}
		if err := n.backOutBecause(cause); err != nil && !apierrors.IsNotFound(err) {
			result.Outcome = noderesult.Failed
			result.Problems = append(result.Problems, problem.From(fmt.Errorf("could not put the Node in order: %w", err)))
		}
	}
	for _, p := range result.Problems {
		p.Next = cmp.Or(p.Next, runAgain)
	}
	if n.mayHaveAWayBack(err) && result.Plan.Rollback.Open() && !n.Options.Rollback.OnFailure {
		result.Problems[0].Next += "; or go back with " + n.rollbackCommand()
	}
	if n.step.name == move.Step {
		n.endStep(StepFailed, "")
	}
	n.endStep(StepEnded, "")
	n.wantsEvidence = upgrading && ownFault && result.Outcome == noderesult.Failed && n.node != nil
}

// Close completes the result of a node whose errand is over, and lets go of the node.
func (n *Node) Close() {
	n.reportFailure()
	n.host.Rest()
	n.node = cmp.Or(n.node, n.View.Now().Node(n.Result.Node)) // it may have been stopped before it was identified
	if n.node != nil && (n.Errand == lifecycle.ToUpgrade && n.Result.Step != "" || n.Errand == lifecycle.ToAbort) {
		n.Result.State = n.describeState()
	}
	n.writeHistory()
	n.host.Disconnect()
	if n.node != nil {
		n.Result.Kubelet = n.node.Status.NodeInfo.KubeletVersion
		n.Result.KubeletBefore = cmp.Or(n.Result.KubeletBefore, n.Result.Kubelet)
	}
	if trouble := n.View.Now().Trouble; trouble != nil && n.Errand == lifecycle.ToUpgrade {
		n.warn(trouble.Error())
	}
	if n.lock != nil {
		n.lock.Release()
	}
}

// describeState goes by the Node as it is now, since this run may have waited long, or lost the answer to its last write.
func (n *Node) describeState() string {
	ctx, cancel := context.WithTimeout(context.Background(), lastLook)
	defer cancel()
	switch err := n.readNode(ctx); {
	case err != nil:
		return "unknown (" + problem.From(err).Cause + "); rhel-upgrade status shows it"
	case n.record != nil && n.record.Changed && n.node.Spec.Unschedulable:
		return "out of service and cordoned; its packages may have changed, so leave it cordoned until a run finishes"
	case n.record != nil && n.record.Changed && n.record.InPlace:
		return "serving, with an install in place that has not been confirmed"
	case n.record != nil && n.record.Changed:
		return "schedulable, although its packages may have changed; cordon it until a run finishes"
	case n.record != nil && n.node.Spec.Unschedulable:
		return "cordoned; no package has changed"
	case n.node.Spec.Unschedulable:
		return "cordoned, but not by rhel-upgrade"
	case !nodestate.Ready(n.node):
		return "schedulable, but not Ready"
	}
	return noderesult.InService
}
