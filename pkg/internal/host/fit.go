package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/problem"
)

// fit puts a staged set to the host as it is now. If that is not the host that the set was made for, dnf is asked
// what it would upgrade if the set's files were all that is on offer. It needs no network.
func (t *transaction) fit(ctx context.Context, set *store.Set) (packages.Move, error) {
	request, stands, err := t.reopen(ctx, set)
	if stands || err != nil {
		return set.Chosen, err
	}
	move, err := t.solveFromFiles(ctx, set, request)
	return move, t.explain(ctx, err)
}

// reopen starts a session with the files that are still of use, and says what to ask of it unless the set stands as it is.
func (t *transaction) reopen(ctx context.Context, set *store.Set) (request packages.Request, stands bool, _ error) {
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
	if len(held) == 0 && t.Installed.Equal(chosen.Before) && !slices.ContainsFunc(retiredKernels(chosen), t.runs) {
		return request, true, nil
	}
	byName := wanted.Where(func(p packages.Package) bool {
		return t.mustChange(p.Name) || !held.Has(p) && t.isNoUpdate(chosen, p)
	})
	request = packages.Request{Install: byName.Specs(), Upgrade: agent.Patching{All: true}, MayErase: true}
	willHave, retired := t.Installed.With(byName), t.retired()
	for _, p := range chosen.Erased() {
		succeeded := willHave.Version(t.needs.Successor(p.Name)) != ""
		if succeeded && slices.Contains(retired, p.Name) && chosen.Obsoleted[p.Name] == "" {
			request.Remove = append(request.Remove, p.Name)
		}
	}
	return request, false, nil
}

func (t *transaction) noteHeld(held packages.List, holds packages.Holds) {
	for _, p := range held {
		t.held = union(t.held, []string{p.Name + " is " + holds[p]})
	}
}

// erasedSince is false for a new package that is wanted for its own sake, whatever has become of the one that it obsoletes.
func (t *transaction) erasedSince(move packages.Move, p packages.Package) bool {
	wantedAnyway := !move.Back && !slices.ContainsFunc(move.Before, p.SameSlot) && t.asksFor(p.Name)
	return move.ErasedSince(p, t.Installed) && !wantedAnyway
}

// isNoUpdate reports whether dnf takes a build only if it is named: an older one, or one that follows no installed package.
func (t *transaction) isNoUpdate(chosen packages.Move, p packages.Package) bool {
	if had := chosen.Before.Where(p.SameSlot).Version(p.Name); had != "" {
		return packages.Newer(had, p.Version)
	}
	if slices.ContainsFunc(t.Installed, p.SameSlot) {
		return false
	}
	follows := chosen.Origins[p].Dependency || chosen.IsHeir(p)
	return !follows || t.asksFor(p.Name)
}

func (t *transaction) solveFromFiles(ctx context.Context, set *store.Set, request packages.Request) (packages.Move, error) {
	solution, err := t.solve(ctx, request)
	if err != nil {
		return packages.Move{}, err
	}
	solution.Origins = set.Chosen.Origins // a file does not say where it is from
	return solution.Move, nil
}

// fitUnattended is fit for the boot of an armed host, where a refusal takes the node down and nobody can agree to anything.
// It leaves out whatever would be refused, or would erase a package that the set did not list.
func (t *transaction) fitUnattended(ctx context.Context, set *store.Set) (packages.Move, error) {
	request, stands, err := t.reopen(ctx, set)
	if stands || err != nil {
		return set.Chosen, err
	}
	for {
		move, err := t.solveFromFiles(ctx, set, request)
		if _, unsolvable := errors.AsType[*packages.Unsolvable](err); unsolvable && !request.SkipBroken {
			request = t.withoutBroken(request, set.Chosen)
			continue
		} else if err != nil {
			return move, t.explain(ctx, err)
		}
		unlisted, err := t.unlistedErasures(ctx, move, set.Chosen)
		if err != nil {
			return move, err
		}
		unwanted := t.unfitKernel(ctx, move).With(t.heirsOf(unlisted, move)).Where(func(p packages.Package) bool {
			return !slices.Contains(request.Avoid, p.Spec())
		})
		switch {
		case len(unwanted) > 0:
			request = t.withoutBroken(request, set.Chosen)
			request.Avoid = slices.Concat(request.Avoid, unwanted.Specs())
			request.Install = slices.DeleteFunc(request.Install, func(spec string) bool { return slices.Contains(unwanted.Specs(), spec) })
		case len(unlisted) == 0:
			return move, nil
		case slices.ContainsFunc(unlisted, move.IsSideBySide) && !request.RetireNone:
			request.RetireNone = true
		case !request.SkipBroken:
			request = t.withoutBroken(request, set.Chosen)
		default:
			return move, problem.New("on the host as it is now, the set would also erase %s", someOf(unlisted)).Then("upgrade the node with rhel-upgrade --node")
		}
	}
}

