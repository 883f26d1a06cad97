package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/problem"
)

// planErrata says what a plan fixes and leaves open. A staged set has to do without the repositories, and goes by what it knew.
func (t *transaction) planErrata(ctx context.Context, plan *agent.Plan, staged *store.Set) error {
	if staged != nil && staged.Errata != nil {
		plan.Errata = staged.Errata
		return nil
	}
	catalog := errata.Read(ctx, t.Cached(), errata.Host{
		Installed: t.Installed, Stream: t.Stream,
		Takes: func(p packages.Package) bool {
			return t.withinPins(p.Name, p.Version) && !t.needs.Minor.BuiltForLater(p.Version)
		},
	})
	if plan.Errata = catalog.Assess(t.Installed.After(plan.Changes)); !t.Refreshed() {
		plan.Errata.AsOf = catalog.Checked()
		return nil
	}
	patching := t.Options.Patching
	var left []string
	for _, advisory := range plan.Errata.Open {
		if patching.Covers(advisory) {
			left = append(left, advisory.Packages...)
		}
	}
	left = slices.Compact(slices.Sorted(slices.Values(left)))
	plan.Warnings = append(plan.Warnings, t.Holds(left)...)

	unheard := catalog.Unheard(slices.Concat(patching.Advisories, patching.CVEs))
	if len(unheard) == 0 {
		return nil
	}
	cause := "none of the host's repositories knows " + strings.Join(unheard, ", ")
	for _, gap := range plan.Errata.Unknown {
		cause += fmt.Sprintf("; repository %s cannot say, as %s", gap.Repo, gap.Reason)
	}
	return problem.New("%s", cause).Then("check the ID, and that a repository that has it is synchronised and enabled, or named with --enable-repo")
}
