package yum

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/packages"
)

const lockFile = "/etc/yum/pluginconf.d/versionlock.list"

// spellings are the ways in which yum's patterns may name a build.
func spellings(p packages.Package) []string {
	release := packages.WithoutEpoch(p.Version)
	version, _, _ := strings.Cut(release, "-")
	epoch := strings.TrimSuffix(p.Version, release)
	if epoch == "" {
		epoch = "0:"
	}
	return []string{p.Name, p.Name + "." + p.Arch, p.Name + "-" + version, p.Name + "-" + release, p.String(), p.Name + "-" + epoch + release + "." + p.Arch, epoch + p.String()}
}

func matches(patterns []string, p packages.Package) bool {
	return slices.ContainsFunc(spellings(p), func(spelling string) bool { return packages.MatchesAny(patterns, spelling) })
}

// locks are the entries of the lock file that are about a name: the builds to keep to, and those to keep away.
func (s *session) locks(name string) (kept, withdrawn []string) {
	data, _ := os.ReadFile(filepath.Join(s.Root, lockFile))
	for _, entry := range regexp.MustCompile(`(?m)^!?(\d+:)?`+regexp.QuoteMeta(name)+`-\d\S*`).FindAllString(string(data), -1) {
		if pattern, negated := strings.CutPrefix(entry, "!"); negated {
			withdrawn = append(withdrawn, pattern)
		} else {
			kept = append(kept, pattern)
		}
	}
	return kept, withdrawn
}

const lockedText = "held back by a version lock in " + lockFile

// holdOn says how the site holds a build, which is from one repository or, if that is empty, from any.
func (s *session) holdOn(p packages.Package, repo string) string {
	if s.Options.DisableExcludes {
		return ""
	}
	// A lock keeps its own build in place, and all others away.
	kept, withdrawn := s.locks(p.Name)
	if installed := s.Installed.Has(p); len(kept) > 0 && matches(kept, p) == installed || !installed && matches(withdrawn, p) {
		return lockedText
	}
	for _, r := range s.sections {
		applies := r.id == mainSection || r.id == repo || repo == "" && s.inUse(r) && !s.Installed.Has(p)
		included := listed(r.settings["includepkgs"])
		if applies && matches(listed(r.settings["exclude"]), p) || r.id == repo && len(included) > 0 && !matches(included, p) {
			return "excluded in " + r.file + " [" + r.id + "]"
		}
	}
	return ""
}

// holdOnSpec is for what yum says is not available, which does not say why.
func (s *session) holdOnSpec(spec string) string {
	var build packages.Package
	if build.UnmarshalText([]byte(spec)) == nil && !strings.Contains(spec, "*") {
		return s.holdOn(build, "")
	}
	name := packages.NameIn(spec)
	version := strings.TrimPrefix(strings.TrimPrefix(spec, name), "-")
	return s.holdOn(packages.Package{Name: name, Version: version}, "")
}

// Holds cannot see the builds that are held in the repositories, so one with no version stands for them.
func (s *session) Holds(_ context.Context, names []string) (packages.Holds, error) {
	holds := packages.Holds{}
	note := func(p packages.Package, repo string) {
		if hold := s.holdOn(p, repo); hold != "" && slices.Contains(names, p.Name) {
			holds[p] = hold
		}
	}
	for _, p := range s.Installed.Named(names...) {
		note(p, "")
		if !s.source.Offline {
			note(packages.Package{Name: p.Name, Arch: p.Arch}, "")
		}
	}
	for _, file := range s.source.Files {
		note(file.Package, file.Repo)
	}
	return holds, nil
}
