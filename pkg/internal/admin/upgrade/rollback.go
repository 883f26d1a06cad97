package upgrade

import (
	"context"
	"errors"
	"slices"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// badInstall is a failure that the packages may be the cause of.
type badInstall struct{ error }

func (e badInstall) Unwrap() error { return e.error }

// command is what the node is being put through.
func (n *Node) command() string {
	if n.job.Rollback {
		return "rollback"
	}
	return "upgrade"
}

// mayHaveAWayBack is true after an upgrade's bad install, unless its plan has ruled that out.
func (n *Node) mayHaveAWayBack(err error) bool {
	_, bad := errors.AsType[badInstall](err)
	return bad && !n.job.Rollback && n.marks.PackagesChanged() && (n.Result.Plan.RollbackStatus == nil || n.Result.Plan.RollbackStatus.Possible)
}

func (n *Node) shouldTurnBack(err error) bool {
	if !n.Options.RollbackOptions.OnFailure || !n.mayHaveAWayBack(err) {
		return false
	}
	return n.within(lifecycle.Look, func(ctx context.Context) error {
		brief, cancel := context.WithTimeout(ctx, 3*lastLook)
		defer cancel()
		return n.askFacts(brief)
	}) == nil && !n.facts.Installing
}

// turnBack keeps the failure as the node's result, and sends the node through the same states in the other direction.
func (n *Node) turnBack(move lifecycle.Move, err error) {
	n.fail(move, err)
	n.reportFailure()
	n.writeHistory()
	n.setback = new(n.Result)
	n.Result.Outcome, n.Result.Step, n.Result.Problems = "", "", nil
	n.journal.Say("rolling back, because " + n.setback.Problems[0].Cause)
	n.job.Rollback = true
	n.fallBack(lifecycle.TurnBack)
	clear(n.visits)
}

// turnedBack reports whether the node has failed its upgrade, though its errand may go on.
func (n *Node) turnedBack() bool { return n.setback != nil }

// noteSetback puts the upgrade's failure in front of whatever became of its rollback.
func (n *Node) noteSetback() {
	first, result := n.setback, &n.Result
	if first == nil {
		return
	}
	after := result.Problems
	switch {
	case result.Outcome == noderesult.Stopped:
		after = problems{problem.New("it was stopped by --until").Then("%s", n.rollbackCommand())}
	case len(after) == 0:
		first.Problems[0].Next = "see the evidence, remove the cause, then run this again"
	}
	for i, p := range after {
		after[i] = problem.New("the rollback did not get past step %s: %s", result.Step, p.Cause).Then("%s", p.Next)
		if p.Next == runAgain {
			after[i].Next = n.rollbackCommand()
		}
	}
	result.Outcome, result.Step, result.Plan, result.Problems = noderesult.Failed, first.Step, first.Plan, slices.Concat(first.Problems, after)
}

func (n *Node) rollbackCommand() string { return "rhel-upgrade rollback --node " + n.Result.Node }
