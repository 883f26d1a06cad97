// Package nodereport writes the results of commands that work on nodes. It needs no Kubernetes client, so the host side has it too.
package nodereport

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Results writes the summary table, then what the admin has to know of each node that did not simply succeed.
func Results(w io.Writer, results []noderesult.Result) error {
	var screen bytes.Buffer
	rows := [][]string{{"NODE", "RESULT", "KUBELET", "TIME"}}
	for _, result := range results {
		kubelet := layout.ShortVersion(result.Kubelet)
		if before := layout.ShortVersion(result.KubeletBefore); before != kubelet {
			kubelet = before + " -> " + kubelet
		}
		var seconds float64
		for _, step := range result.Steps {
			seconds += step.Seconds
		}
		outcome := string(result.Outcome)
		if result.RolledBack && result.Outcome != noderesult.RolledBack {
			outcome += ", rolled back"
		} else if result.Outcome == noderesult.Upgraded && result.Plan != nil && result.Plan.InPlace {
			outcome += ", no reboot"
		}
		outcome += layout.LabelIf(len(result.Unmet) > 0, ", errata left")
		rows = append(rows, []string{result.Name(), outcome, kubelet, layout.Elapsed(time.Duration(seconds * float64(time.Second)))})
	}
	layout.Table(&screen, rows)
	writeChangesOf(&screen, results)
	for _, result := range results {
		writeTrouble(&screen, result)
	}
	writeOpenErrata(&screen, results)
	screen.Truncate(screen.Len() - 1)
	_, err := screen.WriteTo(w)
	return err
}

// writeOpenErrata is for the nodes that a run leaves with nothing more to do.
func writeOpenErrata(screen *bytes.Buffer, results []noderesult.Result) {
	var notes layout.Alike
	for _, result := range results {
		if result.Plan != nil && len(result.Problems) == 0 && result.Outcome != noderesult.Stopped && reservation(result.Plan.Errata) != "" {
			var note bytes.Buffer
			writeErrata(&note, result.Plan.Errata, false)
			writeUnmet(&note, result.Plan.Errata.Unmet)
			notes.Add(result.Name(), note.String())
		}
	}
	for _, note := range notes.Texts {
		fmt.Fprintf(screen, "%s: errata that this leaves\n%s\n", strings.Join(notes.Names[note], ", "), note)
	}
}

func writeTrouble(screen *bytes.Buffer, result noderesult.Result) {
	switch {
	case result.Outcome == noderesult.Skipped:
		fmt.Fprintf(screen, "%s: %s\n", result.Name(), result.Problems[0].Cause)
		if result.State != "" && result.State != noderesult.InService {
			layout.Field(screen, "State", result.State)
		}
	case result.Outcome == noderesult.Stopped:
		fmt.Fprintf(screen, "%s: stopped after step %s\n", result.Name(), result.Step)
		layout.Field(screen, "State", result.State)
		layout.Field(screen, "Next", "run the same command without --until")
	case len(result.Problems) > 0:
		fmt.Fprintf(screen, "%s: %s at step %s\n", result.Name(), result.Outcome, result.Step)
		writeProblems(screen, result)
	case result.State != "" && result.State != noderesult.InService:
		fmt.Fprintf(screen, "%s: %s\n", result.Name(), result.State)
	case len(result.Warnings) > 0:
		fmt.Fprintf(screen, "%s:\n", result.Name())
	default:
		return
	}
	layout.Field(screen, "Warning", result.Warnings...)
	screen.WriteByte('\n')
}

func writeProblems(screen *bytes.Buffer, result noderesult.Result) {
	for _, p := range result.Problems {
		layout.Field(screen, "Cause", p.Cause)
		layout.Field(screen, "Next", p.Next)
	}
	if result.State != "" {
		layout.Field(screen, "State", result.State)
	}
	if result.Evidence != "" {
		layout.Field(screen, "Evidence", result.Evidence)
	}
}

// Armings writes what the armed nodes will install, and then the results.
func Armings(w io.Writer, results []noderesult.Result) error {
	var armed []noderesult.Result
	for _, result := range results {
		if result.Outcome == noderesult.Armed {
			result.Warnings = nil // they follow
			armed = append(armed, result)
		}
	}
	if err := Plans(w, armed); err != nil {
		return err
	}
	fmt.Fprint(w, layout.LabelIf(armed != nil, "\n"))
	return Results(w, results)
}
