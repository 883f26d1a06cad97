package nodereport

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Histories writes what has been done to each host, the oldest first.
func Histories(w io.Writer, results []noderesult.Result) error {
	var parts []string
	for _, result := range results {
		for _, entry := range result.History {
			parts = append(parts, describeEntry(result.Name(), entry))
		}
		var notes bytes.Buffer
		layout.Field(&notes, "Warning", result.Warnings...)
		writeProblems(&notes, result)
		switch {
		case len(result.Problems) > 0:
			parts = append(parts, result.Name()+": its history could not be read\n"+notes.String())
		case len(result.History) == 0:
			parts = append(parts, result.Name()+": no entries\n"+notes.String())
		case notes.Len() > 0:
			parts = append(parts, result.Name()+":\n"+notes.String())
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

// An entry that ends with one of the host's own lines was seen to its end by no run.
var unconfirmed = map[string]string{agent.Began: "began, and no end is recorded", agent.Completed: "installed, and not confirmed by this run"}

// Headline is an entry's command and how it ended.
func Headline(e agent.Entry) string {
	outcome := e.Outcome
	if longer := unconfirmed[outcome]; longer != "" && (!e.Unattended || outcome == agent.Began) {
		outcome = longer
	}
	return e.Command + layout.LabelIf(e.Unattended, " at boot") + ": " + outcome
}

func describeEntry(node string, e agent.Entry) string {
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s  %s  %s\n", node, layout.Minute(e.Time), layout.OneLine(Headline(e)))
	optional := func(label, value string) {
		if value != "" {
			layout.Field(&text, label, value)
		}
	}
	optional("By", e.String())
	if e.Change.Reason == e.Reason {
		e.Change.Reason = ""
	}
	optional(layout.Either(e.Command == "rollback", "Undoes", "Change"), NameChange(e.Change))
	optional("Reason", e.Reason)
	optional("Plan", e.Plan)
	writeChanges(&text, e.Changes)
	layout.Field(&text, "Fixed", describeAdvisories(e.Fixes, len(e.Fixes))...)
	layout.Field(&text, "Not fixed", describeAdvisories(e.NeedsReboot, len(e.NeedsReboot))...)
	layout.Field(&text, "Reopened", describeAdvisories(e.Reopens, len(e.Reopens))...)
	optional("Kernel", e.Kernel)
	layout.Field(&text, "Restored", e.Restored...)
	layout.Field(&text, "Set aside", e.SetAside...)
	layout.Field(&text, "Warning", e.Warnings...)
	layout.Field(&text, "Waived", e.Waived...)
	if e.OutOfServiceSeconds > 0 {
		layout.Field(&text, "Service", "out for "+(time.Duration(e.OutOfServiceSeconds)*time.Second).String())
	} else if e.InPlace {
		layout.Field(&text, "Service", "no drain and no reboot")
	}
	optional("Cause", e.Problem)
	optional("State", e.State)
	return text.String()
}
