package packages

import (
	"maps"
	"slices"
)

// This file is for the two moves that dnf cannot be asked to work out again: one that was interrupted, whose database
// it would believe, and a rollback. Both are to reach a list, less whatever the admin has decided since.

// Counterparts are the names that take a package's place in a move, or whose place it takes.
func (m Move) Counterparts(name string) (names []string) {
	for old, heir := range m.Obsoleted {
		switch name {
		case old:
			names = append(names, heir)
		case heir:
			names = append(names, old)
		}
	}
	return names
}

// ErasedSince reports whether a host has lost all that a new build was to follow.
// rpm adds a new version before it takes away the old, so the loss of both is somebody's own doing, even in an interrupted install.
func (m Move) ErasedSince(p Package, now List) bool {
	if m.Origins[p].Dependency || slices.ContainsFunc(now, p.SameSlot) {
		return false
	}
	if slices.ContainsFunc(m.Before, p.SameSlot) {
		return true
	}
	others := m.Counterparts(p.Name)
	return len(others) > 0 && len(now.Named(others...)) == 0
}

// UpdatedSince is the version of a package that somebody has installed since the move was made, or empty.
// It counts only if it is newer than both sides of the move.
func (m Move) UpdatedSince(p Package, now List) string {
	version := now.Where(p.SameSlot).Version(p.Name)
	known := slices.Concat(m.Before, m.After).Where(p.SameSlot).Version(p.Name)
	if m.IsSideBySide(p) || version == "" || !Newer(version, known) {
		return ""
	}
	return version
}

// None is for a move that leaves no package alone.
func None(Package) bool { return false }

// OnHost restates the move for the packages that a host has now. It leaves alone those for which stays is true.
func (m Move) OnHost(now List, stays func(Package) bool) Move {
	added, erased := m.goingAhead(stays)
	gone := now.Where(func(have Package) bool {
		if m.IsSideBySide(have) {
			return erased.Has(have)
		}
		return slices.ContainsFunc(added, have.SameSlot) || slices.ContainsFunc(erased, have.SameSlot)
	})
	m.Before, m.After = now, now.Without(gone).With(added)
	return m
}

// Redone is OnHost for a host whose database may be ahead of its disk: what seems to be in already is still among the added.
func (m Move) Redone(now List, stays func(Package) bool) Move {
	added, _ := m.goingAhead(stays)
	redone := m.OnHost(now, stays)
	replaced := m.Removed().Where(func(old Package) bool { return !m.IsSideBySide(old) && slices.ContainsFunc(added, old.SameSlot) })
	redone.Before = now.Without(added).With(replaced)
	return redone
}

// goingAhead also leaves alone a package that would only come or go in exchange for one that stays.
func (m Move) goingAhead(stays func(Package) bool) (added, erased List) {
	staying := m.Touched().Where(stays)
	goesAhead := func(p Package) bool {
		if m.IsSideBySide(p) {
			return !staying.Has(p)
		}
		exchanged := !slices.ContainsFunc(m.Before, p.SameSlot) || !slices.ContainsFunc(m.After, p.SameSlot)
		if exchanged && len(staying.Named(m.Counterparts(p.Name)...)) > 0 {
			return false
		}
		// rpm would erase what the new version obsoletes.
		ousts := !m.Rollback && slices.ContainsFunc(staying, func(old Package) bool { return m.Obsoleted[old.Name] == p.Name })
		return !ousts && !slices.ContainsFunc(staying, p.SameSlot)
	}
	// An old version is retired only to make room for a new one.
	noRoomNeeded := func(p Package) bool { return !m.Rollback && m.IsSideBySide(p) && len(staying.Named(p.Name)) > 0 }
	return m.Added().Where(goesAhead), m.Erased().Where(func(p Package) bool { return goesAhead(p) && !noRoomNeeded(p) })
}

// Then joins a way back to the way back from the upgrade before it, so that both are undone at once.
func (m Move) Then(earlier Move) Move {
	// What the earlier one starts from is missing here if somebody has erased it in between.
	unknown := earlier.Removed().Where(func(p Package) bool {
		return !m.After.Has(p) && (earlier.IsSideBySide(p) || !slices.ContainsFunc(m.After, p.SameSlot))
	})
	m.Before, m.After = m.Before.With(unknown), earlier.OnHost(m.After, None).After
	m.SideBySide = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.SideBySide, earlier.SideBySide))))
	m.Kernels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Kernels, earlier.Kernels))))
	obsoleted := map[string]string{}
	maps.Copy(obsoleted, earlier.Obsoleted)
	maps.Copy(obsoleted, m.Obsoleted)
	m.Obsoleted = obsoleted
	return m
}

// Arrived reports whether a host has a move's new build of a package, or one that comes in exchange for it.
func (m Move) Arrived(p Package, now List) bool {
	coming := m.Added()
	return slices.ContainsFunc(coming.Where(p.SameSlot).With(coming.Named(m.Counterparts(p.Name)...)), now.Has)
}

// IsHeir reports whether a package obsoletes another in the move.
func (m Move) IsHeir(p Package) bool {
	return slices.Contains(slices.Collect(maps.Values(m.Obsoleted)), p.Name)
}
