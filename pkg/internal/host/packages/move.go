package packages

import (
	"slices"

	"rhel-upgrade/pkg/internal/common/hoststate"
)

// Move is a transaction: a host's packages before it, and after it.
type Move struct {
	Before List `json:"before"`
	After  List `json:"after"`
	// Rollback marks the move that undoes another.
	Rollback bool `json:"back,omitempty"`

	// The rest is what dnf said of the packages that differ.

	// SideBySide names those of which several versions can be installed, and Kernels those among them that are kernels.
	SideBySide []string `json:"sideBySide,omitempty"`
	Kernels    []string `json:"kernels,omitempty"`
	// Obsoleted has, for the name of each obsoleted package, the name of the one that takes its place.
	Obsoleted map[string]string  `json:"obsoleted,omitempty"`
	Origins   map[Package]Origin `json:"origins,omitempty"`
}

// Origin says where a new package comes from, and why.
type Origin struct {
	Repo  string `json:"repo,omitempty"`
	Bytes int64  `json:"bytes,omitempty"`
	// Dependency marks a package of a new name that only comes because another wants it.
	Dependency bool `json:"dependency,omitempty"`
	// Hold is how the site holds a build that Session.Offered has found.
	Hold string `json:"hold,omitempty"`
}

// OriginsOf has those of the packages that some changes bring.
func OriginsOf(changes []hoststate.Change) map[Package]Origin {
	origins := map[Package]Origin{}
	for _, c := range changes {
		if c.Action != hoststate.Erase {
			origins[Incoming(c)] = Origin{Repo: c.Repo, Bytes: c.Bytes, Dependency: c.Dependency}
		}
	}
	return origins
}

// BytesOf is the size of some packages' files.
func BytesOf(list List, origins map[Package]Origin) (bytes int64) {
	for _, p := range list {
		bytes += origins[p].Bytes
	}
	return bytes
}

// Standstill is the move that changes nothing.
func Standstill(installed List) Move { return Move{Before: installed, After: installed} }

// Added is the builds that come.
func (m Move) Added() List { return m.After.Without(m.Before) }

// Removed is the builds that go, whether or not another version takes their place.
func (m Move) Removed() List { return m.Before.Without(m.After) }

// Touched is both.
func (m Move) Touched() List { return m.Added().With(m.Removed()) }

// Empty reports whether it changes nothing.
func (m Move) Empty() bool { return len(m.Touched()) == 0 }

// Same reports whether two moves add and remove the same builds, whatever else their hosts have.
func (m Move) Same(other Move) bool {
	return m.Added().Equal(other.Added()) && m.Removed().Equal(other.Removed())
}

// IsSideBySide reports whether a new version of a package leaves the others in place.
func (m Move) IsSideBySide(p Package) bool { return slices.Contains(m.SideBySide, p.Name) }

// ChangesKernel reports whether a kernel comes or goes.
func (m Move) ChangesKernel() bool { return len(m.Touched().Named(m.Kernels...)) > 0 }

// BringsKernel reports whether one comes.
func (m Move) BringsKernel() bool { return len(m.Added().Named(m.Kernels...)) > 0 }

// RetiredKernels are those that go.
func (m Move) RetiredKernels() List { return m.Removed().Named(m.Kernels...) }

// Erased is the builds that go with no other version in their place.
func (m Move) Erased() List {
	added := m.Added()
	return m.Removed().Where(func(p Package) bool { return m.IsSideBySide(p) || !slices.ContainsFunc(added, p.SameSlot) })
}

// Reverse is the move that undoes this one.
func (m Move) Reverse() Move {
	m.Before, m.After, m.Rollback, m.Origins = m.After, m.Before, !m.Rollback, nil
	return m
}

// Changes describes the move for people and for saved plans.
func (m Move) Changes() (changes []hoststate.Change) {
	removed := m.Removed()
	for _, p := range m.Added().sorted() {
		origin := m.Origins[p]
		change := hoststate.Change{Action: hoststate.Install, Name: p.Name, Arch: p.Arch, To: p.Version, Repo: origin.Repo, Bytes: origin.Bytes, Dependency: origin.Dependency}
		replaced := removed.Where(p.SameSlot).Version(p.Name)
		switch {
		case m.IsSideBySide(p):
			change.From = m.Before.Where(p.SameSlot).Version(p.Name)
		case replaced != "" && Newer(replaced, p.Version):
			change.Action, change.From = hoststate.Downgrade, replaced
		case replaced != "":
			change.Action, change.From = hoststate.Upgrade, replaced
		}
		changes = append(changes, change)
	}
	for _, p := range m.Erased().sorted() {
		change := hoststate.Change{Action: hoststate.Erase, Name: p.Name, Arch: p.Arch, From: p.Version}
		if !m.Rollback {
			change.ReplacedBy = m.Obsoleted[p.Name]
		}
		changes = append(changes, change)
	}
	order := []hoststate.Action{hoststate.Install, hoststate.Upgrade, hoststate.Downgrade, hoststate.Erase}
	slices.SortStableFunc(changes, func(a, b hoststate.Change) int { return slices.Index(order, a.Action) - slices.Index(order, b.Action) })
	return changes
}

// Incoming is the package that a change brings.
func Incoming(c hoststate.Change) Package { return Package{c.Name, c.Arch, c.To} }

// Outgoing is the package that an erasure takes away.
func Outgoing(c hoststate.Change) Package { return Package{c.Name, c.Arch, c.From} }

// MoveOf is a move with only the packages that some changes name, such as a saved plan's.
func MoveOf(changes []hoststate.Change) (move Move) {
	for _, c := range changes {
		if c.From != "" {
			move.Before = append(move.Before, Outgoing(c))
		}
		if c.Action != hoststate.Erase {
			move.After = append(move.After, Incoming(c))
		}
	}
	return move
}

// Pending drops those of some changes that a host has made, or has gone past.
func (l List) Pending(changes []hoststate.Change) []hoststate.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c hoststate.Change) bool {
		if c.Action == hoststate.Erase {
			return !l.Has(Outgoing(c))
		}
		has := l.Where(Incoming(c).SameSlot)
		return has.Has(Incoming(c)) || c.Action != hoststate.Downgrade && len(has) > 0 && Newer(has.Version(c.Name), c.To)
	})
}
