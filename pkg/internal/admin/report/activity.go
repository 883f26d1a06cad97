package report

import (
	"bytes"
	"fmt"
	"io"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/activity"
	"rhel-upgrade/pkg/internal/common/layout"
)

func describeRun(run gate.Activity) string {
	return layout.OneLine(run.Command + " on " + layout.FirstFew(run.Nodes) + layout.LabelIf(run.By != "", ", by "+run.By) + layout.LabelIf(!run.Started.IsZero(), ", since "+layout.Minute(run.Started)) +
		layout.LabelIf(run.Process != "", ", as "+run.Process) + layout.LabelIf(run.Reason != "", "; reason: "+run.Reason))
}

func writeActivity(screen *bytes.Buffer, runs []gate.Activity) {
	for _, run := range runs {
		state := "Unfinished"
		if run.Alive != nil {
			state = layout.Either(*run.Alive, "Running", "Abandoned")
		}
		fmt.Fprintf(screen, "%s: %s\n", state, describeRun(run))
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
		fmt.Fprintf(&screen, "No run is at work on %s.\n", layout.FirstFew(s.Nodes))
	}
	_, err := screen.WriteTo(w)
	return err
}
