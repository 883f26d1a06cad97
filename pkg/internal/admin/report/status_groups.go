package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/common/lists"
)

const upgradeNodes = "rhel-upgrade --node"

// findingGroup is the findings that one command addresses.
type findingGroup struct {
	findingCause
	findingScope
	lines []*findingLine
	// explains has the codes of the findings that follow from these, and are not shown.
	explains []string
}

type findingCause struct {
	severity gate.Severity
	// command lacks the names of the nodes if perNode is set.
	command string
	perNode bool
	// onePool keeps upgrades apart by pool, so that --pool can stand for a long list.
	onePool string
}

// findingLine is the findings of a group that say the same.
type findingLine struct {
	findingScope
	code    gate.Code
	message string
}

type findingScope struct{ pools, nodes map[string]bool }

func newFindingScope() findingScope {
	return findingScope{pools: map[string]bool{}, nodes: map[string]bool{}}
}

func (s findingScope) include(f gate.Finding) {
	if f.Pool != "" {
		s.pools[f.Pool] = true
	}
	if f.Node != "" {
		s.nodes[f.Node] = true
	}
}

func causeOf(f gate.Finding) findingCause {
	cause := findingCause{severity: f.Severity, command: f.Remedy}
	stem, ok := strings.CutSuffix(f.Remedy, " "+shellquote.Join(f.Node))
	if ok && !strings.HasSuffix(stem, "--pool") { // a node can have its pool's name
		cause.command, cause.perNode = stem, true
	}
	if cause.command == upgradeNodes {
		cause.onePool = f.Pool
	}
	return cause
}

func groupFindings(r gate.Report, showSymptoms bool) []*findingGroup {
	type lineKey struct {
		group   *findingGroup
		code    gate.Code
		message string
	}
	var groups []*findingGroup
	byCause, lines := map[findingCause]*findingGroup{}, map[lineKey]*findingLine{}
	causes := newCauses(r.Nodes)
	for _, f := range r.Findings {
		if group := causes.explaining(f); group != nil && !showSymptoms {
			if !slices.ContainsFunc(group.lines, func(line *findingLine) bool { return line.code == f.Code }) {
				group.explains = lists.Union(group.explains, string(f.Code))
			}
			causes.note(f, group)
			continue
		}
		cause := causeOf(f)
		group := byCause[cause]
		if group == nil {
			group = &findingGroup{findingCause: cause, findingScope: newFindingScope()}
			byCause[cause], groups = group, append(groups, group)
		}
		key := lineKey{group, f.Code, f.Message}
		if lines[key] == nil {
			lines[key] = &findingLine{findingScope: newFindingScope(), code: f.Code, message: f.Message}
			group.lines = append(group.lines, lines[key])
		}
		group.include(f)
		lines[key].include(f)
		causes.note(f, group)
	}
	return groups
}

// remedy is one command for the whole group.
func (g *findingGroup) remedy(r gate.Report) string {
	if !g.perNode {
		return g.command
	}
	wholePool := slices.ContainsFunc(r.Pools, func(p gate.Pool) bool { return p.Name == g.onePool && p.RHEL == len(g.nodes) })
	if wholePool && len(g.nodes) > 1 {
		return "rhel-upgrade --pool " + shellquote.Join(g.onePool)
	}
	words := []string{}
	for i, node := range slices.Sorted(maps.Keys(g.nodes)) {
		if i > 0 && strings.HasSuffix(g.command, " --node") {
			words = append(words, "--node")
		}
		words = append(words, node)
	}
	return g.command + " " + shellquote.Join(words...)
}