// withoutBroken has dnf leave out an update rather than erase what is in its way, unless the admin has allowed that.
func (t *transaction) withoutBroken(request packages.Request, chosen packages.Move) packages.Request {
	request.SkipBroken, request.MayErase = true, false
	for _, name := range t.Installed.Named(chosen.Erased().Names()...).Names() {
		allowed := packages.MatchesAny(t.Options.AllowErase, name) && chosen.Obsoleted[name] == "" && !slices.Contains(chosen.SideBySide, name)
		if allowed && !slices.Contains(request.Remove, name) {
			request.Remove = append(request.Remove, name)
		}
	}
	return request
}

// unlistedErasures takes any version of a listed package for listed, unless its versions stand side by side. A held one never is.
func (t *transaction) unlistedErasures(ctx context.Context, move, chosen packages.Move) (packages.List, error) {
	holds, err := t.session.Holds(ctx, move.Erased().Names())
	listed := chosen.Erased()
	return move.Erased().Where(func(p packages.Package) bool {
		isListed := listed.Has(p) || !move.IsSideBySide(p) && len(listed.Named(p.Name)) > 0
		return !isListed || holds[p] != "" || t.needs.Retires(p.Name) && !t.swapped(p, move)
	}), err
}

// heirsOf lists the new packages that obsolete some others, as far as the release can do without them.
func (t *transaction) heirsOf(erased packages.List, move packages.Move) (heirs packages.List) {
	for _, p := range erased {
		if heir := move.Obsoleted[p.Name]; heir != "" && !t.mustChange(heir) {
			heirs = heirs.With(move.Added().Named(heir))
		}
	}
	return heirs
}

// unfitKernel lists the packages of a new kernel that lacks a driver, or room.
func (t *transaction) unfitKernel(ctx context.Context, move packages.Move) packages.List {
	_, next, changes := t.kernelsOf(move)
	if !changes {
		return nil
	}
	objection := cmp.Or(t.checkDrivers(ctx, move), checkBootRoom(ctx, t.boot, move))
	if objection == nil {
		return nil
	}
	t.warn("the new kernel is left out: %s", problem.From(objection).Cause)
	return move.Added().Where(func(p packages.Package) bool { return move.IsSideBySide(p) && p.Version == next.Version })
}

// noteLeftOut says how a fitted move differs from what was chosen.
func (t *transaction) noteLeftOut(chosen, move packages.Move) {
	for _, hold := range t.held {
		t.warn("%s; the hold is kept, and it is left out of the staged set", hold)
	}
	var unfit packages.List
	for _, p := range chosen.Added().Without(move.After) {
		held := slices.ContainsFunc(t.held, func(note string) bool { return strings.HasPrefix(note, p.Name+" is ") })
		switch {
		case t.erasedSince(chosen, p):
			t.warn("%s is left out of the staged set, as the package that it was to replace has been erased since", p.Name)
		case !held && chosen.UpdatedSince(p, t.Installed) == "":
			unfit = append(unfit, p)
		}
	}
	const askedAgain = "the host's holds or packages have changed since this set was staged, so %s has worked it out again: it "
	switch {
	case len(unfit) > 0:
		t.warn(askedAgain+"leaves out %s", t.Program(), strings.Join(unfit.Names(), ", "))
	case !move.Same(chosen) && len(t.held) == 0:
		t.warn(askedAgain+"takes %d of the set's %d packages", t.Program(), len(move.Added()), len(chosen.Added()))
	}
}
