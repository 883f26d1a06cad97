package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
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
		kind := a.Type
		if a.Security() {
			kind = cmp.Or(a.Severity, "unrated")
		}
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprint(counts[kind], " ", kind)
	}
	return OneLine(fmt.Sprintf("%d %s (%s)", len(list), map[bool]string{true: "advisory", false: "advisories"}[len(list) == 1], strings.Join(kinds, ", ")))
}

func writeErrata(w io.Writer, errata *agent.Errata, installs bool) {
	if errata == nil {
		return
	}
	for _, part := range []struct {
		label string
		list  []agent.Advisory
		show  bool
	}{{"Fixes", errata.Fixes, installs}, {"Open", errata.Open, true}} {
		summary := countAdvisories(part.list)
		switch {
		case !part.show:
			continue
		case len(part.list) == 0:
			summary = map[bool]string{true: "unknown", false: "none"}[len(errata.Unknown) > 0]
		case len(errata.Unknown) > 0:
			summary = "at least " + summary
		}
		if part.label == "Open" && !errata.AsOf.IsZero() {
			summary += ", as of " + minute(errata.AsOf)
		}
		field(w, part.label, append([]string{summary}, describeAdvisories(part.list, advisoriesShown)...)...)
	}
	for i, gap := range errata.Unknown {
		field(w, labelIf(i == 0, "Unknown"), "the errata of repository "+gap.Repo+": "+gap.Reason)
	}
}

func describeAdvisories(list []agent.Advisory, most int) (lines []string) {
	for _, a := range list[:min(most, len(list))] {
		lines = append(lines, fmt.Sprintf("%s %s: %s%s", a.ID, cmp.Or(a.Severity, a.Type), firstFew(a.Packages), labelIf(a.CVEs != nil, " ("+firstFew(a.CVEs)+")")))
	}
	if len(list) > most {
		lines = append(lines, fmt.Sprintf("and %d more; -o json has them all", len(list)-most))
	}
	return lines
}

func firstFew(names []string) string {
	if len(names) > namesShown {
		names = append(slices.Clone(names[:namesShown-2]), fmt.Sprintf("%s and %d more", names[namesShown-2], len(names)-namesShown+1))
	}
	return OneLine(strings.Join(names, ", "))
}
