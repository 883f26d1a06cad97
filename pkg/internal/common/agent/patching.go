package agent

import (
	"slices"
	"strings"
)

// Patching chooses updates in place of the release's lists. Severities, Advisories and CVEs add to one another, and narrow Security.
type Patching struct {
	All        bool     `json:"all,omitempty"`
	Security   bool     `json:"security,omitempty"`
	Severities []string `json:"severities,omitempty"`
	Advisories []string `json:"advisories,omitempty"`
	CVEs       []string `json:"cves,omitempty"`
}

// Chosen reports whether the admin has chosen any.
func (p Patching) Chosen() bool { return p.All || p.Security }

// Narrowed reports whether less than every security erratum is meant.
func (p Patching) Narrowed() bool { return len(p.Severities)+len(p.Advisories)+len(p.CVEs) > 0 }

// IDs are the advisories and CVEs that the admin has named.
func (p Patching) IDs() []string { return slices.Concat(p.Advisories, p.CVEs) }

// Names reports whether an advisory is among those, or has one of the CVEs.
func (p Patching) Names(a Advisory) bool { return slices.ContainsFunc(p.IDs(), a.Answers) }

// Covers reports whether the admin has asked for an advisory as such.
func (p Patching) Covers(a Advisory) bool {
	if !p.Narrowed() {
		return p.Chosen() && a.Security()
	}
	return slices.Contains(p.Severities, a.Severity) || p.Names(a)
}

// String says it as the options do.
func (p Patching) String() string {
	var words []string
	if p.All {
		words = []string{"--all-updates"}
	} else if p.Security && !p.Narrowed() {
		words = []string{"--security"}
	}
	return strings.Join(append(words, spelled(option{"--severity", p.Severities}, option{"--advisory", p.Advisories}, option{"--cve", p.CVEs})...), " ")
}

type option struct {
	flag   string
	values []string
}

func spelled(options ...option) (words []string) {
	for _, o := range options {
		if len(o.values) > 0 {
			words = append(words, o.flag+" "+strings.Join(o.values, ","))
		}
	}
	return words
}
