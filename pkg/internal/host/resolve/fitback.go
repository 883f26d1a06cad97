package resolve

import (
	"context"
	"errors"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

const liftHoldsToGoBack = "lift that hold, or add --disable-excludes, which ignores every hold for this rollback"

// WhatGoesBack is a rollback's transaction on the host as it is now. It warns of all that does not end as it was.
func (t *Transaction) WhatGoesBack(ctx context.Context, undo *store.Set, run *hoststate.Run) (move packages.Move, err error) {
	if err := CheckIrreplaceableFiles(undo); err != nil {
		return move, err
	}
	if run.HalfInstalled() {
		move = t.Finishing(ctx, undo)
	} else if move, err = t.FitRollback(ctx, undo); err != nil {
		return move, err
	}
	if move.Empty() && len(t.Held) > 0 && !run.HalfInstalled() {
		return move, problem.New("nothing can go back: %s", strings.Join(t.Held, "; ")).Then(liftHoldsToGoBack)
	}
	if stays := lists.Union(undo.Stays, undo.Chosen.Touched().Where(LeftByRollbacks).Names()...); len(stays) > 0 {
		outcome := "stays at its new version"
		if run.HalfInstalled() { // the install may not have got to it
			outcome = "does not go back"
		}
		t.Warn("the boot loader %s (%s): once a new shim has booted, Secure Boot may refuse an older shim or GRUB", outcome, strings.Join(stays, ", "))
	}
	for _, p := range move.Removed() {
		if undo.Chosen.UpdatedSince(p, t.Installed) != "" {
			t.Warn("%s has been updated since the upgrade, and goes back all the same", p.Name)
		}
	}
	return move, nil
}

// FitRollback reaches the packages from before the upgrade, less those that the admin has held or erased since.
func (t *Transaction) FitRollback(ctx context.Context, undo *store.Set) (packages.Move, error) {
	back := undo.Chosen
	if back.OnHost(t.Installed, LeftByRollbacks).Empty() {
		return packages.Standstill(t.Installed), nil
	}
	if err := t.open(ctx, undo.Files.Source()); err != nil {
		return back, err
	}
	back.Describe(t.session.Traits())
	holds, err := t.session.Holds(ctx, back.Touched().Names())
	if err != nil {
		return back, err
	}
	erased := back.Added().Where(func(p packages.Package) bool { return t.erasedSince(back, p) })
	for _, name := range erased.Names() {
		t.Warn("%s does not come back, as you have erased it, or the package that took its place", name)
	}
	held := holds.Against(back.OnHost(t.Installed, func(p packages.Package) bool { return LeftByRollbacks(p) || erased.Has(p) }))
	t.noteHeld(held, holds)
	for _, hold := range t.Held {
		t.Warn("%s; the hold is kept, and it does not go back", hold)
	}
	staying := held.With(erased)
	stays := func(p packages.Package) bool { return LeftByRollbacks(p) || staying.Has(p) }
	staying = staying.With(t.withNoRoomToReturn(ctx, back.OnHost(t.Installed, stays)))
	return back.OnHost(t.Installed, stays), nil
}

// withNoRoomToReturn lists a retired kernel and what belongs to it, if /boot cannot take it beside the new one. The rollback boots neither.
func (t *Transaction) withNoRoomToReturn(ctx context.Context, move packages.Move) packages.List {
	if !move.BringsKernel() || t.host.CheckBootRoom(ctx, move) == nil {
		return nil
	}
	return move.Added().Where(func(p packages.Package) bool {
		if !t.goesWithItsKernel(p, move.Reverse()) {
			return false
		}
		t.Warn("%s, which the upgrade retired, does not come back: /boot has no room for that kernel", p)
		return true
	})
}

// TestRollback has dnf check the signatures and the dependencies, and rpm try the transaction.
func (t *Transaction) TestRollback(ctx context.Context, move packages.Move) error {
	if move.Empty() {
		return nil
	}
	request := packages.Exactly(move.Changes())
	request.MayErase, request.MayEraseRunningKernel = true, true
	tested, err := t.session.Test(ctx, request)
	var obstacle string
	if unsolvable, is := errors.AsType[*packages.Unsolvable](err); is {
		obstacle = "the rollback has no transaction: " + problem.From(t.explain(ctx, unsolvable)).Cause
	} else if err != nil {
		return err
	} else if extra, _ := differences(tested.Move, move.Changes()); extra != nil {
		obstacle = "a rollback would also " + extra[0]
	}
	switch {
	case obstacle == "":
		return nil
	case len(t.Held) > 0:
		return problem.New("%s, and so %s", strings.Join(t.Held, "; "), obstacle).Then(liftHoldsToGoBack)
	}
	return problem.New("on the host as it is now, %s", obstacle).Then("undo by hand what has been installed or erased since the upgrade, then run this again")
}
