package nodereport

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// NameChange is a change's ID with its reason.
func NameChange(change hoststate.ChangeRef) string {
	return change.ID + layout.LabelIf(change.Reason != "", " ("+change.Reason+")")
}

// DescribeChange also says when it was made.
func DescribeChange(change hoststate.ChangeRef) string {
	text := "change " + NameChange(change)
	if change.ID == "" {
		text = "an upgrade with no change ID"
	}
	return text + layout.LabelIf(!change.At.IsZero(), ", of "+layout.Minute(change.At))
}

// writeChangesOf names the change of a run's nodes, and those of the nodes that have another.
func writeChangesOf(screen *bytes.Buffer, results []noderesult.Result) {
	var own, others layout.Alike
	for _, result := range results {
		if result.LeftAlone {
			var note bytes.Buffer
			writeLeftAlone(&note, result)
			others.Add(result.Name(), note.String())
		} else if result.Change.ID != "" {
			own.Add(result.Name(), NameChange(result.Change))
		}
	}
	for _, change := range own.Texts {
		where := layout.LabelIf(len(own.Names[change]) < len(results), ": "+layout.FirstFew(own.Names[change]))
		fmt.Fprintf(screen, "Change %s\n\n", layout.OneLine(change+where))
	}
	for _, note := range others.Texts {
		fmt.Fprintf(screen, "%s: %s\n", strings.Join(others.Names[note], ", "), note)
	}
}

func writeLeftAlone(w io.Writer, result noderesult.Result) {
	fmt.Fprintln(w, "left alone, as that change has installed nothing there")
	if result.Undo != "" {
		layout.Field(w, "Has", DescribeChange(hoststate.ChangeRef{ID: result.Change.ID, Reason: result.Change.Reason}))
		layout.Field(w, "To undo", result.Undo)
	}
}
