package resolve

import (
	"context"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// Fit puts a staged set to the host as it is now. If that is not the host that the set was made for, dnf is asked
// what it would upgrade if the set's files were all that is on offer. It needs no network.
func (t *Transaction) Fit(ctx context.Context, set *store.Set) (packages.Move, error) {
	request, stands, err := t.reopen(ctx, set)
	if stands || err != nil {
		return set.Chosen, err
	}
	move, err := t.solveFromFiles(ctx, set, request)
	return move, t.explain(ctx, err)
}

// reopen starts a session with the files that are still of use, and says what to ask of it unless the set stands as it is.
func (t *Transaction) reopen(ctx context.Context, set *store.Set) (request packages.Request, stands bool, _ error) {
	chosen := set.Chosen
	wanted := chosen.Added().Where(func(p packages.Package) bool {
		return !t.Installed.Has(p) && !t.erasedSince(chosen, p) && chosen.UpdatedSince(p, t.Installed) == ""
	})
	files, _ := set.Files.Pick(wanted)
	if err := t.open(ctx, files.Source()); err != nil {
		return request, false, err
	}
	holds, err := t.session.Holds(ctx, chosen.Touched().Names())
	if err != nil {
		return request, false, err
	}
	held := holds.Against(chosen).Where(func(p packages.Package) bool { return wanted.Has(p) || chosen.Before.Has(p) })
	t.noteHeld(held, holds)
	if len(held) == 0 && t.Installed.Equal(chosen.Before) && !slices.ContainsFunc(chosen.RetiredKernels(), t.runs) {
		return request, true, nil
	}
	byName := wanted.Where(func(p packages.Package) bool {
		return t.mustChange(p.Name) || !held.Has(p) && t.isNoUpdate(chosen, p)
	})
	request = packages.Request{Install: byName.Specs(), Upgrade: agent.Patching{All: true}, MayErase: true}
	willHave, retired := t.Installed.With(byName), t.retired()
	for _, p := range chosen.Erased() {
		succeeded := willHave.Version(t.Needs.Successor(p.Name)) != ""
		if succeeded && slices.Contains(retired, p.Name) && chosen.Obsoleted[p.Name] == "" {
			request.Remove = append(request.Remove, p.Name)
		}
	}
	return request, false, nil
}

func (t *Transaction) noteHeld(held packages.List, holds packages.Holds) {
	for _, p := range held {
		t.Held = lists.Union(t.Held, p.Name+" is "+holds[p])
	}
}

// erasedSince is false for a new package that is wanted for its own sake, whatever has become of the one that it obsoletes.
func (t *Transaction) erasedSince(move packages.Move, p packages.Package) bool {
	wantedAnyway := !move.Rollback && !slices.ContainsFunc(move.Before, p.SameSlot) && t.asksFor(p.Name)
	return move.ErasedSince(p, t.Installed) && !wantedAnyway
}

// isNoUpdate reports whether dnf takes a build only if it is named: an older one, or one that follows no installed package.
func (t *Transaction) isNoUpdate(chosen packages.Move, p packages.Package) bool {
	if had := chosen.Before.Where(p.SameSlot).Version(p.Name); had != "" {
		return packages.Newer(had, p.Version)
	}
	if slices.ContainsFunc(t.Installed, p.SameSlot) {
		return false
	}
	follows := chosen.Origins[p].Dependency || chosen.IsHeir(p)
	return !follows || t.asksFor(p.Name)
}

func (t *Transaction) solveFromFiles(ctx context.Context, set *store.Set, request packages.Request) (packages.Move, error) {
	solution, err := t.solve(ctx, request)
	if err != nil {
		return packages.Move{}, err
	}
	solution.Origins = set.Chosen.Origins // a file does not say where it is from
	return solution.Move, nil
}

// NoteLeftOut says how a fitted move differs from what was chosen.
func (t *Transaction) NoteLeftOut(chosen, move packages.Move) {
	for _, hold := range t.Held {
		t.Warn("%s; the hold is kept, and it is left out of the staged set", hold)
	}
	var unfit packages.List
	for _, p := range chosen.Added().Without(move.After) {
		held := slices.ContainsFunc(t.Held, func(note string) bool { return strings.HasPrefix(note, p.Name+" is ") })
		switch {
		case t.erasedSince(chosen, p):
			t.Warn("%s is left out of the staged set, as the package that it was to replace has been erased since", p.Name)
		case !held && chosen.UpdatedSince(p, t.Installed) == "":
			unfit = append(unfit, p)
		}
	}
	const askedAgain = "the host's holds or packages have changed since this set was staged, so %s has worked it out again: it "
	switch {
	case len(unfit) > 0:
		t.Warn(askedAgain+"leaves out %s", t.Program(), strings.Join(unfit.Names(), ", "))
	case !move.Same(chosen) && len(t.Held) == 0:
		t.Warn(askedAgain+"takes %d of the set's %d packages", t.Program(), len(move.Added()), len(chosen.Added()))
	}
}
