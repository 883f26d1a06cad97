package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/gate"
)

const (
	findingWidth = 100
	// namesShown is how many of a group's nodes its heading names.
	namesShown = 4
)

// Findings writes the verdict, and the findings grouped by cause.
func Findings(w io.Writer, r gate.Report) error {
	var screen bytes.Buffer
	writeFindings(&screen, r)
	_, err := screen.WriteTo(w)
	return err
}

// findingGroup is the findings that differ only in their node.
type findingGroup struct {
	findingCause
	nodes []string
}

type findingCause struct {
	// Finding has no Node. If perNode is set, its Remedy lacks the node's name too.
	gate.Finding
	perNode bool
}

func groupFindings(findings []gate.Finding) []*findingGroup {
	var groups []*findingGroup
	byCause := map[findingCause]*findingGroup{}
	for _, f := range findings {
		cause := findingCause{Finding: f}
		cause.Node = ""
		if stem, ok := strings.CutSuffix(f.Remedy, " "+shellquote.Join(f.Node)); ok && !strings.HasSuffix(stem, "--pool") {
			cause.Remedy, cause.perNode = stem, true
		}
		if byCause[cause] == nil {
			byCause[cause] = &findingGroup{findingCause: cause}
			groups = append(groups, byCause[cause])
		}
		if f.Node != "" {
			byCause[cause].nodes = append(byCause[cause].nodes, f.Node)
		}
	}
	return groups
}

func writeFindings(screen *bytes.Buffer, r gate.Report) {
	groups := groupFindings(r.Findings)
	fmt.Fprintln(screen, gateVerdict(r, groups))
	for _, g := range groups {
		fmt.Fprintf(screen, "\n%s %s%s\n", strings.ToUpper(string(g.Severity)), g.Code, g.subject())
		for _, line := range wrapWords(oneLine(g.Message), findingWidth-2) {
			fmt.Fprintf(screen, "  %s\n", line)
		}
		fmt.Fprintf(screen, "      %s\n", oneLine(g.remedy(r)))
	}
}

func gateVerdict(r gate.Report, groups []*findingGroup) string {
	count := map[gate.Severity]int{}
	for _, g := range groups {
		count[g.Severity]++
	}
	judged := len(r.Nodes)
	for _, node := range r.Nodes {
		if node.OS == gate.Windows {
			judged--
		}
	}
	verdict := fmt.Sprintf("Passed: %s in %s at %s", countOf(judged, "node"), countOf(len(r.Pools), "pool"), oneLine(r.Release))
	if !r.Passed {
		verdict = "Not passed: " + countOf(count[gate.Blocker], "blocker")
	}
	if count[gate.Warning] > 0 {
		verdict += ", " + countOf(count[gate.Warning], "warning")
	}
	if count[gate.Blocker] > 1 {
		verdict += ". Start with the first; it may be the cause of the rest"
	}
	return verdict + "."
}

func (g *findingGroup) subject() string {
	var subject string
	if g.Pool != "" {
		subject = " in pool " + oneLine(g.Pool)
	}
	switch n := len(g.nodes); {
	case n > namesShown:
		subject += fmt.Sprintf(": %s and %d more", oneLine(strings.Join(g.nodes[:namesShown-1], ", ")), n-namesShown+1)
	case n > 0:
		subject += ": " + oneLine(strings.Join(g.nodes, ", "))
	}
	return subject
}

// remedy is one command for the whole group.
func (g *findingGroup) remedy(r gate.Report) string {
	if !g.perNode {
		return g.Remedy
	}
	wholePool := slices.ContainsFunc(r.Pools, func(p gate.Pool) bool { return p.Name == g.Pool && p.RHEL == len(g.nodes) })
	if g.Remedy == "rhel-upgrade --node" && wholePool && len(g.nodes) > 1 {
		return "rhel-upgrade --pool " + shellquote.Join(g.Pool)
	}
	separator := " "
	if strings.HasSuffix(g.Remedy, " --node") {
		separator = " --node "
	}
	quoted := make([]string, len(g.nodes))
	for i, node := range g.nodes {
		quoted[i] = shellquote.Join(node)
	}
	return g.Remedy + " " + strings.Join(quoted, separator)
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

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
