package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// judge has all that speaks against a move that dnf has just worked out.
func (t *transaction) judge(ctx context.Context, move packages.Move) []error {
	if err := t.checkHeldErasures(ctx, move); err != nil {
		return []error{err}
	}
	return []error{t.checkPins(move.After), t.checkErasures(move), t.checkDrivers(ctx, move)}
}

// checkPins makes sure that the kubelet and CRI-O end up at the release's minor, whatever was asked for or pulled in.
func (t *transaction) checkPins(after packages.List) error {
	kubelet := release.Kubelet
	if after.Version(kubelet) == "" {
		kubelet = release.Hyperkube
	}
	for _, name := range []string{kubelet, release.Runtime} {
		if version := after.Version(name); !t.withinPins(name, version) {
			return problem.New("%s would be at version %q, and OpenShift %s needs %s*", name, packages.WithoutEpoch(version), t.needs.Minor, t.needs.VersionPrefix(name)).
				Then("check --package, --exclude and the release file, and that the release's repositories are enabled")
		}
	}
	return nil
}

// checkHeldErasures is needed because dnf lets a new package obsolete a held one.
func (t *transaction) checkHeldErasures(ctx context.Context, move packages.Move) error {
	erased := move.Erased()
	if len(erased) == 0 {
		return nil
	}
	holds, err := t.session.Holds(ctx, erased.Names())
	for _, p := range erased {
		if holds[p] == "" {
			continue
		}
		next := "lift that hold, or leave out with --exclude the update that conflicts with it"
		if heir := move.Obsoleted[p.Name]; heir != "" {
			next = "lift that hold, or keep it with --exclude " + heir + ", which would replace it"
		}
		return problem.New("the transaction would erase %s, which is %s", p.Name, holds[p]).Then("%s", next)
	}
	return err
}

// checkErasures lets through the swaps that a release makes, retired versions with what needs them, and unlisted packages that others obsolete.
func (t *transaction) checkErasures(move packages.Move) error {
	var unexpected, keep []string
	for _, p := range move.Erased() {
		heir := move.Obsoleted[p.Name]
		obsoleted := heir != "" && (!t.needs.Lists(p.Name) || t.needs.Lists(heir))
		retired := move.IsSideBySide(p) && len(move.Added().Named(p.Name)) > 0 || t.goesWithItsKernel(p, move)
		if obsoleted || retired || t.swapped(p, move) || packages.MatchesAny(t.Options.AllowErase, p.Name) {
			continue
		}
		unexpected = append(unexpected, p.Name)
		if heir != "" {
			keep = append(keep, fmt.Sprintf("to keep %s, add --exclude %s, which would replace it; ", p.Name, heir))
		}
	}
	if unexpected = slices.Compact(unexpected); len(unexpected) == 0 {
		return nil
	}
	return problem.New("the transaction would erase %s", strings.Join(unexpected, ", ")).
		Then("%sif the host can do without, add --allow-erase %s", strings.Join(keep, ""), strings.Join(unexpected, " --allow-erase "))
}

// warnOfChoices adds what the admin would otherwise not learn of a transaction.
func (t *transaction) warnOfChoices(ctx context.Context, move packages.Move) error {
	added := move.Added()
	for _, p := range added {
		if t.needs.Minor.BuiltForLater(p.Version) {
			t.warn("%s %s is built for a later OpenShift than %s; to do without, leave out that release's repository with --disable-repo", p.Name, p.Version, t.needs.Minor)
		}
		if t.Options.DisableExcludes && packages.MatchesAny(t.Options.Exclude, p.Name) {
			t.warn("%s changes although --exclude names it: another package needs that, and --disable-excludes lifts every exclusion", p.Name)
		}
	}
	for _, id := range packages.UnknownRepos(t.session.Repos(), t.Options.DisableRepos) {
		t.warn("--disable-repo names %s, and the host has no such repository", id)
	}
	if t.Options.Patching.Security { // planErrata names the holds that matter
		return nil
	}
	return t.warnOfHolds(ctx, slices.DeleteFunc(slices.Concat(t.needs.Node, t.needs.Support), func(name string) bool {
		updated := len(added.Named(name)) > 0 // from a repository that has no such hold
		return updated || packages.MatchesAny(t.Options.Exclude, name) || t.Options.NoOSUpdates && !slices.Contains(t.needs.Node, name)
	}))
}

// warnOfHolds describes those on some packages that the host has, which dnf would pass over in silence.
func (t *transaction) warnOfHolds(ctx context.Context, names []string) error {
	names = t.Installed.Named(names...).Names()
	if len(names) == 0 {
		return nil
	}
	holds, err := t.session.Holds(ctx, names)
	for _, name := range names {
		if hold := holds.On(name); hold != "" && !slices.Contains(t.held, name+" is "+hold) {
			t.warn("%s is %s; the hold is kept, so it may miss updates", name, hold)
		}
	}
	return err
}
