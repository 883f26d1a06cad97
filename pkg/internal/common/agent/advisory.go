package agent

import (
	"cmp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/lists"
)

// Severities are those of security errata, the worst first.
var Severities = []string{"Critical", "Important", "Moderate", "Low"}

// Advisory is an erratum, with a verdict on one host.
type Advisory struct {
	ID string `json:"id"`
	// Type is security, bugfix or enhancement.
	Type     string   `json:"type"`
	Severity string   `json:"severity,omitempty"`
	CVEs     []string `json:"cves,omitempty"`
	Title    string   `json:"title,omitempty"`
	// FixedIn has the first builds with the fix, for the packages that the host has.
	FixedIn []Build `json:"fixedIn,omitempty"`

	Status Verdict `json:"status,omitempty"`
	// Packages names those of the host that the verdict is about.
	Packages []string `json:"packages"`
	// Reason says why it is not fixed, and Obstacle what would keep an upgrade from fixing it.
	Reason   string   `json:"reason,omitempty"`
	Obstacle Obstacle `json:"obstacle,omitempty"`
}

// Verdict is the answer to "is it fixed?".
type Verdict string

// The verdicts.
const (
	Open    Verdict = "open"
	Unknown Verdict = "unknown"
	// NeedsReboot has the fix installed, while the old code still runs.
	NeedsReboot   Verdict = "needs-reboot"
	Fixed         Verdict = "fixed"
	NotApplicable Verdict = "not-applicable"
)

// Verdicts has them all, the worst first.
var Verdicts = []Verdict{Open, Unknown, NeedsReboot, Fixed, NotApplicable}

// Obstacle is what keeps a fix from a host.
type Obstacle string

// The obstacles.
const (
	// Held is any choice of the admin's own: an exclude, a version lock, an option, or a rollback.
	Held       Obstacle = "held"
	NotOnOffer Obstacle = "not-on-offer"
	Outranked  Obstacle = "outranked"
	// NotBootable is a kernel that is installed, and not in /boot.
	NotBootable Obstacle = "not-bootable"
)

// Build is the first of a package to have a fix.
type Build struct {
	Name string `json:"name"`
	Arch string `json:"arch,omitempty"`
	// Version is empty if it is not known, as in a set that 0.2.0 stored. No version then counts as having the fix.
	Version string `json:"version,omitempty"`
	// Replaces names the host's package, if the build has another name.
	Replaces string `json:"replaces,omitempty"`
	// EpochGuessed says that the erratum gives no epoch, and that this is the host's.
	EpochGuessed bool `json:"epochGuessed,omitempty"`
	Part         Part `json:"part,omitempty"`
	// Obstacle and Reason say why dnf would take neither it nor a later one.
	Obstacle Obstacle `json:"obstacle,omitempty"`
	Reason   string   `json:"reason,omitempty"`
}

// Security tells a security erratum from the others.
func (a Advisory) Security() bool { return a.Type == "security" }

// Exposes reports whether the host has, or may have, the flaw.
func (a Advisory) Exposes() bool { return a.Status != Fixed && a.Status != NotApplicable }

// Answers reports whether an ID is the advisory's own or that of one of its CVEs, in any letter case.
func (a Advisory) Answers(id string) bool {
	same := func(other string) bool { return strings.EqualFold(id, other) }
	return same(a.ID) || slices.ContainsFunc(a.CVEs, same)
}

// Rating is a security erratum's severity, and the type of any other.
func (a Advisory) Rating() string {
	if a.Security() {
		return cmp.Or(a.Severity, "unrated")
	}
	return a.Type
}

// WorstFirst orders advisories.
func WorstFirst(a, b Advisory) int {
	rank := func(a Advisory) int {
		if i := slices.Index(Severities, a.Severity); i >= 0 && a.Security() {
			return i
		} else if a.Security() {
			return len(Severities)
		}
		return len(Severities) + 1
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a.ID, b.ID))
}

// IDsOf lists those of some advisories.
func IDsOf(advisories []Advisory) (ids []string) {
	for _, a := range advisories {
		ids = append(ids, a.ID)
	}
	return ids
}

// CVEsOf lists those of some advisories, each once and in their order.
func CVEsOf(advisories []Advisory) (cves []string) {
	for _, a := range advisories {
		cves = lists.Union(cves, a.CVEs...)
	}
	return cves
}

// ForTheRecord leaves out of some advisories what served only to judge them.
func ForTheRecord(advisories []Advisory) []Advisory {
	brief := slices.Clone(advisories)
	for i := range brief {
		brief[i].FixedIn = nil
	}
	return brief
}
