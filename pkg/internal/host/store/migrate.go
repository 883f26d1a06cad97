package store

import (
	"slices"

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
func loadSet(path string, back bool) (*Set, error) {
	stored, err := load[storedSet](path, setVersion)
	if stored == nil {
		return nil, err
	}
	return stored.migrated(stored.Version, back), nil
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
		migrateErrata(set)
	}
	return set
}

// migrateErrata gives each advisory its builds. Those of a fix are the upgrade's own, and those of an open one are not known.
func migrateErrata(set *Set) {
	if set.Errata == nil {
		return
	}
	upgrade := set.Chosen
	if upgrade.Rollback {
		upgrade = upgrade.Reverse()
	}
	for i, a := range set.Errata.Fixes {
		for _, name := range a.Packages {
			builds := upgrade.Added().Named(name)
			for _, p := range builds {
				a.FixedIn = append(a.FixedIn, agent.Build{Name: p.Name, Arch: p.Arch, Version: p.Version})
			}
			if len(builds) == 0 { // it is fixed by erasing the package
				a.FixedIn = append(a.FixedIn, agent.Build{Name: name})
			}
		}
		set.Errata.Fixes[i] = a
	}
	for i, a := range set.Errata.Open {
		for _, name := range a.Packages {
			set.Errata.Open[i].FixedIn = append(set.Errata.Open[i].FixedIn, agent.Build{Name: name})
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
