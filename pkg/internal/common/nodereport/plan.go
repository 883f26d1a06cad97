package nodereport

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/release"
)

// Plans writes each node's plan, with nodes whose plans are the same shown together.
func Plans(w io.Writer, results []noderesult.Result) error {
	drains := map[string]*noderesult.NodePlan{}
	for _, result := range results {
		drains[result.Name()] = result.Plan
	}
	var screen bytes.Buffer
	for i, plan := range shared(results, planBody) {
		if i > 0 {
			screen.WriteByte('\n')
		}
		screen.WriteString(plan.String())
		for _, name := range plan.names {
			writeDrain(&screen, layout.LabelIf(len(plan.names) > 1, "on "+name+", "), drains[name])
		}
	}
	_, err := screen.WriteTo(w)
	return err
}

// writeDrain has what differs from node to node even where the hosts' plans are the same.
func writeDrain(w io.Writer, where string, plan *noderesult.NodePlan) {
	if plan == nil {
		return
	}
	for _, blocker := range plan.Blockers {
		layout.Field(w, "Blocked", where+"PodDisruptionBudget "+blocker.Budget+" allows no eviction now of "+strings.Join(blocker.Pods, ", "))
		if blocker.Owner != "" {
			layout.Field(w, "", blocker.Owner+" owns it, and is waited for "+layout.Either(blocker.BeforeCordon, "before the cordon", "in the drain"))
		}
	}
	for _, note := range plan.Drain {
		layout.Field(w, "Drain", where+note)
	}
}

func planBody(result noderesult.Result) string {
	var body bytes.Buffer
	plan := result.Plan
	switch {
	case len(result.Problems) > 0:
		fmt.Fprintln(&body, result.Outcome)
	case result.LeftAlone:
		writeLeftAlone(&body, result)
	case plan.Rollback && plan.Disruptive():
		fmt.Fprintln(&body, "roll back, with one drain and one reboot")
	case plan.Rollback && !plan.Work:
		fmt.Fprintln(&body, "already rolled back")
	case plan.Arming:
		fmt.Fprintf(&body, "%s during the MCO's reboot into %s%s\n", layout.Either(len(plan.Changes) > 0, "install", "nothing to install"), plan.Target(), secondReboot(plan))
	case plan.Disruptive():
		fmt.Fprintf(&body, "%s, with one drain and one reboot%s\n", nameWork(plan), layout.LabelIf(plan.AfterMCO, " after the MCO's own"))
	case plan.InPlace:
		fmt.Fprintln(&body, "install in place, with no drain and no reboot")
	case plan.Work:
		fmt.Fprintln(&body, "no packages to change")
	default:
		fmt.Fprintf(&body, "up to date for %s%s\n", plan.To, reservation(plan.Errata))
	}
	if plan != nil && plan.Rollback && plan.Disruptive() {
		layout.Field(&body, "Undoes", DescribeChange(result.Change))
	} else if plan != nil && !plan.Rollback && result.Change.ID != "" {
		layout.Field(&body, "Change", NameChange(result.Change))
	}
	if plan != nil {
		writePlan(&body, plan)
	}
	layout.Field(&body, "Warning", result.Warnings...)
	for _, p := range result.Problems {
		layout.Field(&body, "Problem", p.Cause)
		layout.Field(&body, "  Next", p.Next)
	}
	return body.String()
}

func nameWork(plan *noderesult.NodePlan) string {
	switch {
	case plan.NewMinor:
		return "upgrade to " + plan.Target().String()
	case len(plan.Changes) > 0:
		return "patch " + layout.CountOf(len(plan.Changes), "package")
	}
	return "put what is installed into effect"
}

// secondReboot is for an arming: the boot that installs the packages has begun with the old ones.
func secondReboot(plan *noderesult.NodePlan) string {
	switch {
	case plan.Kernel != "" || slices.ContainsFunc(plan.Changes, func(c hoststate.Change) bool { return release.BootCritical(c.Name) }):
		return ", then reboot once more"
	case len(plan.Changes) > 0 && plan.Errata != nil && len(plan.Errata.Fixes) > 0:
		return ", then reboot once more if a fix needs that"
	}
	return ""
}

func writePlan(w io.Writer, plan *noderesult.NodePlan) {
	if plan.Waits != "" {
		layout.Field(w, "Waits for", plan.Waits)
	}
	if plan.Held != "" {
		layout.Field(w, "Held", "as "+plan.Held)
	}
	writeChanges(w, plan.Changes)
	if plan.Kernel != "" {
		layout.Field(w, "Kernel", plan.Kernel+" becomes the default, and has to run after the reboot")
	}
	writeErrata(w, plan.Errata, plan.Installs() && !plan.Rollback)
	if plan.Errata != nil {
		writeUnmet(w, plan.Errata.Unmet)
	}
	if !plan.StagedAt.IsZero() {
		layout.Field(w, "Staged", plan.StagedAt.Format(time.DateOnly)+", so there is nothing to download")
	} else if plan.DownloadBytes > 0 {
		layout.Field(w, "Download", mebibytes(plan.DownloadBytes))
	}
	writeRollbackStatus(w, plan.RollbackStatus)
	layout.Field(w, "Pull", slices.Concat(plan.Images, plan.CourtesyImages)...)
	for i, path := range plan.Overwrites {
		layout.Field(w, layout.LabelIf(i == 0, "Restore"), path+" (the packages overwrite it)")
	}
	for i, drift := range plan.Drift {
		layout.Field(w, layout.LabelIf(i == 0, "Drifted"), drift.Path+" ("+drift.Detail+")")
	}
	layout.Field(w, "Modules", plan.Streams...)
	for i, name := range plan.Settings {
		layout.Field(w, layout.LabelIf(i == 0, "Settings"), name+": "+release.SettingEffect(name))
	}
	layout.Field(w, "Reboot as", plan.RebootReasons...)
}

var actionLabels = map[hoststate.Action]string{hoststate.Install: "Install", hoststate.Upgrade: "Upgrade", hoststate.Downgrade: "Downgrade", hoststate.Erase: "Erase"}

func writeChanges(w io.Writer, changes []hoststate.Change) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	firstArch, severalArches := map[string]string{}, map[string]bool{}
	for _, c := range changes {
		firstArch[c.Name] = cmp.Or(firstArch[c.Name], c.Arch)
		severalArches[c.Name] = severalArches[c.Name] || c.Arch != firstArch[c.Name]
	}
	for _, c := range changes {
		name := c.Name + layout.LabelIf(severalArches[c.Name], "."+c.Arch)
		versions := c.Versions() + layout.LabelIf(c.ReplacedBy != "", " (replaced by "+c.ReplacedBy+")")
		fmt.Fprintf(table, "  %-11s%s\t%s\n", actionLabels[c.Action], layout.OneLine(name), layout.OneLine(versions))
	}
	_ = table.Flush() // the caller learns of a broken writer from its own writes
}

func writeRollbackStatus(w io.Writer, way *agent.RollbackStatus) {
	switch {
	case way == nil:
	case !way.Possible:
		layout.Field(w, "Rollback", "no rollback will be possible: "+way.Reason)
	case len(way.Unsupported) > 0:
		layout.Field(w, "Rollback", "possible; the earlier packages take "+mebibytes(way.Bytes)+" on the host",
			"it would need --allow-downgrade "+strings.Join(way.Unsupported, ",")+", as Red Hat does not support that")
	default:
		layout.Field(w, "Rollback", "possible; the earlier packages take "+mebibytes(way.Bytes)+" on the host")
	}
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
