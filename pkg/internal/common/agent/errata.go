package agent

import (
	"cmp"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/problem"
)

// Errata is what a transaction does about the advisories that apply to a host.
type Errata struct {
	Fixes []Advisory `json:"fixes"`
	// Open has all that are not fixed afterwards, whatever their status.
	Open []Advisory `json:"open"`
	// Reopens are those among them that the host is rid of now.
	Reopens []Advisory `json:"reopens,omitempty"`
	// Unknown lists the errata that cannot be told, so that neither list may be whole.
	Unknown []Gap `json:"unknown,omitempty"`
	// AsOf is when the repositories were read, if that was not just now.
	AsOf time.Time `json:"asOf,omitzero"`
	// Unmet is what the admin has asked for and does not get.
	Unmet []*problem.Problem `json:"unmet,omitempty"`
}

// Kept is the same for a staged set, which will be read later.
func (e *Errata) Kept(now time.Time) *Errata {
	if e == nil {
		return nil
	}
	return &Errata{Fixes: e.Fixes, Open: e.Open, Unknown: e.Unknown, AsOf: cmp.Or(e.AsOf, now)}
}

// WithoutBuilds leaves out what served only to judge the advisories.
func (e *Errata) WithoutBuilds() *Errata {
	if e == nil {
		return nil
	}
	brief := *e
	brief.Fixes, brief.Open, brief.Reopens = ForTheRecord(e.Fixes), ForTheRecord(e.Open), ForTheRecord(e.Reopens)
	return &brief
}

// All has the advisories of both lists, to be judged again.
func (e *Errata) All() []Advisory {
	if e == nil {
		return nil
	}
	return slices.Concat(e.Fixes, e.Open)
}

// AnyRepo stands in a Gap for no repository in particular.
const AnyRepo = "*"

// Gap is errata data that a host has to do without.
type Gap struct {
	Repo string `json:"repo"`
	// Part is what that leaves in the dark. It is empty for a third party's repository.
	Part   Part   `json:"part,omitempty"`
	Reason string `json:"reason"`
}

// Part is some of a host's packages.
type Part string

// The parts.
const (
	NodePackages Part = "node"
	OSPackages   Part = "os"
	AllPackages  Part = "all"
)

var partNames = map[Part]string{NodePackages: "the node packages", OSPackages: "the OS", AllPackages: "all packages"}

// Subject completes "the errata of".
func (g Gap) Subject() string { return cmp.Or(partNames[g.Part], "repository "+g.Repo) }

// String says what is unknown, and why.
func (g Gap) String() string { return "the errata of " + g.Subject() + ": " + g.Reason }

// Exposure is how a host stands with the advisories that were asked about.
type Exposure struct {
	// Advisories also has an entry for each ID that was named, and that no advisory for the host answers.
	Advisories []Advisory `json:"advisories"`
	Unknown    []Gap      `json:"unknown,omitempty"`
	Warnings   []string   `json:"warnings,omitempty"`
}

// UnknownExposure is that of a host that cannot say, for a reason.
func UnknownExposure(reason string) *Exposure {
	return &Exposure{Advisories: []Advisory{}, Unknown: []Gap{{Repo: AnyRepo, Part: AllPackages, Reason: reason}}}
}

// Clear reports whether all is known to be fixed, or not to apply.
func (e *Exposure) Clear() bool {
	return !slices.ContainsFunc(e.Advisories, Advisory.Exposes) && !slices.ContainsFunc(e.Unknown, func(g Gap) bool { return g.Part != "" })
}

// VerdictOn is the host's own on an advisory, which may be one that only another host has heard of.
func (e *Exposure) VerdictOn(a Advisory) Advisory {
	if i := slices.IndexFunc(e.Advisories, func(own Advisory) bool { return own.ID == a.ID }); i >= 0 {
		return e.Advisories[i]
	}
	verdict := Advisory{ID: a.ID, Status: NotApplicable}
	for _, own := range e.Advisories {
		if own.Status == Unknown && a.Answers(own.ID) {
			verdict.Status, verdict.Reason = Unknown, own.Reason
		}
	}
	for _, gap := range e.Unknown {
		if gap.Hides(a) {
			verdict.Status, verdict.Reason = Unknown, gap.Reason
		}
	}
	return verdict
}

// Hides reports whether a host with this gap may be exposed to an advisory without knowing it.
func (g Gap) Hides(a Advisory) bool {
	ofThatPart := func(b Build) bool { return b.Part == g.Part }
	return g.Part == AllPackages || g.Part != "" && (len(a.FixedIn) == 0 || slices.ContainsFunc(a.FixedIn, ofThatPart))
}
