// Package errata tells which advisories a transaction fixes, from the metadata that dnf or yum has cached.
// Their own lists cannot: they name no repository that lacks the data, and no advisory that is for packages the host does not have.
package errata

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Catalog is what a host's repositories say of the packages that it has.
type Catalog struct {
	advisories map[string]*advisory
	// named has every advisory and CVE, whatever its packages.
	named   map[string]bool
	gaps    []agent.Gap
	checked time.Time
}

type advisory struct {
	agent.Advisory
	fixedIn []packages.Package
}

// Host is what decides whether an advisory can apply.
type Host struct {
	Installed packages.Installed
	// Takes is false for a build that is not meant for this release.
	Takes  func(packages.Package) bool
	Stream func(module string) string
}

// follows takes any stream's fix for a module's package that has been left with none: it is open all the same.
func (h Host) follows(module, stream, installed string) bool {
	if module == "" {
		return true
	}
	enabled := h.Stream(module)
	return enabled == stream || enabled == "" && strings.Contains(installed, ".module")
}

// Read never fails: a repository that cannot be read is a gap.
func Read(ctx context.Context, repos []packages.Metadata, host Host) *Catalog {
	c := &Catalog{advisories: map[string]*advisory{}, named: map[string]bool{}}
	has := byName(host.Installed)
	for _, repo := range repos {
		if err := readUpdates(ctx, repo.Dir, func(u *update) { c.add(u, host, has) }); err != nil {
			c.gaps = append(c.gaps, agent.Gap{Repo: repo.Repo, Reason: err.Error()})
		} else if c.checked.IsZero() || repo.Checked.Before(c.checked) {
			c.checked = repo.Checked
		}
	}
	if len(repos) == 0 {
		c.gaps = []agent.Gap{{Repo: "*", Reason: "none is enabled"}}
	}
	return c
}

func byName(installed packages.Installed) map[string]packages.Installed {
	named := map[string]packages.Installed{}
	for _, p := range installed {
		named[p.Name] = append(named[p.Name], p)
	}
	return named
}

func (c *Catalog) add(u *update, host Host, has map[string]packages.Installed) {
	id := strings.TrimSpace(u.ID)
	a := cmp.Or(c.advisories[id], &advisory{Advisory: agent.Advisory{ID: id, Type: u.Type}})
	if severity := strings.TrimSpace(u.Severity); severity != "None" {
		a.Severity = cmp.Or(a.Severity, severity)
	}
	c.named[id] = true
	for _, reference := range u.References {
		if reference.Type == "cve" && !slices.Contains(a.CVEs, reference.ID) {
			a.CVEs, c.named[reference.ID] = append(a.CVEs, reference.ID), true
		}
	}
	for _, collection := range u.Collections {
		for _, listed := range collection.Packages {
			p := packages.Package{Name: listed.Name, Arch: listed.Arch, Version: cmp.Or(listed.Epoch, "0") + ":" + listed.Version + "-" + listed.Release}
			if module := collection.Module; lags(has[p.Name], p) && host.Takes(p) && host.follows(module.Name, module.Stream, has[p.Name].Version(p.Name)) {
				a.fixedIn, c.advisories[id] = append(a.fixedIn, p), a
			}
		}
	}
}

// lags goes by the newest of several versions, as with kernels.
func lags(has packages.Installed, fix packages.Package) bool {
	newest := slices.DeleteFunc(slices.Clone(has), func(p packages.Package) bool {
		return p.Arch != fix.Arch && (fix.Arch == "src" || p.Arch != "noarch" && fix.Arch != "noarch")
	}).Version(fix.Name)
	return newest != "" && packages.Newer(fix.Version, newest)
}

// Unheard lists those of some advisories and CVEs that no repository names.
func (c *Catalog) Unheard(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return c.named[id] })
}

// Checked is when the repository that was read longest ago was last compared with its server.
func (c *Catalog) Checked() time.Time { return c.checked.UTC().Truncate(time.Second) }

// Assess sorts the advisories by what the host will have after a transaction.
func (c *Catalog) Assess(after packages.Installed) *agent.Errata {
	errata, will := &agent.Errata{Fixes: []agent.Advisory{}, Open: []agent.Advisory{}, Unknown: c.gaps}, byName(after)
	for _, a := range c.advisories {
		list, about := &errata.Fixes, a.fixedIn
		if left := slices.DeleteFunc(slices.Clone(about), func(fix packages.Package) bool { return !lags(will[fix.Name], fix) }); len(left) > 0 {
			list, about = &errata.Open, left
		}
		described := a.Advisory
		for _, p := range about {
			described.Packages = append(described.Packages, p.Name)
		}
		described.Packages = slices.Compact(slices.Sorted(slices.Values(described.Packages)))
		*list = append(*list, described)
	}
	slices.SortFunc(errata.Fixes, agent.WorstFirst)
	slices.SortFunc(errata.Open, agent.WorstFirst)
	return errata
}
