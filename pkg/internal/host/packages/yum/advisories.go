package yum

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

var variable = regexp.MustCompile(`\$\{?\w+\}?`)

// cacheOf is the directory with a repository's metadata, or empty. Of several, it is the one that yum checked last.
func (s *session) cacheOf(id string) (dir string) {
	cache := filepath.Join(s.Root, cmp.Or(mainSetting(s.sections, "cachedir"), "/var/cache/yum/$basearch/$releasever"), id)
	cookies, _ := filepath.Glob(variable.ReplaceAllString(cache, "*") + "/cachecookie")
	var latest time.Time
	for _, cookie := range cookies {
		if info, err := os.Stat(cookie); err == nil && info.ModTime().After(latest) {
			dir, latest = filepath.Dir(cookie), info.ModTime()
		}
	}
	return dir
}

// eachUpdate goes through the cached advisories. yum's own lists name no repository that lacks them.
func (s *session) eachUpdate(ctx context.Context, each func(*packages.Update)) (gaps []agent.Gap) {
	enabled := slices.DeleteFunc(slices.Clone(s.sections), func(r section) bool { return r.id == mainSection || !s.inUse(r) })
	for _, r := range enabled {
		if err := readUpdates(ctx, s.cacheOf(r.id), each); err != nil {
			gaps = append(gaps, agent.Gap{Repo: r.id, Reason: err.Error()})
		}
	}
	return gaps
}

// Advisories has all that are for a name that the host has, so it needs no search for older ones.
func (s *session) Advisories(ctx context.Context, search packages.Search) (*packages.Advisories, error) {
	installed := map[string]bool{}
	for _, p := range s.Installed {
		installed[p.Name] = true
	}
	found := &packages.Advisories{Unheard: slices.Clone(search.IDs)}
	places := map[string]int{}
	found.Gaps = s.eachUpdate(ctx, func(u *packages.Update) {
		advisory := u.Advisory()
		found.Unheard = slices.DeleteFunc(found.Unheard, advisory.Answers)
		for _, listed := range u.Packages {
			if installed[listed.Name] && listed.Arch != "src" {
				version := strings.TrimPrefix(cmp.Or(listed.Epoch, "0")+":"+listed.Version+"-"+listed.Release, "0:")
				advisory.FixedIn = append(advisory.FixedIn, agent.Build{Name: listed.Name, Arch: listed.Arch, Version: version})
			}
		}
		if place, seen := places[advisory.ID]; seen {
			found.List[place].FixedIn = append(found.List[place].FixedIn, advisory.FixedIn...)
		} else if advisory.FixedIn != nil {
			places[advisory.ID] = len(found.List)
			found.List = append(found.List, advisory)
		}
	})
	return found, context.Cause(ctx)
}

// offerRow is one of yum list. A long name or version makes yum go on in the next line.
var offerRow = regexp.MustCompile(`(?m)^(\w[\w.+-]*)\.(\w+)\s+(\S+-\S+)\s+([^@\s]\S*) *$`)

// Offers cannot see a build that the plugin for priorities hides.
func (s *session) Offers(ctx context.Context, names []string) (offers []packages.Offer, _ error) {
	flags := []string{"--assumeno", "--showduplicates", "--disableexcludes=all", "--disableplugin=versionlock"}
	err := s.persist(ctx, func() error {
		output, err := s.run(ctx, flags, packages.Command{Verb: "list", Operands: append([]string{"all"}, names...)})
		if strings.Contains(output.All(), "No matching Packages") {
			return nil
		}
		_, available, _ := strings.Cut(output.Stdout, "Available Packages")
		offers = nil
		for _, row := range offerRow.FindAllStringSubmatch(available, -1) {
			p := packages.Package{Name: row[1], Arch: row[2], Version: row[3]}
			offers = append(offers, packages.Offer{Package: p, Repo: row[4], Hold: s.holdOn(p, row[4])})
		}
		return failureOf(output, err)
	})
	return offers, err
}

// VersionsAt does not read yum's history.
func (s *session) VersionsAt(context.Context, map[string]time.Time) (map[string]string, error) {
	return nil, nil
}
