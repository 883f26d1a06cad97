package store

import (
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/packages"
)

// storedSet has the fields of every version.
type storedSet struct {
	Set
	Changes []hoststate.Change `json:"changes"`
	Undo    *storedSet         `json:"undo"`
}

// loadSet reads a set of any version. back says that it is one that undoes another.
func (s Store) loadSet(path string, back bool) (*Set, error) {
	stored, err := load[storedSet](path, setVersion)
	if stored == nil {
		return nil, err
	}
	set := stored.migrated(stored.Version, back)
	if stored.Version < setVersion {
		fixed := s.fixedBy(set)
		migrateErrata(set, fixed)
		migrateErrata(set.Undo, fixed)
	}
	return set, nil
}

// fixedBy names the advisories that the upgrade of an earlier release's set fixes. The set that undoes it has those as open.
func (s Store) fixedBy(set *Set) (ids []string) {
	if !set.Chosen.Rollback && set.Errata != nil {
		return agent.IDsOf(set.Errata.Fixes)
	}
	if history, err := s.History(time.Time{}); err == nil { // without it, a rollback lists them as open and not as reopened
		for _, entry := range history.Entries {
			ids = append(ids, agent.IDsOf(entry.Fixes)...)
		}
	}
	return ids
}

func (stored *storedSet) migrated(version int, back bool) *Set {
	set := &stored.Set
	if stored.Undo != nil {
		set.Undo = stored.Undo.migrated(version, true)
	}
	if version < setVersion {
		set.Chosen = moveOf(stored.Changes, back)
		set.Move = set.Chosen
		for i, file := range set.Files {
			set.Files[i].Repo = set.Chosen.Origins[file.Package()].Repo
		}
	}
	return set
}

// migrateErrata gives each advisory its builds. Those of a fix are the upgrade's own, and those of any other are not known.
func migrateErrata(set *Set, fixed []string) {
	if set == nil || set.Errata == nil {
		return
	}
	coming := set.Chosen.Added()
	if set.Chosen.Rollback {
		coming = set.Chosen.Removed()
	}
	for _, list := range [][]agent.Advisory{set.Errata.Fixes, set.Errata.Open} {
		for i, a := range list {
			for _, name := range a.Packages {
				builds := coming.Named(name)
				if len(builds) == 0 || !slices.Contains(fixed, a.ID) { // a package may also be fixed by being erased
					builds = packages.List{{Name: name}}
				}
				for _, p := range builds {
					list[i].FixedIn = append(list[i].FixedIn, agent.Build{Name: p.Name, Arch: p.Arch, Version: p.Version})
				}
			}
		}
	}
	for i, gap := range set.Errata.Unknown {
		if gap.Repo == agent.AnyRepo {
			set.Errata.Unknown[i].Part = agent.AllPackages
		}
	}
}

// moveOf has only the packages that change. Those are never all of a host's, so dnf is always asked again.
func moveOf(changes []hoststate.Change, back bool) packages.Move {
	move := packages.Move{Rollback: back, Obsoleted: map[string]string{}, Origins: packages.OriginsOf(changes)}
	for _, c := range changes {
		sideBySide := wasSideBySide(c, changes)
		if sideBySide {
			move.SideBySide = append(move.SideBySide, c.Name)
		}
		if release.OfTheKernel(c.Name) {
			move.Kernels = append(move.Kernels, c.Name)
		}
		had := packages.List{packages.Outgoing(c)}
		if c.Action == hoststate.Install && sideBySide && c.From != "" {
			move.Before = move.Before.With(had)
			move.After = move.After.With(had)
		} else if c.Action != hoststate.Install {
			move.Before = move.Before.With(had)
		}
		if c.Action != hoststate.Erase {
			move.After = move.After.With(packages.List{packages.Incoming(c)})
		}
		if c.ReplacedBy != "" {
			move.Obsoleted[c.Name] = c.ReplacedBy
		}
	}
	for _, c := range changes {
		if c.Action == hoststate.Erase {
			move.After = move.After.Without(packages.List{packages.Outgoing(c)})
		}
	}
	return move
}

// wasSideBySide is the best that can be told without dnf, which an interrupted install may have left unable to run.
func wasSideBySide(c hoststate.Change, all []hoststate.Change) bool {
	var installs, erases, beside bool
	for _, other := range all {
		switch {
		case other.Name != c.Name:
		case other.Action == hoststate.Install:
			installs, beside = true, beside || other.From != ""
		case other.Action == hoststate.Erase:
			erases = true
		default:
			return false
		}
	}
	return release.OfTheKernel(c.Name) || beside || installs && erases
}

// leftByARun tells from the history what a set of version 1 or 2 does not say. In doubt, the set binds.
func (s Store) leftByARun(set *Set) bool {
	history, err := s.History(set.StagedAt)
	if err != nil {
		return false
	}
	chose := func(e agent.Entry) bool {
		return e.Release == set.To && (e.Command == "stage" || e.Command == "arm" || e.Plan != "")
	}
	ran := func(e agent.Entry) bool { return e.Release == set.To && e.Command == "upgrade" }
	return slices.ContainsFunc(history.Entries, ran) && !slices.ContainsFunc(history.Entries, chose)
}
