package nodereport

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/problem"
)

// advisoriesShown are the worst. The JSON has them all.
const advisoriesShown = 5

// reservation keeps "up to date" from being taken for more than it is.
func reservation(errata *agent.Errata) string {
	switch {
	case errata == nil:
	case len(errata.Open) > 0:
		return ", but with " + countAdvisories(errata.Open) + " open"
	case len(errata.Unknown) > 0:
		return ", but it is unknown whether errata are open"
	}
	return ""
}

func countAdvisories(list []agent.Advisory) string {
	var kinds []string
	counts := map[string]int{}
	for _, a := range list {
		kind := a.Rating()
		counts[kind]++
		if counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprint(counts[kind], " ", kind)
	}
	return layout.OneLine(fmt.Sprintf("%d %s (%s)", len(list), layout.Either(len(list) == 1, "advisory", "advisories"), strings.Join(kinds, ", ")))
}

func writeErrata(w io.Writer, errata *agent.Errata, installs bool) {
	if errata == nil {
		return
	}
	for _, part := range []struct {
		label string
		list  []agent.Advisory
		show  bool
	}{{"Fixes", errata.Fixes, installs}, {"Reopens", errata.Reopens, len(errata.Reopens) > 0}, {"Open", errata.Open, true}} {
		summary := countAdvisories(part.list)
		switch {
		case !part.show:
			continue
		case len(part.list) == 0:
			summary = layout.Either(len(errata.Unknown) > 0, "unknown", "none")
		case len(errata.Unknown) > 0:
			summary = "at least " + summary
		}
		if part.label == "Open" && !errata.AsOf.IsZero() {
			summary += ", as of " + errata.AsOf.Format(time.DateOnly) // no closer, or no two hosts would have the same plan
		}
		layout.Field(w, part.label, append([]string{summary}, describeAdvisories(part.list, advisoriesShown)...)...)
	}
	writeGaps(w, errata.Unknown)
}

// WriteOpen has the worst of the advisories that a host is left with.
func WriteOpen(w io.Writer, open []agent.Advisory, unknown []agent.Gap) {
	writeErrata(w, &agent.Errata{Open: open, Unknown: unknown}, false)
}

func writeGaps(w io.Writer, gaps []agent.Gap) {
	for i, gap := range gaps {
		layout.Field(w, layout.LabelIf(i == 0, "Unknown"), gap.String())
	}
}

func writeUnmet(w io.Writer, unmet []*problem.Problem) {
	for _, p := range unmet {
		layout.Field(w, "Not met", p.Cause)
		layout.Field(w, "  Next", p.Next)
	}
}

func describeAdvisories(list []agent.Advisory, most int) (lines []string) {
	for _, a := range list[:min(most, len(list))] {
		line := fmt.Sprintf("%s %s: %s%s", a.ID, cmp.Or(a.Severity, a.Type), layout.FirstFew(a.Packages), layout.LabelIf(a.CVEs != nil, " ("+layout.FirstFew(a.CVEs)+")"))
		if a.Status == agent.NeedsReboot {
			line += "; it is installed, but " + a.Reason
		} else if a.Reason != "" {
			line += "; " + a.Reason
		}
		lines = append(lines, line)
	}
	if len(list) > most {
		lines = append(lines, fmt.Sprintf("and %d more; -o json has them all", len(list)-most))
	}
	return lines
}
