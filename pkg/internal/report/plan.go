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
	var plans alike
	drains := map[string]*upgrade.NodePlan{}
	for _, result := range results {
		plans.add(result.Name(), planBody(result))
		drains[result.Name()] = result.Plan
	}
	var screen bytes.Buffer
	for i, body := range plans.texts {
		if i > 0 {
			screen.WriteByte('\n')
		}
		names := plans.names[body]
		fmt.Fprintf(&screen, "%s: %s", strings.Join(names, ", "), body)
		for _, name := range names {
			writeDrain(&screen, labelIf(len(names) > 1, "on "+name+", "), drains[name])
		}
	}
	_, err := screen.WriteTo(w)
	return err
}

// writeDrain has what differs from node to node even where the hosts' plans are the same.
func writeDrain(w io.Writer, where string, plan *upgrade.NodePlan) {
	if plan == nil {
		return
	}
	for _, blocker := range plan.Blockers {
		field(w, "Budget", where+blocker.Budget+" allows no eviction now of "+strings.Join(blocker.Pods, ", "))
	}
	for _, note := range plan.Drain {
		field(w, "Drain", where+note)
	}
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
	case plan.InPlace:
		fmt.Fprintln(&body, "install in place, with no drain and no reboot")
	case plan.Work:
		fmt.Fprintln(&body, "no packages to change")
	default:
		fmt.Fprintf(&body, "up to date for %s%s\n", plan.To, reservation(plan.Errata))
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
	if plan.Held != "" {
		field(w, "Held", "as "+plan.Held)
	}
	writeChanges(w, plan.Changes)
	writeErrata(w, plan.Errata, len(plan.Changes) > 0 && !plan.Back)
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
}

var actionLabels = map[agent.Action]string{agent.Install: "Install", agent.Upgrade: "Upgrade", agent.Downgrade: "Downgrade", agent.Erase: "Erase"}

func writeChanges(w io.Writer, changes []agent.Change) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range changes {
		versions := c.Versions() + labelIf(c.ReplacedBy != "", " (replaced by "+c.ReplacedBy+")")
		fmt.Fprintf(table, "  %-11s%s\t%s\n", actionLabels[c.Action], OneLine(c.Name), OneLine(versions))
	}
	_ = table.Flush() // the caller learns of a broken writer from its own writes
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
