package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/settings"
	"rhel-upgrade/pkg/internal/upgrade"
)

// Plans writes each node's plan, with nodes whose plans are the same shown together.
func Plans(w io.Writer, results []upgrade.Result) error {
	var bodies []string
	names := map[string][]string{}
	for _, result := range results {
		body := planBody(result)
		if names[body] == nil {
			bodies = append(bodies, body)
		}
		names[body] = append(names[body], nameOf(result))
	}
	var screen bytes.Buffer
	for i, body := range bodies {
		if i > 0 {
			screen.WriteByte('\n')
		}
		fmt.Fprintf(&screen, "%s: %s", strings.Join(names[body], ", "), body)
	}
	_, err := screen.WriteTo(w)
	return err
}

func planBody(result upgrade.Result) string {
	var body bytes.Buffer
	plan := result.Plan
	switch {
	case len(result.Problems) > 0:
		fmt.Fprintln(&body, result.Outcome)
	case plan.Back && plan.Disruptive():
		fmt.Fprintln(&body, "roll back, with one drain and one reboot")
	case plan.Back && !plan.Work:
		fmt.Fprintln(&body, "already rolled back")
	case plan.Disruptive():
		fmt.Fprintf(&body, "upgrade to %s, with one drain and one reboot\n", plan.To)
	case plan.Work:
		fmt.Fprintln(&body, "no packages to change")
	default:
		fmt.Fprintf(&body, "up to date for %s\n", plan.To)
	}
	if plan != nil {
		writePlan(&body, plan)
	}
	field(&body, "Warning", result.Warnings...)
	for _, p := range result.Problems {
		field(&body, "Problem", p.Cause)
		field(&body, "  Next", p.Next)
	}
	return body.String()
}

func writePlan(w io.Writer, plan *upgrade.NodePlan) {
	if plan.Waits != "" {
		field(w, "Waits for", plan.Waits)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range plan.Changes {
		versions := c.From + c.To
		if c.From != "" && c.To != "" {
			versions = c.From + " -> " + c.To
		} else if c.ReplacedBy != "" {
			versions += " (replaced by " + c.ReplacedBy + ")"
		}
		fmt.Fprintf(table, "  %-11s%s\t%s\n", strings.ToUpper(string(c.Action[:1]))+string(c.Action[1:]), c.Name, versions)
	}
	_ = table.Flush() // the caller learns of a broken writer from its own writes
	if !plan.StagedAt.IsZero() {
		field(w, "Staged", plan.StagedAt.Format(time.DateOnly)+", so there is nothing to download")
	} else if plan.DownloadBytes > 0 {
		field(w, "Download", mebibytes(plan.DownloadBytes))
	}
	if writeWay(w, plan.Rollback); !plan.Undoes.IsZero() && plan.Disruptive() {
		field(w, "Undoes", "the upgrade that was staged on "+plan.Undoes.Format(time.DateOnly))
	}
	field(w, "Pull", slices.Concat(plan.Images, plan.CourtesyImages)...)
	for i, path := range plan.Overwrites {
		field(w, labelIf(i == 0, "Restore"), path+" (the packages overwrite it)")
	}
	for i, drift := range plan.Drift {
		field(w, labelIf(i == 0, "Drifted"), drift.Path+" ("+drift.Detail+")")
	}
	field(w, "Modules", plan.Streams...)
	for i, name := range plan.Settings {
		field(w, labelIf(i == 0, "Settings"), name+": "+settings.Effect(name))
	}
	field(w, "Reboot as", plan.RebootReasons...)
	for i, blocker := range plan.Blockers {
		field(w, labelIf(i == 0, "Budget"), blocker.Budget+" allows no eviction now of "+strings.Join(blocker.Pods, ", "))
	}
	field(w, "Drain", plan.Drain...)
}

func writeWay(w io.Writer, way *agent.Way) {
	switch {
	case way == nil:
	case !way.Possible:
		field(w, "Rollback", "no rollback will be possible: "+way.Reason)
	case len(way.Unsupported) > 0:
		field(w, "Rollback", "possible; the earlier packages take "+mebibytes(way.Bytes)+" on the host",
			"it would need --allow-downgrade "+strings.Join(way.Unsupported, ",")+", as Red Hat does not support that")
	default:
		field(w, "Rollback", "possible; the earlier packages take "+mebibytes(way.Bytes)+" on the host")
	}
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

func labelIf(show bool, label string) string {
	if show {
		return label
	}
	return ""
}
