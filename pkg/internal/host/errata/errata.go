// Package errata tells which advisories a transaction fixes, and which it leaves open.
package errata

import (
	"cmp"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Assess sorts the advisories that apply to a host by what it will have after a move. takes is false for a build that is not meant for the release.
func Assess(advisories *packages.Advisories, move packages.Move, takes func(packages.Package) bool) *agent.Errata {
	errata := &agent.Errata{Fixes: []agent.Advisory{}, Open: []agent.Advisory{}, Unknown: advisories.Gaps}
	before, after := byName(move.Before), byName(move.After)
	for _, advisory := range advisories.List {
		applying := slices.DeleteFunc(slices.Clone(advisory.Fixes), func(fix packages.Fix) bool { return !takes(fix.Package) || !before.lacks(fix) })
		left := slices.DeleteFunc(slices.Clone(applying), func(fix packages.Fix) bool { return !after.lacks(fix) })
		if len(left) > 0 {
			errata.Open = append(errata.Open, about(advisory.Advisory, left))
		} else if len(applying) > 0 {
			errata.Fixes = append(errata.Fixes, about(advisory.Advisory, applying))
		}
	}
	slices.SortFunc(errata.Fixes, agent.WorstFirst)
	slices.SortFunc(errata.Open, agent.WorstFirst)
	return errata
}

func about(advisory agent.Advisory, fixes []packages.Fix) agent.Advisory {
	var names []string
	for _, fix := range fixes {
		names = append(names, cmp.Or(fix.Replaces, fix.Package.Name))
	}
	advisory.Packages = slices.Compact(slices.Sorted(slices.Values(names)))
	return advisory
}

// host has the builds of each name.
type host map[string]packages.List

func byName(list packages.List) host {
	named := host{}
	for _, p := range list {
		named[p.Name] = append(named[p.Name], p)
	}
	return named
}

// lacks goes by the newest of several versions, as with kernels.
func (h host) lacks(fix packages.Fix) bool {
	newest := h[fix.Package.Name].Where(fix.Package.SameSlot).Version(fix.Package.Name)
	return len(h[fix.Replaces]) > 0 || newest != "" && packages.Newer(fix.Package.Version, newest)
}

// Remaining restates what was known of one move for another that does only part of it. That needs no repository.
func Remaining(known *agent.Errata, whole, part packages.Move) *agent.Errata {
	if known == nil {
		return nil
	}
	outdated := whole.Added().Where(func(p packages.Package) bool {
		has := part.After.Where(p.SameSlot).Version(p.Name)
		return has != "" && packages.Newer(p.Version, has)
	})
	notErased := whole.Erased().Where(func(p packages.Package) bool { return !whole.IsSideBySide(p) && part.After.Version(p.Name) != "" })
	leftOut, touched := outdated.With(notErased).Names(), part.Touched()

	rest := known.Without(func(name string) bool { return slices.Contains(leftOut, name) })
	// Somebody else has updated or erased all the packages of these.
	rest.Fixes = slices.DeleteFunc(rest.Fixes, func(a agent.Advisory) bool { return len(touched.Named(a.Packages...)) == 0 })
	return rest
}
