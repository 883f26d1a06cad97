package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/upgrade"
)

// Results writes the summary table, then what the admin has to know of each node that did not simply succeed.
func Results(w io.Writer, results []upgrade.Result) error {
	var screen bytes.Buffer
	rows := [][]string{{"NODE", "RESULT", "KUBELET", "TIME"}}
	for _, result := range results {
		kubelet := shortVersion(result.Kubelet)
		if before := shortVersion(result.KubeletBefore); before != kubelet {
			kubelet = before + " -> " + kubelet
		}
		var seconds float64
		for _, step := range result.Steps {
			seconds += step.Seconds
		}
		outcome := string(result.Outcome)
		if result.RolledBack && result.Outcome != upgrade.RolledBack {
			outcome += ", rolled back"
		} else if result.Outcome == upgrade.Upgraded && result.Plan != nil && result.Plan.InPlace {
			outcome += ", no reboot"
		}
		rows = append(rows, []string{result.Name(), outcome, kubelet, elapsed(time.Duration(seconds * float64(time.Second)))})
	}
	writeStatusTable(&screen, rows)
	for _, result := range results {
		writeTrouble(&screen, result)
	}
	writeOpenErrata(&screen, results)
	screen.Truncate(screen.Len() - 1)
	_, err := screen.WriteTo(w)
	return err
}

// writeOpenErrata is for the nodes that a run leaves with nothing more to do.
func writeOpenErrata(screen *bytes.Buffer, results []upgrade.Result) {
	var notes alike
	for _, result := range results {
		if result.Plan != nil && len(result.Problems) == 0 && result.Outcome != upgrade.Stopped && reservation(result.Plan.Errata) != "" {
			var note bytes.Buffer
			writeErrata(&note, result.Plan.Errata, false)
			notes.add(result.Name(), note.String())
		}
	}
	for _, note := range notes.texts {
		fmt.Fprintf(screen, "%s: errata that this leaves\n%s\n", strings.Join(notes.names[note], ", "), note)
	}
}

func writeTrouble(screen *bytes.Buffer, result upgrade.Result) {
	switch {
	case result.Outcome == upgrade.Skipped:
		fmt.Fprintf(screen, "%s: %s\n", result.Name(), result.Problems[0].Cause)
		if result.State != "" && result.State != upgrade.InService {
			field(screen, "State", result.State)
		}
	case result.Outcome == upgrade.Stopped:
		fmt.Fprintf(screen, "%s: stopped after step %s\n", result.Name(), result.Step)
		field(screen, "State", result.State)
		field(screen, "Next", "run the same command without --until")
	case len(result.Problems) > 0:
		fmt.Fprintf(screen, "%s: %s at step %s\n", result.Name(), result.Outcome, result.Step)
		writeProblems(screen, result)
	case result.State != "" && result.State != upgrade.InService:
		fmt.Fprintf(screen, "%s: %s\n", result.Name(), result.State)
	case len(result.Warnings) > 0:
		fmt.Fprintf(screen, "%s:\n", result.Name())
	default:
		return
	}
	field(screen, "Warning", result.Warnings...)
	screen.WriteByte('\n')
}

func writeProblems(screen *bytes.Buffer, result upgrade.Result) {
	for _, p := range result.Problems {
		field(screen, "Cause", p.Cause)
		field(screen, "Next", p.Next)
	}
	if result.State != "" {
		field(screen, "State", result.State)
	}
	if result.Evidence != "" {
		field(screen, "Evidence", result.Evidence)
	}
}
