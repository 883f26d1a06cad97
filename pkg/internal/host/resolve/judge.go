package resolve

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// Judge has all that speaks against a move that dnf has just worked out.
func (t *Transaction) Judge(ctx context.Context, move packages.Move) []error {
	if err := t.checkHeldErasures(ctx, move); err != nil {
		return []error{err}
	}
	return []error{t.CheckPins(move.After), t.checkErasures(move), t.CheckDrivers(ctx, move)}
}

// CheckPins makes sure that the kubelet and CRI-O end up at the release's minor, whatever was asked for or pulled in.
func (t *Transaction) CheckPins(after packages.List) error {
	kubelet := release.Kubelet
	if after.Version(kubelet) == "" {
		kubelet = release.Hyperkube
	}
	for _, name := range []string{kubelet, release.Runtime} {
		if version := after.Version(name); !t.withinPins(name, version) {
			return problem.New("%s would be at version %q, and OpenShift %s needs %s*", name, packages.WithoutEpoch(version), t.Needs.Minor, t.Needs.VersionPrefix(name)).
				Then("check --package, --exclude and the release file, and that the release's repositories are enabled")
		}
	}
	return nil
}

// checkHeldErasures is needed because dnf lets a new package obsolete a held one.
func (t *Transaction) checkHeldErasures(ctx context.Context, move packages.Move) error {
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
func (t *Transaction) checkErasures(move packages.Move) error {
	var unexpected, keep []string
	for _, p := range move.Erased() {
		heir := move.Obsoleted[p.Name]
		obsoleted := heir != "" && (!t.Needs.Lists(p.Name) || t.Needs.Lists(heir))
		retired := move.IsSideBySide(p) && len(move.Added().Named(p.Name)) > 0 || t.goesWithItsKernel(p, move)
		if obsoleted || retired || t.swapped(p, move) || packages.MatchesAny(t.Options.AllowErase, p.Name) {
			continue
		}
		unexpected = append(unexpected, p.Name)
		if heir != "" {
			keep = append(keep, fmt.Sprintf("to keep %s, add --exclude %s, which would replace it; ", p.Name, heir))
		}
	}
	unexpected = slices.Compact(unexpected)
	if len(unexpected) == 0 {
		return nil
	}
	return problem.New("the transaction would erase %s", strings.Join(unexpected, ", ")).
		Then("%sif the host can do without, add --allow-erase %s", strings.Join(keep, ""), strings.Join(unexpected, " --allow-erase "))
}

// WarnOfChoices adds what the admin would otherwise not learn of a transaction.
func (t *Transaction) WarnOfChoices(ctx context.Context, move packages.Move) error {
	added := move.Added()
	for _, p := range added {
		if t.Needs.Minor.BuiltForLater(p.Version) {
			t.Warn("%s %s is built for a later OpenShift than %s; to do without, leave out that release's repository with --disable-repo", p.Name, p.Version, t.Needs.Minor)
		}
		if t.Options.DisableExcludes && packages.MatchesAny(t.Options.Exclude, p.Name) {
			t.Warn("%s changes although --exclude names it: another package needs that, and --disable-excludes lifts every exclusion", p.Name)
		}
	}
	for _, id := range packages.UnknownRepos(t.session.Repos(), t.Options.DisableRepos) {
		t.Warn("--disable-repo names %s, and the host has no such repository", id)
	}
	if t.Options.Patching.Security { // the errata name the holds that matter
		return nil
	}
	return t.WarnOfHolds(ctx, slices.DeleteFunc(slices.Concat(t.Needs.Node, t.Needs.Support), func(name string) bool {
		updated := len(added.Named(name)) > 0 // from a repository that has no such hold
		return updated || packages.MatchesAny(t.Options.Exclude, name) || t.Options.NoOSUpdates && !slices.Contains(t.Needs.Node, name)
	}))
}

// WarnOfHolds describes those on some packages that the host has, which dnf would pass over in silence.
func (t *Transaction) WarnOfHolds(ctx context.Context, names []string) error {
	names = t.Installed.Named(names...).Names()
	if len(names) == 0 || t.session == nil {
		return nil
	}
	holds, err := t.session.Holds(ctx, names)
	for _, name := range names {
		if hold := holds.On(name); hold != "" && !slices.Contains(t.Held, name+" is "+hold) {
			t.Warn("%s is %s; the hold is kept, so it may miss updates", name, hold)
		}
	}
	return err
}

// CheckUnverified is for a set that was staged with --no-gpg-check, and a run without.
func (t *Transaction) CheckUnverified(set *store.Set, run *hoststate.Run) error {
	if set == nil || !set.Options.NoGPGCheck || t.Options.NoGPGCheck {
		return nil
	} else if run.HalfInstalled() {
		return problem.New("the unfinished install is of a set staged with --no-gpg-check, and a half-installed host cannot check it").Then("run this again with --no-gpg-check")
	}
	t.Warn("this set was staged with --no-gpg-check; without that option its signatures are checked before the cordon")
	return nil
}
