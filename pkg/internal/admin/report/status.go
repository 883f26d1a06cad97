// Package report writes what people and scripts read of a cluster and of a run: tables, findings, metrics and progress.
package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

func Status(w io.Writer, r gate.Report, view View) error {
	screen := &page{View: view}
	fmt.Fprintf(screen, "OpenShift %s, API server %s\n\n", layout.OneLine(cmp.Or(r.Release, "unknown")), layout.OneLine(cmp.Or(r.APIServer, "unknown")))
	screen.table(poolRows(r, view.Wide), "COREOS", "RHEL")
	screen.table(nodeRows(r, view.Wide), spareNodeColumns(r.Nodes)...)
	writeStaged(screen, r.Nodes)
	writeActivity(screen, r.Activity)
	writeFindings(screen, r)
	_, err := screen.WriteTo(w)
	return err
}

// spareNodeColumns has first those that say least, or that a finding repeats when they matter.
func spareNodeColumns(nodes []gate.Node) []string {
	spare := []string{"RUNTIME", "SKEW", "OS", "POOL", "KUBELET"}
	if slices.ContainsFunc(nodes, func(node gate.Node) bool { return nodeUpgrade(node) != "" }) {
		return spare
	}
	return append([]string{"UPGRADE"}, spare...)
}

func writeStaged(screen *page, nodes []gate.Node) {
	var sets layout.Alike
	oldest := map[string]time.Time{}
	for _, node := range nodes {
		if set := node.Staged; set != nil {
			text := fmt.Sprintf("%s for %s%s%s", layout.CountOf(set.Packages, "package"), set.To,
				layout.LabelIf(set.Patching != "", " with "+set.Patching), layout.LabelIf(set.Plan != "", fmt.Sprintf(", by plan %.12s", set.Plan)))
			if set.Change.ID != "" {
				text += ", as change " + nodereport.NameChange(hoststate.ChangeRef(set.Change))
			}
			sets.Add(node.Name, text)
			if oldest[text].IsZero() || set.Since.Before(oldest[text]) {
				oldest[text] = set.Since
			}
		}
	}
	for _, set := range sets.Texts {
		screen.prose(fmt.Sprintf("Staged on %s: %s, since %s", layout.FirstFew(sets.Names[set]), set, layout.Minute(oldest[set])))
	}
	screen.WriteString(layout.LabelIf(sets.Texts != nil, "\n"))
}

func poolRows(r gate.Report, wide bool) [][]string {
	rows := [][]string{{"POOL", "UPDATED", "RHEL", "COREOS", "PAUSED", "RELEASE"}}
	if wide {
		rows[0] = append(rows[0], "CONFIG")
	}
	for _, pool := range r.Pools {
		paused := "no"
		if pool.Paused {
			paused = "yes"
		}
		row := []string{pool.Name, fmt.Sprintf("%d/%d", pool.Updated, pool.Nodes), strconv.Itoa(pool.RHEL), strconv.Itoa(pool.CoreOS), paused, pool.ConfigRelease}
		if wide {
			row = append(row, pool.Config)
		}
		rows = append(rows, row)
	}
	return rows
}

func nodeRows(r gate.Report, wide bool) [][]string {
	rows := [][]string{{"NODE", "POOL", "OS", "STATUS", "KUBELET", "SKEW", "RUNTIME", "CONFIG", "UPGRADE"}}
	if wide {
		rows[0] = append(rows[0], "CURRENT-CONFIG", "OS-IMAGE")
	}
	for _, node := range r.Nodes {
		kubelet, runtime, skew := node.Kubelet, node.Runtime, ""
		if !wide {
			kubelet, runtime = layout.ShortVersion(kubelet), layout.ShortVersion(runtime)
		}
		if node.Skew != nil {
			skew = strconv.Itoa(*node.Skew)
		}
		row := []string{node.Name, node.Pool, string(node.OS), nodeStatus(node), kubelet, skew, runtime, string(node.ConfigState), nodeUpgrade(node)}
		if wide {
			row = append(row, node.CurrentConfig, node.OSImage)
		}
		rows = append(rows, row)
	}
	return rows
}

func nodeStatus(node gate.Node) string {
	status := "NotReady"
	if node.Ready == nil {
		status = "Unknown"
	} else if *node.Ready {
		status = "Ready"
	}
	if node.Cordoned {
		status += ",Cordoned"
	}
	return status
}

func nodeUpgrade(node gate.Node) string {
	switch {
	case node.Run != nil && node.Run.Rollback:
		return node.Run.Step + ":rollback"
	case node.Run != nil:
		return node.Run.Step + ":" + node.Run.To
	case node.Armed != "":
		return "armed:" + node.Armed
	case node.Staged != nil:
		return "staged:" + node.Staged.To
	}
	return ""
}
