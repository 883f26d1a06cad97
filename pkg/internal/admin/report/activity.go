package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/activity"
	"rhel-upgrade/pkg/internal/common/layout"
)

func describeRun(run gate.Activity) string {
	parts := []string{run.Command + " on " + layout.FirstFew(run.Nodes)}
	add := func(known bool, text string) {
		if known {
			parts = append(parts, text)
		}
	}
	add(run.By != "", "by "+run.By)
	add(!run.Started.IsZero(), "since "+layout.Minute(run.Started))
	add(run.Process != "", "as "+run.Process)
	add(run.Change.ID != "", "change "+run.Change.ID)
	reason := cmp.Or(run.Reason, run.Change.Reason)
	return layout.OneLine(strings.Join(parts, ", ") + layout.LabelIf(reason != "", "; reason: "+reason))
}

func writeActivity(screen *page, runs []gate.Activity) {
	for _, run := range runs {
		state := "Unfinished"
		if run.Alive != nil {
			state = layout.Either(*run.Alive, "Running", "Abandoned")
		}
		screen.prose(state + ": " + describeRun(run))
	}
	screen.WriteString(layout.LabelIf(runs != nil, "\n"))
}

// Stopping writes which runs a request to stop has reached.
func Stopping(w io.Writer, s *activity.Stopping) error {
	var screen bytes.Buffer
	for _, run := range s.Reached {
		fmt.Fprintln(&screen, "Reached:", describeRun(run))
	}
	for _, run := range s.Missed {
		fmt.Fprintln(&screen, "Abandoned:", describeRun(run))
	}
	if len(s.Reached) > 0 {
		fmt.Fprintln(&screen, "No more of these nodes will be started. One that is installing is seen through.")
	} else if screen.Len() == 0 {
		fmt.Fprintf(&screen, "No run is at work on %s. A playbook that has begun, and has yet to come to them, will not start them.\n", layout.FirstFew(s.Nodes))
	}
	_, err := screen.WriteTo(w)
	return err
}
