// Package journal tells what happens to one node: on the screen, in its result, in Events, and in the host's history.
package journal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/redact"
)

// Outlets are where a journal's news goes.
type Outlets struct {
	Progress Progress
	Event    func(node, eventType, reason, message string)
	// Reason is the admin's, for each Event.
	Reason string
	// SaysWarnings shows each as it comes. A short command leaves them to the result.
	SaysWarnings bool
}

// Journal is one node's.
type Journal struct {
	outlets Outlets
	result  *noderesult.Result

	// step is the one that progress is reported under. Once it has ended, since is zero.
	step  string
	since time.Time

	// entryID and restored are for the history's next entry.
	entryID  string
	restored []string
}

// New writes the steps and the warnings into a result.
func New(result *noderesult.Result, outlets Outlets) *Journal {
	return &Journal{outlets: outlets, result: result}
}

// TurnTo ends any other step, and begins this one if asked to.
func (j *Journal) TurnTo(step string, begin bool) {
	if step != j.step {
		j.EndStep("")
	}
	if begin && j.since.IsZero() {
		j.step, j.since = step, time.Now()
		j.report(StepBegan, "", 0)
	}
}

// EndStep takes a text if the step did not simply succeed.
func (j *Journal) EndStep(text string) { j.end(StepEnded, text) }

// FailStep ends the open step, as failed if it is that one.
func (j *Journal) FailStep(step string) {
	if step == j.step {
		j.end(StepFailed, "")
	}
	j.EndStep("")
}

// onlyLook are the steps that leave no Event.
var onlyLook = []string{"identify", "plan", "verify", "history", "errata", "changes"}

func (j *Journal) end(kind UpdateKind, text string) {
	if j.since.IsZero() {
		return
	}
	took := time.Since(j.since)
	j.since = time.Time{}
	j.result.Steps = append(j.result.Steps, noderesult.StepTime{Name: j.step, Seconds: took.Round(time.Millisecond).Seconds()})
	j.report(kind, text, took)
	if kind == StepEnded && text == "" && !slices.Contains(onlyLook, j.step) {
		j.event(corev1.EventTypeNormal, j.step, fmt.Sprintf("Step %s took %.1f s", j.step, took.Seconds()))
	}
}

func (j *Journal) report(kind UpdateKind, text string, took time.Duration) {
	node := cmp.Or(j.result.Host, j.result.Node)
	j.outlets.Progress.Report(Update{Kind: kind, Node: node, Step: j.step, Text: redact.String(text), Took: took, Outcome: j.result.Outcome})
}

// Join has the node counted among those of the run.
func (j *Journal) Join() { j.report(NodeJoined, "", 0) }

// Leave is for when the result has its outcome.
func (j *Journal) Leave() {
	j.report(NodeEnded, "", time.Duration(j.result.OutOfServiceSeconds)*time.Second)
}

// Doing tells the admin what the current step is busy with.
func (j *Journal) Doing(text string) { j.report(StepDoing, text, 0) }

// Say is for a line that is worth keeping on the screen.
func (j *Journal) Say(text string) { j.report(StepSaid, text, 0) }

// Warn adds to the result those warnings that it lacks.
func (j *Journal) Warn(warnings ...string) {
	for _, warning := range warnings {
		warning = redact.String(warning)
		if slices.Contains(j.result.Warnings, warning) {
			continue
		}
		j.result.Warnings = append(j.result.Warnings, warning)
		if j.outlets.SaysWarnings {
			j.Say("warning: " + warning)
		}
	}
}

// AnnounceFailure puts the result's first problem into an Event.
func (j *Journal) AnnounceFailure() {
	j.event(corev1.EventTypeWarning, "failed", fmt.Sprintf("Step %s failed: %s", j.result.Step, j.result.Problems[0].Cause))
}

func (j *Journal) event(eventType, reason, message string) {
	message = redact.String(message)
	if why := j.outlets.Reason; why != "" {
		message += " (reason: " + why + ")"
	}
	j.outlets.Event(j.result.Node, eventType, "RHELUpgrade"+strings.ToUpper(reason[:1])+reason[1:], message)
}
