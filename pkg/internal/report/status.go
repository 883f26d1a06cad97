package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"rhel-upgrade/pkg/gate"
)

// Status writes the pools, the nodes, and then what Findings writes.
func Status(w io.Writer, r gate.Report, wide bool) error {
	var screen bytes.Buffer
	fmt.Fprintf(&screen, "OpenShift %s, API server %s\n\n", OneLine(cmp.Or(r.Release, "unknown")), OneLine(cmp.Or(r.APIServer, "unknown")))
	for _, rows := range [][][]string{poolRows(r, wide), nodeRows(r, wide)} {
		if len(rows) > 1 {
			writeStatusTable(&screen, rows)
		}
	}
	writeStaged(&screen, r.Nodes)
	writeActivity(&screen, r.Activity)
	writeFindings(&screen, r)
	_, err := screen.WriteTo(w)
	return err
}

func writeStaged(screen *bytes.Buffer, nodes []gate.Node) {
	var sets alike
	for _, node := range nodes {
		if set := node.Staged; set != nil {
			sets.add(node.Name, fmt.Sprintf("%s for %s%s%s, since %s", countOf(set.Packages, "package"), set.To,
				labelIf(set.Patching != "", " with "+set.Patching), labelIf(set.Plan != "", fmt.Sprintf(", by plan %.12s", set.Plan)), minute(set.Since)))
		}
	}
	for _, set := range sets.texts {
		fmt.Fprintf(screen, "Staged on %s: %s\n", firstFew(sets.names[set]), OneLine(set))
	}
	screen.WriteString(labelIf(sets.texts != nil, "\n"))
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
			kubelet, runtime = shortVersion(kubelet), shortVersion(runtime)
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

// shortVersion drops the build from "v1.31.4+abc" and "cri-o://1.31.4-9.el8".
func shortVersion(version string) string {
	name, number, named := strings.Cut(version, "://")
	if !named {
		name, number = "", version
	}
	if i := strings.IndexAny(number, "+-"); i > 0 {
		number = number[:i]
	}
	if named {
		return name + "://" + number
	}
	return number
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

// writeStatusTable puts a dash in an empty cell, so that awk finds the same columns as the eye.
func writeStatusTable(screen *bytes.Buffer, rows [][]string) {
	table := tabwriter.NewWriter(screen, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = cmp.Or(OneLine(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // a buffer takes everything
	screen.WriteByte('\n')
}
