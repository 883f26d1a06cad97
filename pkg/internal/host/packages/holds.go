package packages

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/problem"
)

func (m *Manager) versionLock(name string) string {
	entry := regexp.MustCompile(`(?m)^(\d+:)?` + regexp.QuoteMeta(name) + `-\d`)
	for _, file := range []string{"/etc/dnf/plugins/versionlock.list", "/etc/yum/pluginconf.d/versionlock.list"} {
		if data, _ := os.ReadFile(filepath.Join(m.Root, file)); entry.Match(data) {
			return file
		}
	}
	return ""
}

func (m *Manager) exclusion(repos []repo, name string) string {
	for _, r := range repos {
		if !m.inUse(r) {
			continue
		}
		for _, pattern := range listed(r.settings["exclude"] + " " + r.settings["excludepkgs"]) {
			if matched, _ := path.Match(versionPart.ReplaceAllString(pattern, ""), name); matched {
				return strings.TrimPrefix(r.file, strings.TrimSuffix(m.Root, "/")) + " [" + r.id + "]"
			}
		}
	}
	return ""
}

// hold says how the site keeps a package from being updated, or is empty.
func (m *Manager) hold(name string) string { return m.holdIn(m.repos(), name) }

func (m *Manager) holdIn(repos []repo, name string) string {
	if m.Options.DisableExcludes {
		return ""
	} else if file := m.versionLock(name); file != "" {
		return "held back by a version lock in " + file
	} else if place := m.exclusion(repos, name); place != "" {
		return "excluded in " + place
	}
	return ""
}

// Holds describes those on some packages that the host has, which dnf would pass over in silence.
func (m *Manager) Holds(names []string) (notes []string) {
	repos := m.repos()
	for _, name := range names {
		if hold := m.holdIn(repos, name); hold != "" && m.Installed.Version(name) != "" {
			notes = append(notes, fmt.Sprintf("%s is %s; the hold is kept, so it may miss updates", name, hold))
		}
	}
	return notes
}

// withoutHeld drops what dnf refuses to look at, if the host has a version that will do.
func (m *Manager) withoutHeld(wanted []string, output string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(spec string) bool {
		name := versionPart.ReplaceAllString(spec, "")
		hidden := slices.ContainsFunc(unmatched.FindAllStringSubmatch(output, -1), func(match []string) bool {
			return match[2] == spec && (match[1] == "exclude" || m.Yum && m.hold(name) != "")
		})
		has := m.Installed.Version(name)
		pinnedAt, _ := path.Match(spec, name+"-"+WithoutEpoch(has))
		return hidden && has != "" && (spec == name || pinnedAt) && !slices.Contains(m.Options.Add, spec)
	})
}

const liftTheHold = "the release cannot do without, so move or lift that hold; --disable-excludes ignores every hold for this transaction"

// What dnf and yum say of a dependency, and of the package that has it.
var (
	requirement = regexp.MustCompile(`package (\S+?)-\d+[.:-]\S+ (?:from \S+ )?requires (\S+?),? |Package: (?:\d+:)?(\S+?)-\d\S* .*\n\s*Requires: (\S+)`)
	filteredOut = regexp.MustCompile(`package (\S+)-[^-\s]+-[^-\s]+ (?:from \S+ )?is filtered out by exclude`)
)

// explainHeldDependency is nil unless a hold is what keeps a transaction from being solved.
func (m *Manager) explainHeldDependency(output string) error {
	chain := requirement.FindAllStringSubmatch(output, -1)
	var candidates []string
	for _, match := range slices.Concat(filteredOut.FindAllStringSubmatch(output, -1), chain) {
		candidates = append(candidates, match[len(match)-1], match[min(2, len(match)-1)])
	}
	at := slices.IndexFunc(candidates, func(name string) bool { return name != "" && m.hold(name) != "" })
	if at < 0 || chain == nil {
		return nil
	}
	blocked, next := cmp.Or(chain[0][1], chain[0][3]), liftTheHold
	if !slices.Contains(m.Pinned, blocked) {
		next = "to keep the hold, leave " + blocked + " as it is with --exclude " + blocked
	}
	return problem.New("the new %s needs another version of %s, which is %s", blocked, candidates[at], m.hold(candidates[at])).Then("%s", next)
}
