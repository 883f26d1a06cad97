package packages

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Metadata is what the cache has of a repository.
type Metadata struct {
	Repo string
	// Dir has its repomd.xml and the files that this names. It is empty if nothing is cached.
	Dir string
	// Checked is when it was last compared with the repository.
	Checked time.Time
}

var variable = regexp.MustCompile(`\$\{?\w+\}?`)

// Cached finds the metadata of the repositories that this transaction uses.
func (m *Manager) Cached() (all []Metadata) {
	repos := m.repos()
	// dnf's directories end in a hash of the address, and it touches the list of packages whenever it finds that current.
	cache, stamp := "/var/cache/dnf", "-"+strings.Repeat("[0-9a-f]", 16)+"/repodata/*primary.xml*"
	if m.Yum {
		cache, stamp = "/var/cache/yum/$basearch/$releasever", "/cachecookie"
	}
	for _, r := range repos {
		if r.id == "main" || !m.inUse(r) {
			continue
		}
		found := Metadata{Repo: r.id}
		stamps, _ := filepath.Glob(variable.ReplaceAllString(filepath.Join(m.Root, cmp.Or(mainSetting(repos, "cachedir"), cache), r.id), "*") + stamp)
		for _, file := range stamps {
			if info, err := os.Stat(file); err == nil && info.ModTime().After(found.Checked) {
				found.Dir, found.Checked = filepath.Dir(file), info.ModTime()
			}
		}
		all = append(all, found)
	}
	return all
}

// Refreshed reports whether this manager has compared the cache with the repositories.
func (m *Manager) Refreshed() bool { return m.refreshed }
