package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/redact"
	"rhel-upgrade/pkg/internal/remote"
)

// errLookAgain says that the node is no longer as it was planned for.
var errLookAgain = errors.New("looking again")

const mostLooks = 10

// Node is one node on its way through a procedure.
type Node struct {
	*Session
	Result Result

	ssh   remote.Settings
	steps []Step
	next  int
	looks int
	// held ends if another run takes the node over.
	held context.Context

	host    *agent.Client
	reached bool
	facts   *agent.Facts
	// node is the Node as this run last read or wrote it, and record our annotation on it.
	node   *corev1.Node
	record *nodestate.Run

	job         agent.Job
	plannedBoot string
	situation   situation
	sawDegraded bool
	// finished says that this run returned the node to service.
	finished bool
	// resuming says that the host is past the point of planning, in an install that an earlier run began.
	resuming bool
}

// NewNode prepares a procedure for a Node, or with an empty name for whichever Node the SSH host is.
func (s *Session) NewNode(name, host string, ssh remote.Settings, steps []Step) *Node {
	return &Node{Session: s, Result: Result{Node: name, Host: host}, ssh: ssh, steps: steps, held: context.Background()}
}

// Name is the Node's name, or the host's until that is known.
func (n *Node) Name() string { return cmp.Or(n.Result.Node, n.Result.Host) }

// Over reports whether the procedure has ended, well or badly.
func (n *Node) Over() bool { return n.Result.Outcome != "" }

// NeedsPlace reports whether the node is about to ask for a place in its pool's budget.
func (n *Node) NeedsPlace() bool { return !n.Over() && n.mustInstall() && !n.mustWait() }

// Begun reports whether this run or an earlier one has taken the node out of service.
func (n *Node) Begun() bool { return n.record != nil }

// Hold ties the remaining steps to a lock on the node.
func (n *Node) Hold(lock *cluster.Lock) { n.held = lock.Held }

// Through runs the steps up to the one named, or with an empty name all that remain.
func (n *Node) Through(last string) {
	for !n.Over() && (last == "" || n.next <= indexOf(n.steps, last)) {
		step := n.steps[n.next]
		err := n.run(step)
		switch {
		case errors.Is(err, errLookAgain) && n.looks < mostLooks:
			n.looks++
			n.Budget.Leave(n)
			n.next = indexOf(n.steps, "plan")
			if err := n.backOut(); err != nil {
				n.fail(step, err)
			}
		case err != nil:
			n.fail(step, err)
		case step.Name == n.Options.Until && n.Result.Plan.Work && n.next < len(n.steps)-1:
			n.Result.Outcome, n.Result.Step, n.Result.State = Stopped, step.Name, n.describeState()
		case n.next == len(n.steps)-1:
			n.Result.Outcome = n.success()
		default:
			n.next++
		}
	}
	if n.Over() {
		n.finish()
	}
}

func (n *Node) run(step Step) error {
	if step.needed != nil && !step.needed(n) {
		return nil
	}
	ctx, cancel := n.contextFor(step.stops)
	defer cancel()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	start := time.Now()
	n.report(StepBegan, "", 0)
	err := step.do(n, ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err != nil && step.harmless && indexOf(n.steps, "plan") > 0 && n.next > 0 && n.rebootedUnderUs(ctx) {
		err = fmt.Errorf("the host rebooted; %w", errLookAgain)
	}
	took := time.Since(start)
	n.Result.Steps = append(n.Result.Steps, StepTime{step.Name, took.Round(time.Millisecond).Seconds()})
	switch {
	case errors.Is(err, errLookAgain):
		n.report(StepEnded, err.Error(), took)
	case err != nil:
		n.report(StepFailed, "", took)
	default:
		n.report(StepEnded, "", took)
		if step.Name != "identify" && step.Name != "plan" && n.Command != CommandVerify {
			n.event(corev1.EventTypeNormal, step.Name, fmt.Sprintf("Step %s took %.1f s", step.Name, took.Seconds()))
		}
	}
	return err
}

func (n *Node) contextFor(stops stopPoint) (context.Context, func()) {
	parent := n.Interrupted
	if stops == never {
		parent = context.Background()
	} else if stops == onClose && n.record == nil { // one that is out of service already is seen through
		parent = n.Closed
	}
	ctx, cancel := context.WithCancelCause(parent)
	held := n.held
	stop := context.AfterFunc(held, func() { cancel(context.Cause(held)) })
	return ctx, func() { stop(); cancel(nil) }
}

func (n *Node) success() Outcome {
	switch {
	case n.Command == CommandPlan && n.Result.Plan.Work:
		return Planned
	case n.Command == CommandVerify && len(n.Result.Drift) > 0:
		return Drifted
	case n.Command == CommandStage && n.mustInstall():
		return Staged
	case n.Command == CommandArm:
		return Armed
	case n.Command == CommandDisarm && n.Result.Changed:
		return Disarmed
	case n.finished:
		return Upgraded
	case n.Result.Changed:
		return Repaired
	}
	return Unchanged
}

func (n *Node) finish() {
	n.disconnect()
	if n.node != nil {
		n.Result.Kubelet = n.current().Status.NodeInfo.KubeletVersion
	}
}

// current is the Node as the watch last showed it.
func (n *Node) current() *corev1.Node {
	snapshot, _ := n.View.Now()
	return cmp.Or(cluster.NodeIn(snapshot, n.Result.Node), n.node)
}

func (n *Node) report(kind UpdateKind, text string, took time.Duration) {
	n.Progress.Report(Update{Kind: kind, Node: cmp.Or(n.Result.Host, n.Result.Node), Step: n.steps[n.next].Name, Text: redact.String(text), Took: took})
}

// Doing tells the admin what the current step is busy with.
func (n *Node) Doing(text string) { n.report(StepDoing, text, 0) }

func (n *Node) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning = redact.String(warning); !slices.Contains(n.Result.Warnings, warning) {
			n.Result.Warnings = append(n.Result.Warnings, warning)
			if n.Command == CommandUpgrade { // the others end soon enough to show them then
				n.report(StepSaid, "warning: "+warning, 0)
			}
		}
	}
}

func (n *Node) event(eventType, reason, message string) {
	n.Cluster.Event(n.Result.Node, eventType, "RHELUpgrade"+strings.ToUpper(reason[:1])+reason[1:], message)
}

// problems is several failed checks as one error.
type problems []*problem.Problem

func (p problems) Error() string { return p[0].Cause }
