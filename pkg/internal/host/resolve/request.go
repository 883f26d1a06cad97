package resolve

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Anything else could be taken for an option, a file or a URL.
var packageSpec = regexp.MustCompile(`^\w[\w.+*:~^-]*$`)

// choose has dnf work out, from the repositories, the transaction that the options ask for.
func (t *Transaction) choose(ctx context.Context) (*packages.Transaction, error) {
	request := t.request(ctx)
	for _, spec := range request.Install {
		if !packageSpec.MatchString(spec) {
			return nil, problem.New("%q is not the name of a package", spec).Then("correct --package or the release file")
		}
	}
	if err := t.open(ctx, packages.Source{Refresh: true}); err != nil {
		return nil, err
	}
	solution, err := t.solve(ctx, request)
	if err != nil {
		return nil, t.explain(ctx, err)
	}
	if request, solution, err = t.withMissedErrata(ctx, request, solution); err != nil {
		return nil, err
	}
	return t.withKernelParts(ctx, request, solution)
}

func (t *Transaction) request(ctx context.Context) packages.Request {
	request := packages.Request{
		Install:  slices.Clone(t.Options.Add),
		Upgrade:  t.Options.Patching,
		PassOver: t.Needs.Minor.LaterVersions(),
		MayErase: true,
	}
	for _, name := range t.listed(ctx) {
		spec := t.Needs.Spec(name)
		if !t.versionChosen(name) && !packages.MatchesAny(t.Options.Exclude, name) && !slices.Contains(request.Install, spec) {
			request.Install = append(request.Install, spec)
		}
	}
	for _, name := range t.Installed.Names() {
		if t.Needs.Retires(name) || t.versionChosen(name) {
			request.PassOver = append(request.PassOver, name)
		}
	}
	request.Remove = t.retired()
	return request
}

// retired names the installed packages that the release swaps for others.
func (t *Transaction) retired() []string {
	return slices.DeleteFunc(t.Installed.Names(), func(name string) bool {
		successor := t.Needs.Successor(name)
		doesWithout := packages.MatchesAny(t.Options.Exclude, successor) && t.Installed.Version(successor) == ""
		return successor == "" || doesWithout || packages.MatchesAny(t.Options.Exclude, name)
	})
}

// swapped reports whether a move erases a package for the one that the release has in its place.
func (t *Transaction) swapped(p packages.Package, move packages.Move) bool {
	return t.Needs.Retires(p.Name) && move.After.Version(t.Needs.Successor(p.Name)) != ""
}

// versionChosen reports whether --package names a version of a package.
func (t *Transaction) versionChosen(name string) bool {
	return slices.ContainsFunc(t.Options.Add, func(spec string) bool {
		matched, _ := path.Match(name+"-[0-9]*", spec)
		return matched
	})
}

// asksFor reports whether the release or the admin wants a package for its own sake.
func (t *Transaction) asksFor(name string) bool {
	return t.Needs.Lists(name) || packages.MatchesAny(t.Options.Add, name) || t.versionChosen(name)
}

// listed has those of the release's packages that are to be brought up to date.
func (t *Transaction) listed(ctx context.Context) []string {
	node, support, onlyErrata := t.Needs.Node, t.Needs.Support, t.Options.Patching.Security
	if t.Options.NoOSUpdates || onlyErrata {
		support = packages.Unprovided(ctx, support)
	}
	if onlyErrata && !t.CrossesMinor() && !t.toPatch {
		absent := packages.Unprovided(ctx, node)
		node = slices.DeleteFunc(slices.Clone(node), func(name string) bool {
			return !slices.Contains(absent, name) && t.withinPins(name, t.Installed.Version(name))
		})
	}
	return slices.Concat(node, support)
}

// solve does without a later release's builds, and without what --exclude names. Where that leaves no transaction,
// a dependency may bring the former after all, and under --disable-excludes the latter.
func (t *Transaction) solve(ctx context.Context, request packages.Request) (*packages.Transaction, error) {
	later := t.Needs.Minor.LaterBuilds()
	request.PassOver = slices.Concat(request.PassOver, later, t.Options.Exclude)
	lenient, strict := request, request
	strict.Hide = t.Options.Exclude
	strictest := strict
	strictest.Avoid = slices.Concat(request.Avoid, later)

	attempts := []packages.Request{strictest, strict}
	if t.Options.DisableExcludes && len(t.Options.Exclude) > 0 {
		attempts = append(attempts, lenient)
	}
	var err error
	for _, attempt := range attempts {
		var solution *packages.Transaction
		solution, err = t.solveWithoutHeld(ctx, attempt)
		if _, unsolvable := errors.AsType[*packages.Unsolvable](err); !unsolvable {
			return solution, err
		}
	}
	return nil, err
}

// solveWithoutHeld stops asking for the packages that the site holds at a version that will do. It keeps the running kernel.
func (t *Transaction) solveWithoutHeld(ctx context.Context, request packages.Request) (*packages.Transaction, error) {
	for {
		solution, err := t.session.Solve(ctx, request)
		unsolvable, failed := errors.AsType[*packages.Unsolvable](err)
		if err == nil && !request.RetireNone && slices.ContainsFunc(solution.RetiredKernels(), t.runs) {
			request.RetireNone = true // dnf knows the running kernel only by its file in /boot
			continue
		} else if !failed {
			return solution, err
		}
		rest := slices.DeleteFunc(slices.Clone(request.Install), func(spec string) bool {
			held := slices.ContainsFunc(unsolvable.Unmatched, func(u packages.Unmatched) bool { return u.Spec == spec && u.Hold != "" })
			return held && t.willDo(spec)
		})
		if len(rest) == len(request.Install) {
			return nil, err
		}
		request.Install = rest
	}
}

// willDo reports whether the installed version is good enough for an entry of the release's lists.
func (t *Transaction) willDo(spec string) bool {
	name := packages.NameIn(spec)
	installed := t.Installed.Version(name)
	withinSpec, _ := path.Match(spec, name+"-"+packages.WithoutEpoch(installed))
	return installed != "" && (spec == name || withinSpec) && !slices.Contains(t.Options.Add, spec)
}
