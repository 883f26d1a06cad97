package resolve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// knownErrata is what the repositories have said in this transaction.
type knownErrata struct {
	errata.Known
	// unheard are the IDs that the admin has named and that no repository has.
	unheard []string
}

// readErrata needs a session with the repositories, and asks it once.
func (t *Transaction) readErrata(ctx context.Context) (*knownErrata, error) {
	if t.known != nil {
		return t.known, nil
	}
	now, err := t.Running(ctx)
	if err != nil {
		return nil, err
	}
	found, err := t.session.Advisories(ctx, packages.Search{Names: t.mayRunOldCode(ctx, now), IDs: t.Options.Patching.IDs()})
	if err != nil {
		return nil, err
	}
	advisories, adviseErr := t.withOffers(ctx, t.forThisRelease(found.List))
	gaps, gapsErr := t.completeGaps(ctx, found.Gaps)
	if err := errors.Join(adviseErr, gapsErr); err != nil {
		return nil, err
	}
	t.known = &knownErrata{errata.Known{Advisories: advisories, Gaps: gaps}, found.Unheard}
	return t.known, nil
}

// mayRunOldCode names the packages for which an installed fix need not be in effect, now or after a reboot.
func (t *Transaction) mayRunOldCode(ctx context.Context, now errata.Host) []string {
	names := slices.Collect(maps.Keys(now.Outdated))
	newest, parts := t.Installed.NewestKernel(now.Kernel)
	if now.Kernel != "" && (newest != now.Kernel || newest != t.host.Boot.Default(ctx)) {
		names = append(names, parts.Names()...)
	}
	return names
}

// forThisRelease leaves out the builds for a later one, and says whose the others are.
func (t *Transaction) forThisRelease(all []agent.Advisory) (advisories []agent.Advisory) {
	for _, a := range all {
		a.FixedIn = slices.DeleteFunc(a.FixedIn, func(b agent.Build) bool { return t.ofALaterRelease(packages.Of(b)) })
		for i, b := range a.FixedIn {
			a.FixedIn[i].Part = agent.OSPackages
			if t.Needs.OfTheNode(b.Name, b.Version) {
				a.FixedIn[i].Part = agent.NodePackages
			}
		}
		if len(a.FixedIn) > 0 {
			advisories = append(advisories, a)
		}
	}
	return advisories
}

func (t *Transaction) ofALaterRelease(p packages.Package) bool {
	pastThePin := !t.withinPins(p.Name, p.Version) && packages.Newer(packages.WithoutEpoch(p.Version), t.Needs.VersionPrefix(p.Name))
	return pastThePin || t.Needs.Minor.BuiltForLater(p.Version)
}

// completeGaps adds the parts of the host that no repository has errata for.
func (t *Transaction) completeGaps(ctx context.Context, gaps []agent.Gap) ([]agent.Gap, error) {
	kernels := packages.PlainKernels
	if _, parts := t.Installed.NewestKernel(t.host.Boot.Running()); len(parts) > 0 {
		kernels = parts.Names()
	}
	all := gaps
	for _, part := range []struct {
		agent.Part
		names []string
		what  string
	}{{agent.NodePackages, kubelets, "the kubelet of " + t.Needs.Minor.String()}, {agent.OSPackages, kernels, "the kernel"}} {
		offering, err := t.reposOffering(ctx, part.names)
		if err != nil {
			return nil, err
		}
		withData := slices.DeleteFunc(slices.Clone(offering), func(id string) bool {
			return slices.ContainsFunc(gaps, func(gap agent.Gap) bool { return gap.Repo == id })
		})
		if len(offering) == 0 {
			all = append(all, agent.Gap{Repo: agent.AnyRepo, Part: part.Part, Reason: "no enabled repository offers " + part.what})
		} else if len(withData) == 0 {
			all = append(all, agent.Gap{Repo: offering[0], Part: part.Part, Reason: "repository " + offering[0] + " offers " + part.what + " with no errata data"})
		}
	}
	return all, nil
}

// errataPatience is how long a job that needs no repository waits for them all the same.
const errataPatience = 2 * time.Minute

// longestRun is how long a run goes by the errata that it read when it staged. It plans again with the node drained, and should not wait then.
const longestRun = 24 * time.Hour

// HasAsked reports whether a job goes by the errata that a set has stored. Another command of the same change does so only while the node is out of service.
func HasAsked(job agent.Job, set *store.Set) bool {
	if set == nil || set.Change != job.Change {
		return false
	}
	return (set.AskedBy == job.Command || job.OutOfService) && time.Since(set.Asked) < longestRun
}

// KnownErrata is what the repositories say now, or have said to this run. With an error it still returns what is known.
func (t *Transaction) KnownErrata(ctx context.Context, job agent.Job, set *store.Set) (errata.Known, error) {
	if HasAsked(job, set) {
		return errata.Stored(set.Errata), nil
	} else if !t.Online {
		return t.errataIfReachable(ctx, set), nil
	}
	known, err := t.readErrata(ctx)
	if err != nil {
		return StoredErrata(nil, problem.From(err).Cause), err
	}
	return known.Known, t.CheckIDsKnown()
}

// CheckIDsKnown refuses an ID that the repositories have been asked about in vain.
func (t *Transaction) CheckIDsKnown() error {
	if t.known == nil || len(t.known.unheard) == 0 {
		return nil
	}
	return problem.New("%s", t.known.describeUnheard(strings.Join(t.known.unheard, ", "))).
		Then("check the ID, and that a repository that has it is synchronised and enabled, or named with --enable-repo")
}

func (k *knownErrata) describeUnheard(ids string) string {
	cause := "none of the host's repositories knows " + ids
	for _, gap := range k.Gaps {
		cause += fmt.Sprintf("; the errata of %s are unknown, as %s", gap.Subject(), gap.Reason)
	}
	return cause
}

func (t *Transaction) errataIfReachable(ctx context.Context, set *store.Set) errata.Known {
	ctx, cancel := context.WithTimeoutCause(ctx, errataPatience, errors.New("the repositories did not answer in time"))
	defer cancel()
	t.Progress("reading the repositories' errata")
	var known *knownErrata
	err := t.open(ctx, packages.Source{Refresh: true, Optional: true})
	if err == nil {
		known, err = t.readErrata(ctx)
	}
	if err != nil {
		return StoredErrata(set, problem.From(err).Cause)
	}
	return known.Known
}

// StoredErrata is what a set, which may be nil, was known to do. Whether any have come since cannot be told, for a reason.
func StoredErrata(set *store.Set, reason string) (known errata.Known) {
	if set != nil {
		known = errata.Stored(set.Errata)
	}
	others := slices.DeleteFunc(slices.Clone(known.Gaps), func(gap agent.Gap) bool { return gap.Part == agent.AllPackages })
	known.Gaps = append(others, agent.Gap{Repo: agent.AnyRepo, Part: agent.AllPackages, Reason: reason})
	return known
}
