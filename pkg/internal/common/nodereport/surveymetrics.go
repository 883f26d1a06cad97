package nodereport

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Metrics writes Prometheus's text format by hand, as its library would double the program that hosts are sent.
func (s *Survey) Metrics(w io.Writer) error {
	var text bytes.Buffer
	gauge := func(name, help string) string {
		fmt.Fprintf(&text, "# HELP rhel_upgrade_%s %s\n# TYPE rhel_upgrade_%[1]s gauge\n", name, help)
		return "rhel_upgrade_" + name
	}
	nodes := slices.CompactFunc(slices.Clone(s.Nodes), func(a, b noderesult.Result) bool { return a.Name() == b.Name() })

	name := gauge("errata", "How many advisories of a severity are not fixed on a node.")
	for _, result := range nodes {
		counts := countsOf(result.Errata)
		for _, labels := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&text, "%s{%s,%s} %d\n", name, nodeLabels(result), labels, counts[labels])
		}
	}
	name = gauge("errata_unknown", "1 if a node has not answered, or cannot tell the errata of its node packages or its OS.")
	for _, result := range nodes {
		inTheDark := slices.ContainsFunc(result.Errata.Unknown, func(gap agent.Gap) bool { return gap.Part != "" })
		fmt.Fprintf(&text, "%s{%s} %s\n", name, nodeLabels(result), layout.Either(inTheDark, "1", "0"))
	}
	fmt.Fprintln(&text, gauge("errata_timestamp_seconds", "When these figures were taken."), time.Now().Unix())
	_, err := text.WriteTo(w)
	return err
}

var labelValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func label(name, value string) string {
	return name + `="` + labelValue.Replace(layout.OneLine(value)) + `"`
}

func nodeLabels(result noderesult.Result) string {
	return label("node", result.Name()) + "," + label("pool", result.Pool)
}

// countsOf goes by the labels severity and status. A host that has not answered has no zeros, which would pass for an all-clear.
func countsOf(exposure *agent.Exposure) map[string]int {
	labels := func(rating string, status agent.Verdict) string {
		return label("severity", rating) + "," + label("status", string(status))
	}
	counts := map[string]int{}
	if !slices.ContainsFunc(exposure.Unknown, func(gap agent.Gap) bool { return gap.Part == agent.AllPackages }) {
		for _, severity := range agent.Severities {
			counts[labels(severity, agent.Open)], counts[labels(severity, agent.NeedsReboot)] = 0, 0
		}
	}
	for _, a := range exposure.Advisories {
		if a.Exposes() {
			counts[labels(a.Rating(), a.Status)]++
		}
	}
	return counts
}
