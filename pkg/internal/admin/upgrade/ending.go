package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

const runAgain = "run the same command again"

// lastLook bounds the reading of the Node for the report.
const lastLook = 10 * time.Second

// problems is several failed checks as one error.
type problems []*problem.Problem

func (p problems) Error() string { return p[0].Cause }

// resultOf has the words for the outcomes that are no success.
var resultOf = map[lifecycle.Outcome]noderesult.Outcome{
	lifecycle.NotOver: "",
	lifecycle.Paused:  noderesult.Stopped,
	lifecycle.Skipped: noderesult.Skipped,
	lifecycle.Refused: noderesult.Refused,
	lifecycle.Failed:  noderesult.Failed,
}

func outcomeOf(result noderesult.Outcome) lifecycle.Outcome {
	for outcome, word := range resultOf {
		if word == result {
			return outcome
		}
	}
	return lifecycle.Succeeded
}

func (n *Node) success() noderesult.Outcome {
	switch {
	case n.Errand.OneShot():
		return n.performed
	case n.Errand == lifecycle.ToPlan && n.Result.Plan.Work:
		return noderesult.Planned
	case n.Errand == lifecycle.ToStage && n.Result.Plan.Installs():
		return noderesult.Staged
	case n.Errand == lifecycle.ToArm:
		return noderesult.Armed
	case n.returned && n.job.Rollback:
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
	several, isList := errors.AsType[problems](err)
	if why, notStarted := err.(NotStarted); notStarted { //nolint:errorlint // alone it holds no password, and may hold a reason that looks like one
		several = problems{{Cause: string(why)}}
	} else if !isList {
		several = problems{problem.From(err)}
	}
	ending := lifecycle.End(n.halt(move, err))
	result.Outcome, result.Step, result.Problems = resultOf[ending.Outcome], move.Step, several
	n.badInstall = ending.Outcome == lifecycle.Failed && !move.Harmless() && (n.marks.PackagesChanged() || n.installed || n.owesSoak())
	if ending.BacksOut {
		cause := ""
		if ending.KeepsCause {
			cause = several[0].Cause
		}
		if err := n.backOutBecause(cause); err != nil && !apierrors.IsNotFound(err) {
			result.Outcome = noderesult.Failed
			result.Problems = append(result.Problems, problem.From(fmt.Errorf("could not put the Node in order: %w", err)))
		}
	}
	for _, p := range result.Problems {
		p.Next = cmp.Or(p.Next, runAgain)
	}
	if n.mayHaveAWayBack(err) && result.Plan.RollbackStatus.Open() && !n.Options.RollbackOptions.OnFailure {
		result.Problems[0].Next += "; or go back with " + n.rollbackCommand()
	}
	n.journal.FailStep(move.Step)
	n.wantsEvidence = ending.WantsEvidence && result.Outcome == noderesult.Failed && n.marks.Node() != nil
}

func (n *Node) halt(move lifecycle.Move, err error) lifecycle.Halt {
	_, isList := errors.AsType[problems](err)
	_, isCheck := errors.AsType[*problem.Problem](err)
	_, notStarted := errors.AsType[NotStarted](err)
	return lifecycle.Halt{
		Move: move, Errand: n.Errand,
		NotStarted: notStarted, Interrupted: errors.Is(err, noderesult.ErrInterrupted), ByCheck: isList || isCheck,
		HasLease: n.lock != nil, HeldElsewhere: n.HeldBy() != "", TookOut: n.tookOut,
		Recorded: n.marks.Run() != nil, PackagesChanged: n.marks.PackagesChanged(), OtherDirection: n.marks.Run() != nil && n.marks.Run().Rollback != n.job.Rollback,
	}
}

// Close completes the result of a node whose errand is over, and lets go of the node.
func (n *Node) Close() {
	n.reportFailure()
	n.host.Rest()
	if node := n.View.Now().Node(n.Result.Node); n.marks.Node() == nil && node != nil { // it was stopped before it was identified
		_ = n.marks.Note(node) // records that cannot be read show in its state
	}
	endedEarly := (n.Errand == lifecycle.ToUpgrade || n.Errand == lifecycle.ToChanges) && n.Result.Step != ""
	if n.marks.Node() != nil && (endedEarly || n.Errand == lifecycle.ToAbort) {
		n.Result.State = n.describeState()
	}
	n.writeHistory()
	n.host.Disconnect()
	if n.marks.Node() != nil {
		n.Result.Kubelet = n.marks.Node().Status.NodeInfo.KubeletVersion
		n.Result.KubeletBefore = cmp.Or(n.Result.KubeletBefore, n.Result.Kubelet)
	}
	if trouble := n.View.Now().Trouble; trouble != nil && n.Errand == lifecycle.ToUpgrade {
		n.journal.Warn(trouble.Error())
	}
	if n.lock != nil {
		n.lock.Release()
	}
	n.Result.OutOfServiceSeconds = n.marks.TimeOutOfService().Round(time.Second).Seconds()
	if n.Errand != lifecycle.ToChanges {
		n.journal.Leave()
	}
}

// describeState goes by the Node as it is now, since this run may have waited long, or lost the answer to its last write.
func (n *Node) describeState() string {
	ctx, cancel := context.WithTimeout(context.Background(), lastLook)
	defer cancel()
	if err := n.marks.Read(ctx); err != nil {
		return "unknown (" + problem.From(err).Cause + "); rhel-upgrade status shows it"
	}
	return n.marks.Describe()
}
