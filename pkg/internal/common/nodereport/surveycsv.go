package nodereport

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
)

// CSV has a row for each node and advisory, and one with no advisory for each part of a node whose errata are unknown.
func (s *Survey) CSV(w io.Writer) error {
	pools := map[string]string{}
	for _, result := range s.Nodes {
		pools[result.Name()] = result.Pool
	}
	rows := [][]string{{"node", "pool", "advisory", "type", "severity", "cves", "status", "packages", "reason"}}
	for _, a := range s.Advisories {
		for _, n := range a.Nodes {
			rows = append(rows, []string{n.Node, pools[n.Node], a.ID, a.Type, a.Severity, strings.Join(a.CVEs, " "), string(n.Status), strings.Join(n.Packages, " "), n.Reason})
		}
	}
	for _, result := range s.Nodes {
		for _, gap := range result.Errata.Unknown {
			rows = append(rows, []string{result.Name(), result.Pool, "", "", "", "", string(agent.Unknown), "", gap.String()})
		}
	}
	for _, row := range rows {
		for i := range row {
			row[i] = asText(row[i])
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// A spreadsheet takes these for the start of a formula. Where it splits at semicolons, each of those begins a cell too.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[=+\-@＝＋－＠])`)

func asText(cell string) string { return formulaStart.ReplaceAllString(layout.OneLine(cell), "$1'$2") }
