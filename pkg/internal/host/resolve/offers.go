package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
)

// withOffers notes for each build of some advisories what would keep dnf from it, and makes good an epoch that is left out.
func (t *Transaction) withOffers(ctx context.Context, advisories []agent.Advisory) ([]agent.Advisory, error) {
	newest := map[string]string{}
	for _, p := range t.Installed {
		if newest[p.Name] == "" || packages.Newer(p.Version, newest[p.Name]) {
			newest[p.Name] = p.Version
		}
	}
	var names []string
	for _, a := range advisories {
		for _, b := range a.FixedIn {
			if b.Replaces != "" || packages.Newer(withEpochOf(newest[b.Name], b.Version), newest[b.Name]) {
				names = append(names, b.Name)
			}
		}
	}
	if len(names) == 0 {
		return advisories, nil
	}
	offers, err := t.session.Offers(ctx, slices.Compact(slices.Sorted(slices.Values(names))))
	byName := map[string][]packages.Offer{}
	for _, offer := range offers {
		if !t.ofALaterRelease(offer.Package) {
			byName[offer.Package.Name] = append(byName[offer.Package.Name], offer)
		}
	}
	for _, a := range advisories {
		for i, b := range a.FixedIn {
			b = withEpoch(b, newest[b.Name], byName[b.Name])
			if b.Replaces != "" || packages.Newer(b.Version, newest[b.Name]) {
				b.Obstacle, b.Reason = t.obstacleTo(b, byName[b.Name])
			}
			a.FixedIn[i] = b
		}
	}
	return advisories, err
}

// withEpochOf gives a version that has no epoch that of another.
func withEpochOf(other, version string) string {
	if strings.Contains(version, ":") {
		return version
	}
	return strings.TrimSuffix(other, packages.WithoutEpoch(other)) + version
}

// withEpoch goes by a repository's build of that very version. Failing that, a version beyond the host's is taken to be of its epoch.
func withEpoch(b agent.Build, installed string, offers []packages.Offer) agent.Build {
	guess := withEpochOf(installed, b.Version)
	if guess == b.Version {
		return b
	}
	if i := slices.IndexFunc(offers, func(o packages.Offer) bool { return packages.WithoutEpoch(o.Package.Version) == b.Version }); i >= 0 {
		b.Version = offers[i].Package.Version
	} else {
		b.Version, b.EpochGuessed = guess, true
	}
	return b
}

// obstacleTo is empty if dnf would take that build, or a later one.
func (t *Transaction) obstacleTo(b agent.Build, offers []packages.Offer) (agent.Obstacle, string) {
	withTheFix := slices.DeleteFunc(slices.Clone(offers), func(o packages.Offer) bool {
		return !o.Package.SameSlot(packages.Of(b)) || packages.Newer(b.Version, o.Package.Version)
	})
	find := func(suits func(packages.Offer) bool) (packages.Offer, bool) {
		i := slices.IndexFunc(withTheFix, suits)
		if i < 0 {
			return packages.Offer{}, false
		}
		return withTheFix[i], true
	}
	has := cmp.Or(b.Replaces, b.Name)
	switch {
	case packages.MatchesAny(t.Options.Exclude, b.Name), packages.MatchesAny(t.Options.Exclude, has):
		return agent.Held, "--exclude names " + has
	case t.versionChosen(has):
		return agent.Held, "--package chooses the version of " + has
	case len(withTheFix) == 0:
		return agent.NotOnOffer, "no enabled repository offers " + b.Name + " " + b.Version + " or later"
	}
	if _, free := find(func(o packages.Offer) bool { return o.Hold == "" && !o.Modular && o.OutrankedBy == "" }); free {
		return "", ""
	} else if offer, found := find(func(o packages.Offer) bool { return o.OutrankedBy != "" }); found {
		return agent.Outranked, fmt.Sprintf("repository %s has the fix for %s, and is outranked by the priority of %s", offer.Repo, b.Name, offer.OutrankedBy)
	} else if offer, found := find(func(o packages.Offer) bool { return o.Hold != "" && !o.Modular }); found {
		return agent.Held, b.Name + " is " + offer.Hold
	}
	return agent.NotOnOffer, "the fix for " + b.Name + " is only in a module stream that is not enabled"
}

// withMissedErrata asks as well for the fixes that dnf's own filters pass over, as for a severity in lower case or a missing epoch.
func (t *Transaction) withMissedErrata(ctx context.Context, request packages.Request, solution *packages.Transaction) (packages.Request, *packages.Transaction, error) {
	if !t.Options.Patching.Security {
		return request, solution, nil
	}
	known, err := t.readErrata(ctx)
	if err != nil {
		return request, nil, err
	}
	for _, spec := range t.missed(known.Advisories, solution.After) {
		wider := request
		wider.Install = append(slices.Clone(request.Install), spec)
		widened, err := t.solve(ctx, wider)
		if _, unsolvable := errors.AsType[*packages.Unsolvable](err); unsolvable {
			continue
		} else if err != nil {
			return request, nil, err
		}
		request, solution = wider, widened
	}
	return request, solution, nil
}

// missed names to dnf the packages whose fix is asked for and on offer, and is not in a list.
func (t *Transaction) missed(advisories []agent.Advisory, after packages.List) (specs []string) {
	for _, a := range errata.Judge(advisories, errata.Host{Installed: after}) {
		if a.Status != agent.Open || !t.Options.Patching.Covers(a) {
			continue
		}
		for _, b := range a.FixedIn {
			if b.Obstacle == "" && slices.Contains(a.Packages, cmp.Or(b.Replaces, b.Name)) && !t.Needs.Retires(b.Name) {
				specs = lists.Union(specs, t.specsToUpdate(b, after)...)
			}
		}
	}
	return specs
}

// specsToUpdate brings no architecture that the host does not have.
func (t *Transaction) specsToUpdate(b agent.Build, after packages.List) []string {
	has := after.Where(packages.Of(b).SameSlot)
	switch {
	case b.Replaces != "" || t.Needs.VersionPrefix(b.Name) != "":
		return []string{t.Needs.Spec(b.Name)}
	case len(has) > 0 && packages.Newer(b.Version, has.Version(b.Name)):
		return []string{b.Name + "." + b.Arch}
	}
	return nil
}
