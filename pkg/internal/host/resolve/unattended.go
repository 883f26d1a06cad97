package resolve

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// FitUnattended is fit for the boot of an armed host, where a refusal takes the node down and nobody can agree to anything.
// It leaves out whatever would be refused, or would erase a package that the set did not list.
func (t *Transaction) FitUnattended(ctx context.Context, set *store.Set) (packages.Move, error) {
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
			return move, problem.New("on the host as it is now, the set would also erase %s", unlisted.Brief()).Then("upgrade the node with rhel-upgrade --node")
		}
	}
}

// withoutBroken has dnf leave out an update rather than erase what is in its way, unless the admin has allowed that.
func (t *Transaction) withoutBroken(request packages.Request, chosen packages.Move) packages.Request {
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
func (t *Transaction) unlistedErasures(ctx context.Context, move, chosen packages.Move) (packages.List, error) {
	holds, err := t.session.Holds(ctx, move.Erased().Names())
	listed := chosen.Erased()
	return move.Erased().Where(func(p packages.Package) bool {
		isListed := listed.Has(p) || !move.IsSideBySide(p) && len(listed.Named(p.Name)) > 0
		return !isListed || holds[p] != "" || t.Needs.Retires(p.Name) && !t.swapped(p, move)
	}), err
}

// heirsOf lists the new packages that obsolete some others, as far as the release can do without them.
func (t *Transaction) heirsOf(erased packages.List, move packages.Move) (heirs packages.List) {
	for _, p := range erased {
		if heir := move.Obsoleted[p.Name]; heir != "" && !t.mustChange(heir) {
			heirs = heirs.With(move.Added().Named(heir))
		}
	}
	return heirs
}

// unfitKernel lists the packages of a new kernel that lacks a driver, or room.
func (t *Transaction) unfitKernel(ctx context.Context, move packages.Move) packages.List {
	_, next, changes := t.kernelsOf(move)
	if !changes {
		return nil
	}
	objection := cmp.Or(t.CheckDrivers(ctx, move), t.host.CheckBootRoom(ctx, move))
	if objection == nil {
		return nil
	}
	t.Warn("the new kernel is left out: %s", problem.From(objection).Cause)
	return move.Added().Where(func(p packages.Package) bool { return move.IsSideBySide(p) && p.Version == next.Version })
}
