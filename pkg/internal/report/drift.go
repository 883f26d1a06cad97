package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode"

	"rhel-upgrade/pkg/internal/upgrade"
	"rhel-upgrade/pkg/machineconfig"
)

// Inspections writes what verify found, or what repair mended, host by host.
func Inspections(w io.Writer, results []upgrade.Result) error {
	var screen bytes.Buffer
	for _, result := range results {
		config := cmp.Or(result.Config, "the config")
		switch result.Outcome {
		case upgrade.Unchanged:
			fmt.Fprintf(&screen, "%s: matches %s\n", result.Name(), config)
		case upgrade.Drifted:
			fmt.Fprintf(&screen, "%s: %s from %s\n", result.Name(), countOf(len(result.Drift), "difference"), config)
		case upgrade.Repaired:
			fmt.Fprintf(&screen, "%s: mended %s from %s\n", result.Name(), countOf(len(result.Drift), "difference"), config)
		default:
			fmt.Fprintf(&screen, "%s: %s\n", result.Name(), result.Outcome)
		}
		writeDrift(&screen, result.Drift, result.Outcome == upgrade.Drifted)
		if result.Backup != "" {
			field(&screen, "Copies", "of what was replaced are in "+result.Backup)
		}
		field(&screen, "Warning", result.Warnings...)
		if result.Outcome != upgrade.Drifted {
			writeProblems(&screen, result)
		} else if len(result.Problems) > 0 {
			field(&screen, "Next", result.Problems[0].Next)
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
		fmt.Fprintf(screen, "  %s\n", OneLine(line))
		if !diffs {
			continue
		}
		for row := range strings.Lines(drift.Diff) {
			fmt.Fprintf(screen, "    %s\n", strings.Map(visible, strings.TrimSuffix(row, "\n")))
		}
	}
}

// visible shows a control character, such as the CR that is a file's only difference, without obeying it.
func visible(r rune) rune {
	switch {
	case r == '\t' || !unicode.IsControl(r):
		return r
	case r < ' ':
		return '\u2400' + r
	}
	return unicode.ReplacementChar
}
