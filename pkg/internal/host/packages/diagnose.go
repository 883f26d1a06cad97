package packages

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/problem"
)

var (
	unmatched    = regexp.MustCompile(`(?m)^(?:All matches were filtered out by (exclude|modular) filtering for argument: |No match for argument: |No package )(\S+)`)
	versionPart  = regexp.MustCompile(`-\d+[.:*].*$`)
	badSignature = regexp.MustCompile(`(?im)^.*(Public key for .* is not (installed|trusted)|is not signed|Problem opening package|are not correct for this package|Failing package is|GPG check FAILED).*$`)
	noSpace      = regexp.MustCompile(`(?im)^.*(more space needed|needs \d+\w+ (more space )?on the|No space left on device|Not enough free space|Insufficient space|Curl error \(23\)).*$`)
)

// diagnose turns a failed dnf or yum run into its cause and remedy.
func (m *Manager) diagnose(ctx context.Context, output command.Output, err error) error {
	text := output.All()
	if known, ok := errors.AsType[*problem.Problem](err); ok {
		return known
	}
	if matches := unmatched.FindAllStringSubmatch(text, -1); matches != nil {
		return m.explainUnmatched(ctx, matches)
	}
	if lines := badSignature.FindAllString(text, 3); lines != nil {
		return problem.New("a package failed its signature check: %s", strings.Join(lines, " ")).
			Then("check where the repository gets its packages; if you trust the signer, import the key with rpm --import (--no-gpg-check skips the check)")
	}
	if known := knownInstallFailure(text); known != nil {
		return known
	}
	detail := command.Tail(output.Stderr, 8)
	if id := failedRepo(text); id != "" {
		cause := "cannot be read"
		if badLogin.MatchString(text) {
			cause = "cannot be read, because a login (the proxy's or its own) was refused"
		}
		return problem.New("repository %s %s: %s", id, cause, detail).
			Then("mend the host's route to it (%s makecache shows the same error), or leave it out with --disable-repo %s", m.program(), id)
	}
	if _, conflict, ok := strings.Cut(output.Stdout, "Problem"); ok {
		detail = command.Tail("Problem"+conflict, 12)
	} else if detail == "" && err != nil {
		detail = err.Error()
	} else if detail == "" {
		detail = command.Tail(output.Stdout, 8)
	}
	return problem.New("%s failed: %s", m.program(), detail).Then("remove that cause on the host, then run this again")
}

func knownInstallFailure(text string) error {
	if line := noSpace.FindString(text); line != "" {
		return problem.New("not enough disk space: %s", strings.TrimSpace(line)).Then("free some space on the host, then run this again")
	}
	if lines := scriptletFailure.FindAllString(text, 3); lines != nil {
		return problem.New("a package's scriptlet failed: %s", strings.Join(lines, " ")).Then("see /var/log/dnf.rpm.log on the host, remove the cause, then run this again")
	}
	return nil
}

// explainUnmatched tells version-locked, excluded, module-filtered and absent packages apart.
func (m *Manager) explainUnmatched(ctx context.Context, matches [][]string) error {
	var causes, absent []string
	next := "lift the lock or exclusion, or pass --disable-excludes to ignore them for this transaction"
	for _, match := range matches {
		filter, spec := match[1], match[2]
		name := versionPart.ReplaceAllString(spec, "")
		lock, exclusion := m.versionLock(name), m.exclusion(name)
		hidden := filter == "exclude" || m.Yum && !m.Options.DisableExcludes // yum does not say why
		switch {
		case hidden && lock != "":
			causes = append(causes, spec+" is held back by a version lock in "+lock)
		case hidden && exclusion != "":
			causes = append(causes, spec+" is excluded in "+exclusion)
		case filter == "exclude":
			causes = append(causes, spec+" is excluded")
		case filter == "modular":
			causes = append(causes, spec+" is hidden by a module stream")
			next = "find the stream with dnf module provides " + name + ", and disable it"
		default:
			absent = append(absent, spec)
		}
	}
	if len(absent) > 0 {
		causes = append(causes, "no enabled repository has "+strings.Join(absent, ", "))
		next = "enable the release's repositories on the host, or name them with --enable-repo" + m.subscriptionHint(ctx)
	}
	return problem.New("%s", strings.Join(causes, "; ")).Then("%s", next)
}

func (m *Manager) versionLock(name string) string {
	entry := regexp.MustCompile(`(?m)^(\d+:)?` + regexp.QuoteMeta(name) + `-\d`)
	for _, file := range []string{"/etc/dnf/plugins/versionlock.list", "/etc/yum/pluginconf.d/versionlock.list"} {
		if data, _ := os.ReadFile(filepath.Join(m.Root, file)); entry.Match(data) {
			return file
		}
	}
	return ""
}

func (m *Manager) exclusion(name string) string {
	for _, r := range m.repos() {
		for _, pattern := range strings.Fields(strings.ReplaceAll(r.settings["exclude"]+" "+r.settings["excludepkgs"], ",", " ")) {
			if matched, _ := path.Match(versionPart.ReplaceAllString(pattern, ""), name); matched {
				return r.file + " [" + r.id + "]"
			}
		}
	}
	return ""
}

var reposUnmanaged = regexp.MustCompile(`(?m)^manage_repos\s*=\s*0`)

func (m *Manager) subscriptionHint(ctx context.Context) string {
	if data, _ := os.ReadFile(filepath.Join(m.Root, "/etc/rhsm/rhsm.conf")); reposUnmanaged.Match(data) {
		return " (subscription-manager provides none until you run: subscription-manager config --rhsm.manage_repos=1)"
	}
	if command.Exists("subscription-manager") {
		if _, err := command.Run(ctx, "subscription-manager", "identity"); err != nil {
			return " (subscription-manager does not confirm that the host is registered)"
		}
	}
	return ""
}
