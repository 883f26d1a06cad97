package host

import (
	"fmt"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// checkPins makes sure that the kubelet and CRI-O end up at the release's minor, whatever was asked for or pulled in.
func (t *transaction) checkPins(changes []agent.Change) error {
	kubelet := release.Kubelet
	if t.Installed.VersionAfter(kubelet, changes) == "" {
		kubelet = release.Hyperkube
	}
	for _, name := range []string{kubelet, release.Runtime} {
		version, prefix := packages.WithoutEpoch(t.Installed.VersionAfter(name, changes)), t.needs.VersionPrefix(name)
		if !strings.HasPrefix(version, prefix) {
			return problem.New("%s would be at version %q, and OpenShift %s needs %s*", name, version, t.needs.Minor, prefix).
				Then("check --package, --exclude and the release file, and that the release's repositories are enabled")
		}
	}
	return nil
}

// checkErasures lets through only the swaps that a release makes, old kernels, and unlisted packages that others obsolete.
func (t *transaction) checkErasures(changes []agent.Change) error {
	var unexpected, keep []string
	for _, c := range changes {
		obsoleted := c.ReplacedBy != "" && (!t.needs.Lists(c.Name) || t.needs.Lists(c.ReplacedBy))
		if c.Action != agent.Erase || obsoleted || release.IsKernel(c.Name) || patchesOldKernel(c, changes) || t.needs.Retires(c.Name) || packages.MatchesAny(t.Options.AllowErase, c.Name) {
			continue
		}
		if unexpected = append(unexpected, c.Name); c.ReplacedBy != "" {
			keep = append(keep, fmt.Sprintf("to keep %s, add --exclude %s, which would replace it; ", c.Name, c.ReplacedBy))
		}
	}
	if len(unexpected) == 0 {
		return nil
	}
	return problem.New("the transaction would erase %s", strings.Join(unexpected, ", ")).
		Then("%sif the host can do without, add --allow-erase %s", strings.Join(keep, ""), strings.Join(unexpected, " --allow-erase "))
}

// patchesOldKernel knows kpatch-patch-4_18_0-553_5_1 for the live patches of kernel 4.18.0-553.5.1.el8_10.
func patchesOldKernel(c agent.Change, changes []agent.Change) bool {
	return slices.ContainsFunc(changes, func(kernel agent.Change) bool {
		version, _, _ := strings.Cut(packages.WithoutEpoch(kernel.From), ".el")
		return kernel.Action == agent.Erase && release.IsKernel(kernel.Name) && c.Name == "kpatch-patch-"+strings.ReplaceAll(version, ".", "_")
	})
}

// warnings has what the admin would otherwise not learn of a transaction.
func (t *transaction) warnings(changes []agent.Change) []string {
	asked := slices.DeleteFunc(slices.Concat(t.needs.Node, t.needs.Support), func(name string) bool {
		if t.Options.Patching.Security { // planErrata names the holds that matter
			return true
		}
		updated := slices.ContainsFunc(changes, func(c agent.Change) bool { return c.Name == name }) // from a repository that has no such hold
		return updated || packages.MatchesAny(t.Options.Exclude, name) || t.Options.NoOSUpdates && !slices.Contains(t.needs.Node, name)
	})
	warnings := t.Holds(asked)
	for _, c := range changes {
		if t.needs.Minor.BuiltForLater(c.To) {
			warnings = append(warnings, fmt.Sprintf("%s %s is built for a later OpenShift than %s; to do without, leave out that release's repository with --disable-repo", c.Name, c.To, t.needs.Minor))
		}
		if t.Options.DisableExcludes && packages.MatchesAny(t.Options.Exclude, c.Name) {
			warnings = append(warnings, c.Name+" changes although --exclude names it: another package needs that, and --disable-excludes lifts every exclusion")
		}
	}
	for _, id := range t.UnknownRepos(t.Options.DisableRepos) {
		warnings = append(warnings, "--disable-repo names "+id+", and the host has no such repository")
	}
	return warnings
}
