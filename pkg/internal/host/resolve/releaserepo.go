package resolve

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/packages"
)

// disabledReleaseRepo is Red Hat's repository for the release, if the host has that and keeps it disabled.
func (t *Transaction) disabledReleaseRepo() (packages.Repo, bool) {
	for _, repo := range t.repos {
		if release.OfRepository(repo.ID) == t.Needs.Minor && !repo.Enabled && strings.Contains(repo.ID, fmt.Sprintf("rhel-%d-", t.rhel)) {
			return repo, true
		}
	}
	return packages.Repo{}, false
}

// addReleaseRepo opens the session anew with that, if no other has the release's kubelet.
func (t *Transaction) addReleaseRepo(ctx context.Context, source packages.Source) error {
	repo, has := t.disabledReleaseRepo()
	if !has || packages.MatchesAny(slices.Concat(t.Options.DisableRepos, t.Options.EnableRepos), repo.ID) {
		return nil
	}
	if offering, err := t.reposOffering(ctx, kubelets); err != nil || len(offering) > 0 {
		return err
	}
	t.ReleaseRepo = repo.ID
	err := t.replaceSession(ctx, source)
	if err == nil || ctx.Err() != nil {
		return err
	}
	t.ReleaseRepo = ""
	t.Warn("repository %s is disabled on the host, and cannot be used for this run either: %s", repo.ID, problem.From(err).Cause)
	return t.replaceSession(ctx, source)
}

var kubelets = []string{release.Kubelet, release.Hyperkube}

// reposOffering lists the repositories with a build of some names that suits the release, held or not.
func (t *Transaction) reposOffering(ctx context.Context, names []string) (repos []string, _ error) {
	offers, err := t.session.Offers(ctx, names)
	for _, offer := range offers {
		if t.withinPins(offer.Package.Name, offer.Package.Version) {
			repos = lists.Union(repos, offer.Repo)
		}
	}
	return repos, err
}

// WarnOfReleaseRepo says that a run uses that repository, and how the host can have it for good.
func (t *Transaction) WarnOfReleaseRepo(move packages.Move) {
	repo, has := t.disabledReleaseRepo()
	fromThere := func(p packages.Package) bool { return move.Origins[p].Repo == repo.ID }
	used := t.ReleaseRepo != "" || t.CrossesMinor() && slices.ContainsFunc(move.Added(), fromThere)
	if !has || !used {
		return
	}
	t.Warn("repository %s is disabled on the host, and is used for this run; once the node is at %s, switch it for good with: %s", repo.ID, t.Needs.Minor, t.switchCommand(repo))
}

func (t *Transaction) switchCommand(to packages.Repo) string {
	var earlier []string
	for _, repo := range t.repos {
		if minor := release.OfRepository(repo.ID); repo.Enabled && minor != 0 && minor < t.Needs.Minor {
			earlier = append(earlier, repo.ID)
		}
	}
	if filepath.Base(to.File) == "redhat.repo" { // subscription-manager writes that file anew
		return strings.Join(append([]string{"subscription-manager repos --enable=" + to.ID}, earlier...), " --disable=")
	}
	enable, disable := "dnf config-manager --set-enabled ", "dnf config-manager --set-disabled "
	if t.Yum {
		enable, disable = "yum-config-manager --enable ", "yum-config-manager --disable "
	}
	return enable + to.ID + layout.LabelIf(earlier != nil, " && "+disable+strings.Join(earlier, " "))
}
