package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/noderesult"
	"rhel-upgrade/pkg/internal/redact"
)

// Progress hears of every step as it goes. It is called from many goroutines.
type Progress interface{ Report(Update) }

// UpdateKind is what an Update says.
type UpdateKind int

// The kinds of update.
const (
	StepBegan UpdateKind = iota
	// StepDoing says what a step is busy with or waiting for.
	StepDoing
	// StepSaid is a line worth keeping on the screen: a warning, or a hook's output.
	StepSaid
	StepEnded
	StepFailed
)

// Update is one piece of progress.
type Update struct {
	Kind       UpdateKind
	Node, Step string
	Text       string
	Took       time.Duration
}

// openStep is the step that progress is reported under. Once it has ended, since is zero.
type openStep struct {
	name  string
	since time.Time
}

// turnTo ends any other step, and begins this one if asked to.
func (n *Node) turnTo(step string, begin bool) {
	if step != n.step.name {
		n.endStep(StepEnded, "")
	}
	if begin && n.step.since.IsZero() {
		n.step = openStep{step, time.Now()}
		n.report(StepBegan, "", 0)
	}
}

// endStep takes a text if the step did not simply succeed.
func (n *Node) endStep(kind UpdateKind, text string) {
	if n.step.since.IsZero() {
		return
	}
	name, took := n.step.name, time.Since(n.step.since)
	n.step.since = time.Time{}
	n.Result.Steps = append(n.Result.Steps, noderesult.StepTime{Name: name, Seconds: took.Round(time.Millisecond).Seconds()})
	n.report(kind, text, took)
	if kind == StepEnded && text == "" && !slices.Contains([]string{"identify", "plan", "verify", "history"}, name) {
		n.event(corev1.EventTypeNormal, name, fmt.Sprintf("Step %s took %.1f s", name, took.Seconds()))
	}
}

func (n *Node) report(kind UpdateKind, text string, took time.Duration) {
	n.Progress.Report(Update{Kind: kind, Node: cmp.Or(n.Result.Host, n.Result.Node), Step: n.step.name, Text: redact.String(text), Took: took})
}

// doing tells the admin what the current step is busy with.
func (n *Node) doing(text string) { n.report(StepDoing, text, 0) }

// Queue tells the admin why the node does not have its turn.
func (n *Node) Queue(text string) {
	n.turnTo("claim", true)
	n.doing(text)
}

func (n *Node) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning = redact.String(warning); !slices.Contains(n.Result.Warnings, warning) {
			n.Result.Warnings = append(n.Result.Warnings, warning)
			if n.Errand == lifecycle.ToUpgrade { // the others end soon enough to show them then
				n.report(StepSaid, "warning: "+warning, 0)
			}
		}
	}
}

func (n *Node) event(eventType, reason, message string) {
	if why := n.Options.Author.Reason; why != "" {
		message += " (reason: " + why + ")"
	}
	n.Cluster.Event(n.Result.Node, eventType, "RHELUpgrade"+strings.ToUpper(reason[:1])+reason[1:], message)
}
