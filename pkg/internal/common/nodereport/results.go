// Package nodereport writes the results of commands that work on nodes. It needs no Kubernetes client, so the host side has it too.
package nodereport

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Results writes the summary table, then what the admin has to know of each node that did not simply succeed.
func Results(w io.Writer, results []noderesult.Result) error {
	var screen bytes.Buffer
	rows := [][]string{{"NODE", "RESULT", "KUBELET", "TIME"}}
	anyWasOut := slices.ContainsFunc(results, func(r noderesult.Result) bool { return r.OutOfServiceSeconds > 0 })
	if anyWasOut {
		rows[0] = append(rows[0], "OUT-OF-SERVICE")
	}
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
		row := []string{result.Name(), outcome, kubelet, layout.Elapsed(time.Duration(seconds * float64(time.Second)))}
		if out := time.Duration(result.OutOfServiceSeconds) * time.Second; anyWasOut {
			row = append(row, layout.LabelIf(out > 0, out.String()))
		}
		rows = append(rows, row)
	}
	layout.Table(&screen, rows)
	writeChangesOf(&screen, results)
	for _, trouble := range shared(results, describeTrouble) {
		screen.WriteString(trouble.String())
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

func describeTrouble(result noderesult.Result) string {
	var text bytes.Buffer
	switch {
	case result.Outcome == noderesult.Skipped:
		fmt.Fprintf(&text, "%s\n", result.Problems[0].Cause)
		if result.State != "" && result.State != noderesult.InService {
			layout.Field(&text, "State", result.State)
		}
	case result.Outcome == noderesult.Stopped:
		fmt.Fprintf(&text, "stopped after step %s\n", result.Step)
		layout.Field(&text, "State", result.State)
		layout.Field(&text, "Next", "run the same command without --until")
	case len(result.Problems) > 0:
		fmt.Fprintf(&text, "%s at step %s\n", result.Outcome, result.Step)
		writeProblems(&text, result)
	case result.State != "" && result.State != noderesult.InService:
		fmt.Fprintf(&text, "%s\n", result.State)
	case len(result.Warnings) > 0:
		text.WriteByte('\n')
	default:
		return ""
	}
	layout.Field(&text, "Warning", result.Warnings...)
	return text.String() + "\n"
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
