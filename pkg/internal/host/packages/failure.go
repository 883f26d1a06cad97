package packages

import (
	"regexp"
	"strings"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
)

// Failure is what dnf or yum could not do, in its own words or in those of curl or rpm.
type Failure struct {
	Kind FailureKind `json:"kind"`
	// Repo is the repository at fault, if that is known.
	Repo   string `json:"repo"`
	Detail string `json:"detail"`
}

// FailureKind is empty for a failure of no special kind.
type FailureKind string

// The kinds.
const (
	Locked       FailureKind = "locked"
	BadSignature FailureKind = "signature"
)

func (f *Failure) Error() string { return f.Detail }

var (
	badLogin           = regexp.MustCompile(`\b40[17]\b (from proxy|for|-)|response 40[17]`)
	metadataUnverified = regexp.MustCompile(`repomd.xml (GPG )?signature|Gpg Keys not imported, cannot verify repomd`)
	noSpace            = regexp.MustCompile(`(?im)^.*(more space needed|needs \d+\w+ (more space )?on the|No space left on device|Not enough free space|Insufficient space|Curl error \(23\)).*$`)
	scriptletFailure   = regexp.MustCompile(`(?m)^.*scriptlet failed.*$`)
)

// Unverified reports whether a repository's metadata failed its signature check.
func (f *Failure) Unverified() bool { return metadataUnverified.MatchString(f.Detail) }

// Explain turns a failure into its cause and remedy.
func (m *Manager) Explain(f *Failure) error {
	if known := knownInstallFailure(f.Detail); known != nil {
		return known
	}
	detail := command.Tail(f.Detail, 8)
	switch {
	case f.Kind == BadSignature:
		return problem.New("a package failed its signature check: %s", detail).
			Then("check where the repository gets its packages; if you trust the signer, import the key with rpm --import (--no-gpg-check skips the check)")
	case f.Repo == "":
		return problem.New("%s failed: %s", m.Program(), detail).Then("remove that cause on the host, then run this again")
	case f.Unverified():
		return problem.New("the metadata of repository %s is not signed with the key that its gpgkey names: %s", f.Repo, detail).
			Then("check the key and the repository with its owner, or leave it out with --disable-repo %s", f.Repo)
	}
	cause := "cannot be read"
	if badLogin.MatchString(f.Detail) {
		cause = "cannot be read, because a login (the proxy's or its own) was refused"
	}
	return problem.New("repository %s %s: %s", f.Repo, cause, detail).
		Then("repair the host's route to it (%s makecache shows the same error), or leave it out with --disable-repo %s", m.Program(), f.Repo)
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
