package pages

import (
	"cmp"
	"io"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

// Errata writes which nodes are exposed to the advisories that were asked about.
func Errata(w io.Writer, origin Origin, asked agent.Patching, survey *nodereport.Survey) error {
	var notes sharing[string]
	var names []string
	for _, node := range survey.Nodes {
		names = append(names, node.Name())
		noteGaps(&notes, node.Name(), node.Errata.Unknown)
		notes.add(node.Name(), node.Warnings...)
	}
	type row struct {
		nodereport.Row
		Standings []shared[standing]
	}
	var rows []row
	for _, advisory := range survey.Advisories {
		var standings sharing[standing]
		for _, node := range advisory.Nodes {
			standings.add(node.Node, standing{node.Status, cmp.Or(node.Reason, strings.Join(node.Packages, ", "))})
		}
		rows = append(rows, row{advisory, standings.among(names)})
	}
	return write(w, "errata.html", map[string]any{
		"Origin": origin, "Asked": asked.String(), "Survey": survey, "Names": names, "Rows": rows, "Notes": notes.among(names),
	})
}

// standing is a verdict with its reason, or else its packages.
type standing struct {
	Status agent.Verdict
	Detail string
}

func noteGaps(notes *sharing[string], node string, gaps []agent.Gap) {
	for _, gap := range gaps {
		notes.add(node, "Unknown: "+gap.String())
	}
}
