package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/layout"
)

// liveView has the nodes at work, then those that wait, and last the run as a whole. No line is wider than the screen, or it could not be erased.
func (p *Progress) liveView(columns, rows int) []string {
	now := time.Now()
	var summary []string
	if count := p.count(true); count != "" {
		soFar := now.Sub(p.began).Truncate(time.Second).String() + " so far"
		summary = slices.Concat(layout.Wrap(count+"; "+soFar, columns), layout.Wrap(p.outlook(now, p.NotAfter), columns))
	}
	entries := p.liveEntries(now, columns)
	var lines []string
	for i, entry := range entries {
		room := rows - len(summary) - len(lines) - min(len(entries)-1-i, 1)
		if len(entry) > room && i > 0 {
			lines = append(lines, "and more")
			break
		}
		lines = append(lines, entry[:min(len(entry), max(room, 1))]...)
	}
	lines = append(lines, summary...)
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%.*s", columns, line)
	}
	return lines
}

// liveEntries has one for each node at work, and one for all that wait for the same thing.
func (p *Progress) liveEntries(now time.Time, columns int) (entries [][]string) {
	var waits layout.Alike
	for _, name := range slices.Sorted(maps.Keys(p.nodes)) {
		switch node := p.nodes[name]; {
		case node.atWork():
			clock := now.Sub(node.since).Truncate(time.Second).String()
			entries = append(entries, beside(p.format(node, string(node.phase), fmt.Sprintf("%6s", clock)), node.doing, columns))
		case node.outcome == "" && node.busy && node.doing != "":
			waits.Add(name, node.doing)
		}
	}
	for _, reason := range waits.Texts {
		names := waits.Names[reason]
		who := cmp.Or(layout.LabelIf(len(names) == 1, names[0]), layout.CountOf(len(names), "node"))
		entries = append(entries, beside(fmt.Sprintf("%-*s", p.nameWidth, who), reason, columns))
	}
	return entries
}

// beside puts a text after a label if it fits, and otherwise whole below it.
func beside(label, text string, columns int) []string {
	if line := strings.TrimRight(label+"  "+text, " "); len(line) <= columns {
		return []string{line}
	}
	const indent = "    "
	lines := []string{label}
	for _, line := range layout.Wrap(text, columns-len(indent)) {
		lines = append(lines, indent+line)
	}
	return lines
}
