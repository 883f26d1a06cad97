package agent

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Severities are those of security errata, the worst first.
var Severities = []string{"Critical", "Important", "Moderate", "Low"}

// Advisory is an erratum that applies to a host.
type Advisory struct {
	ID string `json:"id"`
	// Type is security, bugfix or enhancement.
	Type     string   `json:"type"`
	Severity string   `json:"severity,omitempty"`
	CVEs     []string `json:"cves,omitempty"`
	// Packages names those of the host that it has a newer version of.
	Packages []string `json:"packages"`
}

// Security tells a security erratum from the others.
func (a Advisory) Security() bool { return a.Type == "security" }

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

// Errata is what a transaction does about the advisories that apply to a host.
type Errata struct {
	Fixes []Advisory `json:"fixes"`
	Open  []Advisory `json:"open"`
	// Unknown lists the repositories whose errata cannot be told, so that neither list may be whole.
	Unknown []Gap `json:"unknown,omitempty"`
	// AsOf is when the repositories were read, if that was not just now.
	AsOf time.Time `json:"asOf,omitzero"`
}

// Gap is a repository with no errata data to go by.
type Gap struct {
	Repo   string `json:"repo"`
	Reason string `json:"reason"`
}

// Kept is the same for a staged set, which will be read later.
func (e *Errata) Kept(now time.Time) *Errata {
	if e == nil {
		return nil
	}
	return &Errata{Fixes: e.Fixes, Open: e.Open, Unknown: e.Unknown, AsOf: cmp.Or(e.AsOf, now)}
}

// Undone is how things stand once some packages of the transaction have gone back.
func (e *Errata) Undone(goingBack []string) *Errata {
	undone := e.Without(func(name string) bool { return slices.Contains(goingBack, name) })
	if undone != nil {
		undone.Fixes = []Advisory{}
	}
	return undone
}

// Without is how things stand if some packages are left out of it.
func (e *Errata) Without(leftOut func(name string) bool) *Errata {
	if e == nil {
		return nil
	}
	rest := &Errata{Fixes: []Advisory{}, Open: append([]Advisory{}, e.Open...), Unknown: e.Unknown, AsOf: e.AsOf}
	for _, a := range e.Fixes {
		if slices.ContainsFunc(a.Packages, leftOut) {
			rest.Open = append(rest.Open, a)
		} else {
			rest.Fixes = append(rest.Fixes, a)
		}
	}
	slices.SortFunc(rest.Open, WorstFirst)
	return rest
}

// Fixed is empty if the errata are not known.
func (e *Errata) Fixed() []Advisory {
	if e == nil {
		return nil
	}
	return e.Fixes
}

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

// Covers reports whether the admin has asked for an advisory as such.
func (p Patching) Covers(a Advisory) bool {
	if !p.Narrowed() {
		return p.Chosen() && a.Security()
	}
	return slices.Contains(p.Severities, a.Severity) || slices.Contains(p.Advisories, a.ID) ||
		slices.ContainsFunc(a.CVEs, func(cve string) bool { return slices.Contains(p.CVEs, cve) })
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
