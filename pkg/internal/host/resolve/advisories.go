package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
)

// errataPatience is how long a job that needs no repository waits for them all the same.
const errataPatience = 2 * time.Minute

// longestRun is how long a run goes by the errata that it read when it staged. It plans again with the node drained, and should not wait then.
const longestRun = 24 * time.Hour

// PlanErrata says what a decision fixes and leaves open, by what the repositories say now.
func (t *Transaction) PlanErrata(ctx context.Context, job agent.Job, d Decision) (*agent.Errata, error) {
	if d.Set != nil && d.Set.Change == job.Change && time.Since(d.Set.Asked) < longestRun {
		return errata.Remaining(d.Set.Errata, d.Set.Chosen, d.Move), nil
	} else if !t.Online {
		return t.errataIfReachable(ctx, d), nil
	}
	patching := t.Options.Patching
	unheard, err := t.session.Unheard(ctx, slices.Concat(patching.Advisories, patching.CVEs))
	if err != nil {
		return nil, err
	}
	found, err := t.assess(ctx, d.Move)
	if err != nil || len(unheard) == 0 {
		return found, err
	}
	cause := "none of the host's repositories knows " + strings.Join(unheard, ", ")
	for _, gap := range found.Unknown {
		cause += fmt.Sprintf("; repository %s cannot say, as %s", gap.Repo, gap.Reason)
	}
	return found, problem.New("%s", cause).Then("check the ID, and that a repository that has it is synchronised and enabled, or named with --enable-repo")
}

func (t *Transaction) errataIfReachable(ctx context.Context, d Decision) *agent.Errata {
	ctx, cancel := context.WithTimeoutCause(ctx, errataPatience, errors.New("they did not answer in time"))
	defer cancel()
	t.Progress("reading the repositories' errata")
	var found *agent.Errata
	err := t.open(ctx, packages.Source{Refresh: true, Optional: true})
	if err == nil {
		found, err = t.assess(ctx, d.Move)
	}
	if err != nil {
		return UnknownErrata(d, problem.From(err).Cause)
	}
	return found
}

// UnknownErrata still has what a staged set was known to do. Whether any have come since cannot be told.
func UnknownErrata(d Decision, reason string) *agent.Errata {
	known := &agent.Errata{Fixes: []agent.Advisory{}, Open: []agent.Advisory{}}
	if d.Set != nil && d.Set.Errata != nil {
		known = errata.Remaining(d.Set.Errata, d.Set.Chosen, d.Move)
	}
	others := slices.DeleteFunc(slices.Clone(known.Unknown), func(gap agent.Gap) bool { return gap.Repo == "*" })
	known.Unknown = append(others, agent.Gap{Repo: "*", Reason: reason})
	return known
}

func (t *Transaction) assess(ctx context.Context, move packages.Move) (*agent.Errata, error) {
	advisories, err := t.session.Advisories(ctx)
	if err != nil {
		return nil, err
	}
	found := errata.Assess(advisories, move, func(p packages.Package) bool {
		return t.withinPins(p.Name, p.Version) && !t.Needs.Minor.BuiltForLater(p.Version)
	})
	var left []string
	for _, advisory := range found.Open {
		if t.Options.Patching.Covers(advisory) {
			left = append(left, advisory.Packages...)
		}
	}
	return found, t.warnOfHolds(ctx, left)
}
