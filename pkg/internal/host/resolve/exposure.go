package resolve

import (
	"context"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Exposure says how the host stands with the errata that the options choose, or with all.
func (t *Transaction) Exposure(ctx context.Context) (*agent.Exposure, error) {
	if err := t.open(ctx, packages.Source{Refresh: true}); err != nil {
		return nil, err
	}
	known, err := t.readErrata(ctx)
	if err != nil {
		return nil, err
	}
	t.WarnOfReleaseRepo(packages.Standstill(t.Installed))
	asked := t.Options.Patching
	exposure := &agent.Exposure{Advisories: []agent.Advisory{}, Unknown: known.Gaps, Warnings: t.Warnings}
	for _, a := range errata.Judge(known.Advisories, *t.running) {
		if asked.Names(a) || a.Exposes() && (!asked.Security || asked.Covers(a)) {
			exposure.Advisories = append(exposure.Advisories, a)
		}
	}
	for _, id := range asked.IDs() {
		if slices.ContainsFunc(exposure.Advisories, func(a agent.Advisory) bool { return a.Answers(id) }) {
			continue
		}
		answer := exposure.VerdictOn(agent.Advisory{ID: id})
		if slices.Contains(known.unheard, id) {
			answer.Status, answer.Reason = agent.Unknown, known.describeUnheard(id)
		}
		answer.Type, answer.Packages = "unknown", []string{}
		exposure.Advisories = append(exposure.Advisories, answer)
	}
	return exposure, nil
}
