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
func (s *session) eachUpdate(ctx context.Context, each func(*update)) (gaps []agent.Gap) {
	enabled := slices.DeleteFunc(slices.Clone(s.sections), func(r section) bool { return r.id == mainSection || !s.inUse(r) })
	if len(enabled) == 0 {
		return []agent.Gap{{Repo: "*", Reason: "none is enabled"}}
	}
	for _, r := range enabled {
		if err := readUpdates(ctx, s.cacheOf(r.id), each); err != nil {
			gaps = append(gaps, agent.Gap{Repo: r.id, Reason: err.Error()})
		}
	}
	return gaps
}

func (s *session) Advisories(ctx context.Context) (*packages.Advisories, error) {
	installed := map[string]bool{}
	for _, p := range s.Installed {
		installed[p.Name] = true
	}
	found := &packages.Advisories{}
	found.Gaps = s.eachUpdate(ctx, func(u *update) {
		advisory := packages.Advisory{Advisory: u.describe()}
		for _, listed := range u.Packages {
			if installed[listed.Name] && listed.Arch != "src" {
				version := strings.TrimPrefix(cmp.Or(listed.Epoch, "0")+":"+listed.Version+"-"+listed.Release, "0:")
				advisory.Fixes = append(advisory.Fixes, packages.Fix{Package: packages.Package{Name: listed.Name, Arch: listed.Arch, Version: version}})
			}
		}
		if i := slices.IndexFunc(found.List, func(a packages.Advisory) bool { return a.ID == advisory.ID }); i >= 0 {
			found.List[i].Fixes = append(found.List[i].Fixes, advisory.Fixes...)
		} else if advisory.Fixes != nil {
			found.List = append(found.List, advisory)
		}
	})
	return found, context.Cause(ctx)
}

func (s *session) Unheard(ctx context.Context, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	unheard := slices.Clone(ids)
	s.eachUpdate(ctx, func(u *update) {
		advisory := u.describe()
		unheard = slices.DeleteFunc(unheard, func(id string) bool { return id == advisory.ID || slices.Contains(advisory.CVEs, id) })
	})
	return unheard, context.Cause(ctx)
}

func (u *update) describe() agent.Advisory {
	advisory := agent.Advisory{ID: strings.TrimSpace(u.ID), Type: u.Type}
	if severity := strings.TrimSpace(u.Severity); severity != "None" {
		advisory.Severity = severity
	}
	for _, reference := range u.References {
		if reference.Type == "cve" && !slices.Contains(advisory.CVEs, reference.ID) {
			advisory.CVEs = append(advisory.CVEs, reference.ID)
		}
	}
	return advisory
}
