package packages

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// repo is a section of a repository file, or [main] of dnf's own.
type repo struct {
	id, file string
	settings map[string]string
}

var unreachableRepo = regexp.MustCompile(`Failed to download metadata for repo '([^']+)'|Failed to synchronize cache for repo '([^']+)'|from ([^\s:]+): \[Errno 256\]`)

// An indented line that is no setting goes on with the value above it.
var continuation = regexp.MustCompile(`(?m)\r?\n[ \t]+([^=#\[\s][^=\n]*)$`)

func (m *Manager) repos() []repo {
	main := readRepos(filepath.Join(m.Root, map[bool]string{false: "/etc/dnf/dnf.conf", true: "/etc/yum.conf"}[m.Yum]))
	var repos []repo
	for _, dir := range listed(cmp.Or(mainSetting(main, "reposdir"), "/etc/yum.repos.d /etc/yum/repos.d /etc/distro.repos.d")) {
		files, _ := filepath.Glob(filepath.Join(m.Root, dir, "*.repo"))
		for _, file := range files {
			repos = append(repos, readRepos(file)...)
		}
	}
	return append(repos, main...)
}

func readRepos(file string) (repos []repo) {
	data, _ := os.ReadFile(file) // dnf reports a file that it cannot read
	for line := range strings.Lines(continuation.ReplaceAllString(strings.TrimPrefix(string(data), "\ufeff"), " $1")) {
		line = strings.TrimSpace(line)
		if id, ok := strings.CutPrefix(line, "["); ok {
			repos = append(repos, repo{strings.TrimSuffix(id, "]"), file, map[string]string{}})
		} else if key, value, ok := strings.Cut(line, "="); ok && len(repos) > 0 {
			repos[len(repos)-1].settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return repos
}

func listed(setting string) []string { return strings.Fields(strings.ReplaceAll(setting, ",", " ")) }

func mainSetting(repos []repo, key string) string {
	if i := slices.IndexFunc(repos, func(r repo) bool { return r.id == "main" }); i >= 0 {
		return repos[i].settings[key]
	}
	return ""
}

// inUse reports whether a section counts in this transaction, by the order of repoFlags.
func (m *Manager) inUse(r repo) bool {
	switch {
	case r.id == "main":
		return true
	case r.id == containerTools && m.NoContainerTools:
		return false
	case MatchesAny(m.Options.EnableRepos, r.id):
		return true
	}
	return !MatchesAny(m.Options.DisableRepos, r.id) && !slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(r.settings["enabled"]))
}

// MatchesAny reports whether a name matches one of some globs.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (m *Manager) repoNames() string {
	var ids []string
	for _, r := range m.repos() {
		if r.id != "main" {
			ids = append(ids, r.id)
		}
	}
	if len(ids) > 20 { // a subscription defines hundreds
		return fmt.Sprintf("%d, which %s repolist all shows", len(ids), m.program())
	}
	return cmp.Or(strings.Join(ids, ", "), "none")
}

// UnknownRepos lists the patterns that match none of the host's repositories.
func (m *Manager) UnknownRepos(patterns []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
		return slices.ContainsFunc(m.repos(), func(r repo) bool { return MatchesAny([]string{pattern}, r.id) })
	})
}

func (r repo) address() *url.URL {
	for _, key := range []string{"baseurl", "mirrorlist", "metalink"} {
		if first := strings.Fields(r.settings[key]); len(first) > 0 {
			if address, err := url.Parse(first[0]); err == nil {
				return address
			}
		}
	}
	return &url.URL{}
}

func hasOwnProxy(r repo, all []repo) bool {
	return r.settings["proxy"] != "" || mainSetting(all, "proxy") != ""
}

func failedRepo(output string) string {
	if match := unreachableRepo.FindStringSubmatch(output); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// reroute moves an unreachable repository that has no route of its own to the cluster's proxy.
func (m *Manager) reroute(output string) bool {
	id, all := failedRepo(output), m.repos()
	index := slices.IndexFunc(all, func(r repo) bool { return r.id == id })
	if index < 0 || slices.Contains(m.Proxied, id) || hasOwnProxy(all[index], all) || !transient.MatchString(output) {
		return false
	}
	config := httpproxy.Config{HTTPProxy: m.Proxy.HTTP, HTTPSProxy: m.Proxy.HTTPS, NoProxy: m.Proxy.NoProxy}
	if proxy, _ := config.ProxyFunc()(all[index].address()); proxy == nil {
		return false
	}
	m.Progress("repository " + id + " has no route of its own; using the cluster's proxy")
	m.Proxied = append(m.Proxied, id)
	return true
}

// routeEnv sends the Proxied repositories, and no others, through the cluster's proxy.
// It goes by the environment because a --setopt would show the password in the process list.
func (m *Manager) routeEnv() []string {
	if len(m.Proxied) == 0 {
		return nil
	}
	all := m.repos()
	var direct, proxied []string
	for _, r := range all {
		if host := r.address().Hostname(); slices.Contains(m.Proxied, r.id) || hasOwnProxy(r, all) {
			proxied = append(proxied, host)
		} else if host != "" {
			direct = append(direct, host)
		}
	}
	direct = slices.DeleteFunc(direct, func(host string) bool { return slices.Contains(proxied, host) })
	return []string{"http_proxy=" + m.Proxy.HTTP, "https_proxy=" + m.Proxy.HTTPS, "no_proxy=" + strings.Join(direct, ","), "NO_PROXY="}
}
