package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/common/layout"
)

// Findings writes the findings grouped under their remedies, and the verdict.
func Findings(w io.Writer, r gate.Report, view View) error {
	screen := &page{View: view}
	writeFindings(screen, r)
	_, err := screen.WriteTo(w)
	return err
}

// writeFindings ends with what matters most, as the top of a long screen scrolls away.
func writeFindings(screen *page, r gate.Report) {
	groups := groupFindings(r, screen.Wide)
	var first *findingGroup
	for i, g := range slices.Backward(groups) {
		writeGroup(screen, g)
		if i == 0 && g.severity == gate.Blocker {
			first = g
		} else {
			writeCommand(screen, "  Next:", g.remedy(r))
		}
		screen.WriteByte('\n')
	}
	screen.prose(gateVerdict(r, groups))
	if first != nil {
		writeCommand(screen, "Next:", first.remedy(r))
	}
}

func writeGroup(screen *page, g *findingGroup) {
	const explains = "This explains"
	severity := strings.ToUpper(string(g.severity)) + "  "
	screen.hang(severity, strings.Repeat(" ", len(severity)), g.heading())
	labelWidth := len(layout.LabelIf(g.explains != nil, explains))
	for _, line := range g.lines {
		labelWidth = max(labelWidth, len(line.code))
	}
	label := func(text string) string { return fmt.Sprintf("  %-*s  ", labelWidth, text) }
	for _, line := range g.lines {
		screen.hang(label(string(line.code)), label(""), line.message+line.narrowing(g))
	}
	screen.hang(label(explains), label(""), strings.Join(g.explains, ", "))
}

// writeCommand leaves it alone on its line and never wraps it, so that it can be pasted.
func writeCommand(screen *page, label, command string) {
	fmt.Fprintf(screen, "%s\n    %s\n", label, layout.OneLine(command))
}

func gateVerdict(r gate.Report, groups []*findingGroup) string {
	count := map[gate.Severity]int{}
	for _, g := range groups {
		count[g.severity]++
	}
	judged := len(r.Nodes)
	for _, node := range r.Nodes {
		if node.OS == gate.Windows {
			judged--
		}
	}
	verdict := fmt.Sprintf("Passed: %s in %s at %s", layout.CountOf(judged, "node"), layout.CountOf(len(r.Pools), "pool"), layout.OneLine(r.Release))
	if r.To != "" {
		verdict += ", ready for the update to " + r.To
	}
	if !r.Passed {
		verdict = "Not passed: " + layout.CountOf(count[gate.Blocker], "blocker")
	}
	if count[gate.Warning] > 0 {
		verdict += ", " + layout.CountOf(count[gate.Warning], "warning")
	}
	if count[gate.Blocker] > 1 {
		verdict += ". Start with the last: it may cause the rest"
	}
	return verdict + "."
}

func (s findingScope) heading() string {
	switch {
	case len(s.nodes) > 0 && len(s.pools) > 0:
		return someNames(s.nodes) + " in " + s.poolNames()
	case len(s.nodes) > 0:
		return someNames(s.nodes)
	}
	return cmp.Or(s.poolNames(), "cluster")
}

// narrowing names whom a line is about, if that is not the whole group.
func (line *findingLine) narrowing(g *findingGroup) string {
	switch {
	case len(line.nodes) > 0 && len(line.nodes) < len(g.nodes):
		return " (" + someNames(line.nodes) + ")"
	case len(line.nodes) == 0 && len(line.pools) > 0 && len(line.pools) < len(g.pools):
		return " (" + line.poolNames() + ")"
	}
	return ""
}

func (s findingScope) poolNames() string {
	switch len(s.pools) {
	case 0:
		return ""
	case 1:
		return "pool " + someNames(s.pools)
	}
	return "pools " + someNames(s.pools)
}

func someNames(set map[string]bool) string { return layout.FirstFew(slices.Sorted(maps.Keys(set))) }
