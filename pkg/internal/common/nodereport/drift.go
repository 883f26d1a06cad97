package nodereport

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/machineconfig"
)

// Inspections writes what verify found, or what repair mended, host by host.
func Inspections(w io.Writer, results []noderesult.Result) error {
	var screen bytes.Buffer
	for _, result := range results {
		config := cmp.Or(result.Config, "the config")
		switch result.Outcome {
		case noderesult.Unchanged:
			fmt.Fprintf(&screen, "%s: matches %s\n", result.Name(), config)
		case noderesult.Drifted:
			fmt.Fprintf(&screen, "%s: %s from %s\n", result.Name(), layout.CountOf(len(result.Drift), "difference"), config)
		case noderesult.Repaired:
			fmt.Fprintf(&screen, "%s: repaired %s from %s\n", result.Name(), layout.CountOf(len(result.Drift), "difference"), config)
		default:
			fmt.Fprintf(&screen, "%s: %s\n", result.Name(), result.Outcome)
		}
		writeDrift(&screen, result.Drift, result.Outcome == noderesult.Drifted)
		if result.Backup != "" {
			layout.Field(&screen, "Copies", "of what was replaced are in "+result.Backup)
		}
		layout.Field(&screen, "Warning", result.Warnings...)
		if result.Outcome != noderesult.Drifted {
			writeProblems(&screen, result)
		} else if len(result.Problems) > 0 {
			layout.Field(&screen, "Next", result.Problems[0].Next)
		}
	}
	_, err := screen.WriteTo(w)
	return err
}

func writeDrift(screen *bytes.Buffer, drifts []machineconfig.Drift, diffs bool) {
	for _, drift := range drifts {
		line := drift.Path + ": " + drift.Detail
		if drift.Package != "" {
			line += " (from the RPM " + drift.Package + ")"
		}
		fmt.Fprintf(screen, "  %s\n", layout.OneLine(line))
		if !diffs {
			continue
		}
		for row := range strings.Lines(drift.Diff) {
			fmt.Fprintf(screen, "    %s\n", strings.Map(layout.Visible, strings.TrimSuffix(row, "\n")))
		}
	}
}
