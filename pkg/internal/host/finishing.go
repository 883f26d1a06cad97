package host

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/problem"
)

// holdsPatience limits the asking of a dnf that may itself be half installed.
const holdsPatience = 2 * time.Minute

// skipping is an interrupted set less what a job excludes, which is the way past a package that fails every time.
func skipping(set *store.Set, job agent.Job) *store.Set {
	less := *set
	less.Skip = union(set.Skip, job.Packages.Exclude)
	return &less
}

// finishing is the move that takes a half-installed host to where a set's would have. Nothing may stand in its way, so it cannot fail.
// It leaves alone what the admin has updated since, and what they have held or erased as long as the rest can do without.
func (h *Host) finishing(ctx context.Context, t *transaction, set *store.Set) packages.Move {
	move := set.Move
	holds, err := t.holdsOnInterrupted(ctx, set, &move)
	if err != nil {
		t.warn("the host's holds cannot be read, so the install is finished as it began: %s", problem.From(err).Cause)
	}
	settled := move.Touched().Where(func(p packages.Package) bool {
		updated := move.UpdatedSince(p, t.Installed)
		if updated != "" && !move.Back {
			t.warn("%s has been updated to %s since the install began, and stays at that", p.Name, updated)
			return true
		}
		return packages.MatchesAny(set.Skip, p.Name) || move.Back && leftByRollbacks(p)
	})
	whole := move.Redone(t.Installed, t.withPredecessors(settled, move).Has)

	erased := move.Added().Where(func(p packages.Package) bool { return t.erasedAfterTheAttempt(set, p) })
	held := holds.Against(move).Without(settled)
	begun := held.Where(func(p packages.Package) bool { return t.cannotStay(p, move) || h.begunOn(ctx, t, set, p) })
	for _, p := range begun {
		t.warn("%s is %s, but the install has begun and cannot be finished without it", p.Name, holds[p])
	}
	held = held.Without(begun)
	optional := erased.With(held).Where(func(p packages.Package) bool { return !settled.Has(p) && !t.mustChange(p.Name) })
	if len(optional) == 0 {
		return whole
	}
	part := move.Redone(t.Installed, t.withPredecessors(settled.With(optional), move).Has)
	if broken, err := brokenByLeavingOut(ctx, whole, part, set.Files.Paths()); broken != "" || err != nil {
		t.warn("%s is held or has been erased, but the install has begun and cannot be finished without it: %s", someOf(optional), reasonOf(broken, err))
		return whole
	}
	t.noteHeld(optional.Where(held.Has), holds)
	for _, hold := range t.held {
		t.warn("%s; the hold is kept, and the install is finished without it", hold)
	}
	for _, p := range optional.Without(held) {
		t.warn("%s has been erased since, and the install is finished without it", p.Name)
	}
	return part
}

// erasedAfterTheAttempt is erasedSince for an interrupted install. rpm erases an obsoleted package even if its heir fails,
// so that is the admin's doing only if the package is known to have survived.
func (t *transaction) erasedAfterTheAttempt(set *store.Set, p packages.Package) bool {
	hadItself := slices.ContainsFunc(set.Move.Before, p.SameSlot)
	return t.erasedSince(set.Move, p) && (hadItself || len(set.Survived.Named(set.Move.Counterparts(p.Name)...)) > 0)
}

// noteSurvivors is for an attempt that has failed.
func (in *installer) noteSurvivors(before, after packages.List) {
	erasedByTheAdmin := in.set.Survived.Without(before)
	in.set.Survived = erasedByTheAdmin.With(in.set.Move.Removed().Where(after.Has))
	_ = in.saveSet() // the cause of the failure matters more
}

// withPredecessors adds to some packages that do not come those that the release would have swapped for them.
func (t *transaction) withPredecessors(leftOut packages.List, move packages.Move) packages.List {
	return leftOut.With(move.Erased().Where(func(p packages.Package) bool { return len(leftOut.Named(t.needs.Successor(p.Name))) > 0 }))
}

// cannotStay reports whether the release needs a package to change, or the package that it is swapped for is gone already.
func (t *transaction) cannotStay(p packages.Package, move packages.Move) bool {
	predecessorGone := slices.ContainsFunc(move.Erased(), func(old packages.Package) bool {
		return t.needs.Successor(old.Name) == p.Name && !t.Installed.Has(old)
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
func (t *transaction) holdsOnInterrupted(ctx context.Context, set *store.Set, move *packages.Move) (packages.Holds, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, holdsPatience, errors.New(t.Program()+" did not answer"))
	defer cancel()
	defer t.close()
	if err := t.open(ctx, set.Files.Source()); err != nil {
		return nil, err
	}
	move.Describe(t.session.Traits())
	return t.session.Holds(ctx, move.Touched().Names())
}

// begunOn reports whether rpm has got to a package, so that leaving it alone could leave it half installed.
func (h *Host) begunOn(ctx context.Context, t *transaction, set *store.Set, p packages.Package) bool {
	if set.Move.Arrived(p, t.Installed) {
		return true
	}
	damage, err := h.damage(ctx, t.Installed.Where(p.SameSlot), set)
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

// finishBootLoader is for the rollback of an interrupted install. The boot loader does not go back, so what rpm has begun of it goes forward.
func (in *installer) finishBootLoader(ctx context.Context) error {
	staged, err := in.store.Set(in.run.To)
	if staged == nil || staged.Undo == nil || !staged.Undo.StagedAt.Equal(in.set.StagedAt) {
		return err
	}
	staying := staged.Move.Touched().Where(func(p packages.Package) bool {
		return (leftByRollbacks(p) || slices.Contains(in.set.Stays, p.Name)) && !packages.MatchesAny(in.set.Skip, p.Name)
	})
	if !slices.ContainsFunc(staying, func(p packages.Package) bool { return in.begunOn(ctx, in.t, staged, p) }) {
		return nil
	}
	if err := checkIrreplaceableFiles(staged); err != nil {
		return err
	}
	forward := staged.Move.Redone(in.t.Installed, func(p packages.Package) bool { return !staying.Has(p) })
	return packages.Force(ctx, forward, staged.Files.Paths())
}
