package packages

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/problem"
)

var (
	unmatched    = regexp.MustCompile(`(?m)^(?:All matches were filtered out by (exclude|modular) filtering for argument: |No match for argument: |No package )(\S+)`)
	unknownRepo  = regexp.MustCompile(`Unknown repo: '([^']+)'|Error getting repository data for (\S+), repository not found`)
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
	if match := unknownRepo.FindStringSubmatch(text); match != nil {
		return problem.New("--enable-repo names %s, and the host has no such repository", match[1]+match[2]).Then("check the spelling; it has: %s", m.repoNames())
	}
	if held := m.explainHeldDependency(text); held != nil {
		return held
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
		if metadataUnverified.MatchString(text) {
			return problem.New("the metadata of repository %s is not signed with the key that its gpgkey names: %s", id, detail).
				Then("check the key and the repository with its owner, or leave it out with --disable-repo %s", id)
		}
		cause := "cannot be read"
		if badLogin.MatchString(text) {
			cause = "cannot be read, because a login (the proxy's or its own) was refused"
		}
		return problem.New("repository %s %s: %s", id, cause, detail).
			Then("repair the host's route to it (%s makecache shows the same error), or leave it out with --disable-repo %s", m.program(), id)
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
	var next string
	for _, match := range matches {
		filter, spec := match[1], match[2]
		name := versionPart.ReplaceAllString(spec, "")
		switch hold := m.hold(name); {
		case filter == "exclude", m.Yum && hold != "": // yum does not say why
			causes = append(causes, spec+" is "+cmp.Or(hold, "excluded"))
			if next = cmp.Or(next, "to keep the hold and do without it, add --exclude "+name); slices.Contains(m.Pinned, name) {
				next = liftTheHold
			}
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
