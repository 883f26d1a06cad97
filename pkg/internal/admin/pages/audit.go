package pages

import (
	"io"

	"rhel-upgrade/pkg/internal/admin/audit"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

// Audit writes how the nodes stand with a saved plan.
func Audit(w io.Writer, origin Origin, report *audit.Report) error {
	type mismatch struct {
		hoststate.Change
		Has string
	}
	var done sharing[hoststate.Change]
	var wrong sharing[mismatch]
	var differences, notes sharing[string]
	var open advisories
	var names []string
	unknown := false
	for _, node := range report.Nodes {
		names = append(names, node.Node)
		for _, p := range node.Packages {
			if p.AsApproved {
				done.add(node.Node, asApproved(p.Change))
			} else {
				wrong.add(node.Node, mismatch{asApproved(p.Change), p.Has()})
			}
		}
		differences.add(node.Node, node.Differences...)
		open.add(node.Node, node.Open)
		unknown = unknown || len(node.Unknown) > 0
		noteGaps(&notes, node.Node, node.Unknown)
		for _, waiver := range node.Waived {
			notes.add(node.Node, "Waived: "+waiver)
		}
		notes.add(node.Node, node.Warnings...)
	}
	stillOpen := open.among(names)
	return write(w, "audit.html", map[string]any{
		"Origin": origin, "Report": report, "Differences": differences.among(names), "Notes": notes.among(names),
		"Done": done.byNodes(names), "Wrong": wrong.byNodes(names),
		"Open": stillOpen, "CVEsOpen": cvesIn(stillOpen, nil), "ErrataUnknown": unknown,
	})
}
