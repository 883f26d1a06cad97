package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/common/layout"
)

const (
	findingWidth = 110
)

// Findings writes the verdict, and the findings grouped under their remedies.
func Findings(w io.Writer, r gate.Report) error {
	var screen bytes.Buffer
	writeFindings(&screen, r)
	_, err := screen.WriteTo(w)
	return err
}

func writeFindings(screen *bytes.Buffer, r gate.Report) {
	groups := groupFindings(r.Findings)
	fmt.Fprintln(screen, gateVerdict(r, groups))
	for _, g := range groups {
		fmt.Fprintf(screen, "\n%s  %s\n", strings.ToUpper(string(g.severity)), g.heading())
		codeWidth := 0
		for _, line := range g.lines {
			codeWidth = max(codeWidth, len(line.code))
		}
		for _, line := range g.lines {
			code := line.code
			for _, text := range wrapWords(layout.OneLine(line.message)+line.narrowing(g), findingWidth-codeWidth-4) {
				fmt.Fprintf(screen, "  %-*s  %s\n", codeWidth, code, text)
				code = ""
			}
		}
		// Alone on its line and never wrapped, so that it can be pasted.
		fmt.Fprintf(screen, "  Next:\n    %s\n", layout.OneLine(g.remedy(r)))
	}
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
		verdict += ". Start with the first: it may be the cause of the rest"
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

func wrapWords(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
