package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/snapshot"
)

// NotStarted is why a node was left alone through no fault of its own.
type NotStarted string

func (reason NotStarted) Error() string { return string(reason) }

// Abandon ends the procedure between two steps.
func (n *Node) Abandon(err error) {
	n.fail(n.steps[n.next], err)
	n.finish()
}

// fail records why the procedure ended, and leaves the node safe.
func (n *Node) fail(step Step, err error) {
	result := &n.Result
	result.Step = step.Name
	several, isList := errors.AsType[problems](err)
	_, isCheck := errors.AsType[*problem.Problem](err)
	_, notStarted := errors.AsType[NotStarted](err)
	interrupted := errors.Is(err, context.Cause(n.Interrupted))
	if result.Problems = several; !isList {
		result.Problems = problems{problem.From(err)}
	}
	switch {
	case notStarted, interrupted && step.harmless && n.record == nil:
		result.Outcome = Skipped
	case step.harmless && (isList || isCheck) && (n.record == nil || !n.record.Changed || n.Command != CommandUpgrade):
		result.Outcome = Refused
	default:
		result.Outcome = Failed
	}
	// Without the lock the node is another run's to look after.
	if locked := n.held.Done() != nil && n.held.Err() == nil; locked && n.Command == CommandUpgrade {
		if err := n.backOut(); err != nil {
			result.Outcome = Failed
			result.Problems = append(result.Problems, problem.From(fmt.Errorf("could not put the Node in order: %w", err)))
		}
		if result.Outcome == Failed && !interrupted {
			n.event(corev1.EventTypeWarning, "failed", fmt.Sprintf("Step %s failed: %s", step.Name, result.Problems[0].Cause))
			n.saveEvidence()
		}
	}
	for _, p := range result.Problems {
		if p.Next == "" {
			p.Next = "run the same command again"
		}
	}
	if n.node != nil && n.Command == CommandUpgrade {
		result.State = n.describeState()
	}
}

// backOut lifts our own cordon if no package has changed, and otherwise makes sure that there is one.
func (n *Node) backOut() error {
	if n.record == nil {
		return nil
	}
	return n.edit(context.Background(), func(node *corev1.Node, edit *cluster.Edit) error {
		if edit.Run != nil && edit.Run.Changed {
			edit.Run.OwnsCordon = edit.Run.OwnsCordon || !edit.Cordoned
			edit.Cordoned = true
		} else {
			releaseNode(node, edit)
		}
		return nil
	})
}

func (n *Node) describeState() string {
	switch {
	case n.record != nil && n.record.Changed:
		return "out of service and cordoned; its packages may have changed, so leave it cordoned until a run finishes"
	case n.record != nil:
		return "cordoned; no package has changed"
	case n.node.Spec.Unschedulable:
		return "cordoned, but not by rhel-upgrade"
	case !nodestate.Ready(n.current()):
		return "schedulable, but not Ready"
	}
	return "in service"
}

// saveEvidence keeps the cluster's state and the host's logs as they are at the moment of failure.
func (n *Node) saveEvidence() {
	dir := filepath.Join(n.Options.EvidenceDir, n.Result.Node+"-"+time.Now().UTC().Format("20060102T150405Z"))
	state, _ := n.View.Now()
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		n.Result.Evidence = dir
		err = snapshot.Save(filepath.Join(dir, "snapshot.json"), state)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	var logs map[string]string
	if n.host != nil || n.dial(ctx) == nil {
		err = errors.Join(err, n.call(ctx, agent.Request{Op: agent.OpLogs}, &logs))
	}
	for name, text := range logs {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, filepath.Base(name)), []byte(text), 0o600))
	}
	if err != nil {
		n.warn("the evidence is incomplete: " + err.Error())
	}
}
