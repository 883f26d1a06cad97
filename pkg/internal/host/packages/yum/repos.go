package yum

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/packages"
)

// section is a repository, or [main] of yum's own file.
type section struct {
	id, file string
	settings map[string]string
}

const mainSection = "main"

func readConfiguration(root string) []section {
	own := readSections(root, filepath.Join(root, "/etc/yum.conf"))
	var sections []section
	for _, dir := range listed(cmp.Or(mainSetting(own, "reposdir"), "/etc/yum.repos.d /etc/yum/repos.d")) {
		files, _ := filepath.Glob(filepath.Join(root, dir, "*.repo"))
		for _, file := range files {
			sections = append(sections, readSections(root, file)...)
		}
	}
	return append(sections, own...)
}

// An indented line that is no setting goes on with the value above it.
var continuation = regexp.MustCompile(`(?m)\r?\n[ \t]+([^=#\[\s][^=\n]*)$`)

func readSections(root, file string) (sections []section) {
	data, _ := os.ReadFile(file) // yum reports a file that it cannot read
	name := strings.TrimPrefix(file, strings.TrimSuffix(root, "/"))
	for line := range strings.Lines(continuation.ReplaceAllString(strings.TrimPrefix(string(data), "\ufeff"), " $1")) {
		line = strings.TrimSpace(line)
		if id, ok := strings.CutPrefix(line, "["); ok {
			sections = append(sections, section{withVariables(root, strings.TrimSuffix(id, "]")), name, map[string]string{}})
		} else if key, value, ok := strings.Cut(line, "="); ok && len(sections) > 0 {
			sections[len(sections)-1].settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return sections
}

// withVariables fills those of a repository's ID in, as yum does on RHEL 7 Server.
func withVariables(root, id string) string {
	arch := cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH)
	builtIn := map[string]string{"arch": arch, "basearch": arch, "releasever": "7Server"}
	return os.Expand(id, func(name string) string {
		value, _ := os.ReadFile(filepath.Join(root, "/etc/yum/vars", name)) // most are not there
		return cmp.Or(strings.TrimSpace(string(value)), builtIn[name], "$"+name)
	})
}

func listed(setting string) []string { return strings.Fields(strings.ReplaceAll(setting, ",", " ")) }

func mainSetting(sections []section, key string) string {
	if i := slices.IndexFunc(sections, func(r section) bool { return r.id == mainSection }); i >= 0 {
		return sections[i].settings[key]
	}
	return ""
}

// inUse reports whether a section counts in this transaction, by the order of repoFlags.
func (s *session) inUse(r section) bool {
	switch {
	case r.id == mainSection:
		return true
	case r.id == packages.ContainerTools && s.NoContainerTools:
		return false
	case packages.MatchesAny(s.EnabledRepos(), r.id):
		return true
	case packages.MatchesAny(s.Options.DisableRepos, r.id):
		return false
	}
	return r.enabled()
}

func (r section) enabled() bool {
	return !slices.Contains([]string{"0", "false", "no", "off"}, strings.ToLower(r.settings["enabled"]))
}

func (s *session) Repos() (repos []packages.Repo) {
	for _, r := range s.sections {
		if r.id == mainSection {
			continue
		}
		addresses := strings.Fields(r.settings["baseurl"] + " " + r.settings["mirrorlist"] + " " + r.settings["metalink"])
		repos = append(repos, packages.Repo{
			ID:          r.id,
			Enabled:     r.enabled(),
			File:        r.file,
			Address:     cmp.Or(addresses...),
			HasOwnProxy: r.settings["proxy"] != "" || mainSetting(s.sections, "proxy") != "",
		})
	}
	return repos
}

// routeEnv sends the Proxied repositories, and no others, through the cluster's proxy.
// It goes by the environment because a --setopt would show the password in the process list.
func (s *session) routeEnv() []string {
	if len(s.Proxied) == 0 {
		return nil
	}
	var direct, proxied []string
	for _, r := range s.Repos() {
		address, err := url.Parse(r.Address)
		switch {
		case err != nil || address.Hostname() == "":
		case s.Proxied[r.ID] || r.HasOwnProxy:
			proxied = append(proxied, address.Hostname())
		default:
			direct = append(direct, address.Hostname())
		}
	}
	direct = slices.DeleteFunc(direct, func(host string) bool { return slices.Contains(proxied, host) })
	return []string{"http_proxy=" + s.Proxy.HTTP, "https_proxy=" + s.Proxy.HTTPS, "no_proxy=" + strings.Join(direct, ","), "NO_PROXY="}
}
