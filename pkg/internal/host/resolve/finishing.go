package resolve

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// holdsPatience limits the asking of a dnf that may itself be half installed.
const holdsPatience = 2 * time.Minute

// Skipping is an interrupted set less what a job excludes, which is the way past a package that fails every time.
func Skipping(set *store.Set, job agent.Job) *store.Set {
	less := *set
	less.Skip = lists.Union(set.Skip, job.Packages.Exclude...)
	return &less
}

// Finishing is the move that takes a half-installed host to where a set's would have. Nothing may stand in its way, so it cannot fail.
// It leaves alone what the admin has updated since, and what they have held or erased as long as the rest can do without.
func (t *Transaction) Finishing(ctx context.Context, set *store.Set) packages.Move {
	move := set.Move
	holds, err := t.holdsOnInterrupted(ctx, set, &move)
	if err != nil {
		t.Warn("the host's holds cannot be read, so the install is finished as it began: %s", problem.From(err).Cause)
	}
	settled := move.Touched().Where(func(p packages.Package) bool {
		updated := move.UpdatedSince(p, t.Installed)
		if updated != "" && !move.Rollback {
			t.Warn("%s has been updated to %s since the install began, and stays at that", p.Name, updated)
			return true
		}
		return packages.MatchesAny(set.Skip, p.Name) || move.Rollback && LeftByRollbacks(p)
	})
	whole := move.Redone(t.Installed, t.withPredecessors(settled, move).Has)

	erased := move.Added().Where(func(p packages.Package) bool { return t.ErasedAfterTheAttempt(set, p) })
	held := holds.Against(move).Without(settled)
	begun := held.Where(func(p packages.Package) bool { return t.cannotStay(p, move) || t.BegunOn(ctx, set, p) })
	for _, p := range begun {
		t.Warn("%s is %s, but the install has begun and cannot be finished without it", p.Name, holds[p])
	}
	held = held.Without(begun)
	optional := erased.With(held).Where(func(p packages.Package) bool { return !settled.Has(p) && !t.mustChange(p.Name) })
	if len(optional) == 0 {
		return whole
	}
	part := move.Redone(t.Installed, t.withPredecessors(settled.With(optional), move).Has)
	if broken, err := brokenByLeavingOut(ctx, whole, part, set.Files.Paths()); broken != "" || err != nil {
		t.Warn("%s is held or has been erased, but the install has begun and cannot be finished without it: %s", optional.Brief(), reasonOf(broken, err))
		return whole
	}
	t.noteHeld(optional.Where(held.Has), holds)
	for _, hold := range t.Held {
		t.Warn("%s; the hold is kept, and the install is finished without it", hold)
	}
	for _, p := range optional.Without(held) {
		t.Warn("%s has been erased since, and the install is finished without it", p.Name)
	}
	return part
}

// ErasedAfterTheAttempt is erasedSince for an interrupted install. rpm erases an obsoleted package even if its heir fails,
// so that is the admin's doing only if the package is known to have survived.
func (t *Transaction) ErasedAfterTheAttempt(set *store.Set, p packages.Package) bool {
	hadItself := slices.ContainsFunc(set.Move.Before, p.SameSlot)
	return t.erasedSince(set.Move, p) && (hadItself || len(set.Survived.Named(set.Move.Counterparts(p.Name)...)) > 0)
}

// withPredecessors adds to some packages that do not come those that the release would have swapped for them.
func (t *Transaction) withPredecessors(leftOut packages.List, move packages.Move) packages.List {
	return leftOut.With(move.Erased().Where(func(p packages.Package) bool { return len(leftOut.Named(t.Needs.Successor(p.Name))) > 0 }))
}

// cannotStay reports whether the release needs a package to change, or the package that it is swapped for is gone already.
func (t *Transaction) cannotStay(p packages.Package, move packages.Move) bool {
	predecessorGone := slices.ContainsFunc(move.Erased(), func(old packages.Package) bool {
		return t.Needs.Successor(old.Name) == p.Name && !t.Installed.Has(old)
	})
	return t.mustChange(p.Name) || t.mustChange(move.Obsoleted[p.Name]) || predecessorGone
}

func reasonOf(broken string, err error) string {
	if err != nil {
		return "that could not be tested: " + err.Error()
	}
	return broken
}

// holdsOnInterrupted also adds to the move what dnf says of its packages, which a set of an earlier release lacks.
func (t *Transaction) holdsOnInterrupted(ctx context.Context, set *store.Set, move *packages.Move) (packages.Holds, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, holdsPatience, errors.New(t.Program()+" did not answer"))
	defer cancel()
	defer t.Close()
	if err := t.open(ctx, set.Files.Source()); err != nil {
		return nil, err
	}
	move.Describe(t.session.Traits())
	return t.session.Holds(ctx, move.Touched().Names())
}

// BegunOn reports whether rpm has got to a package, so that leaving it alone could leave it half installed.
func (t *Transaction) BegunOn(ctx context.Context, set *store.Set, p packages.Package) bool {
	if set.Move.Arrived(p, t.Installed) {
		return true
	}
	damage, err := t.host.Damage(ctx, t.Installed.Where(p.SameSlot), set)
	return slices.ContainsFunc(damage, filepath.IsAbs) || err != nil
}

// brokenByLeavingOut describes a dependency that holds after a whole move and not after part of it, or is empty.
func brokenByLeavingOut(ctx context.Context, whole, part packages.Move, files packages.Paths) (string, error) {
	brokenAfter := func(move packages.Move) (broken []string, err error) {
		err = packages.Pretend(ctx, move, files, func() (err error) {
			broken, err = packages.BrokenDependencies(ctx)
			return err
		})
		return broken, err
	}
	broken, err := brokenAfter(part)
	if len(broken) == 0 {
		return "", err
	}
	brokenAnyway, err := brokenAfter(whole)
	for _, dependency := range broken {
		if !slices.Contains(brokenAnyway, dependency) {
			return dependency, err
		}
	}
	return "", err
}
