package hoststate

import (
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// Arm is the host's stored record that it waits for a release, or of why it could not install it.
type Arm struct {
	Version int           `json:"version"`
	To      release.Minor `json:"to"`
	// Patch is zero for a new minor.
	Patch   int              `json:"patch,omitempty"`
	Timeout Timeout          `json:"timeout,omitzero"`
	Problem *problem.Problem `json:"problem,omitempty"`
	Author  Author           `json:"author,omitzero"`
}

// Waiting reports whether the arm has yet to fire.
func (a *Arm) Waiting() bool { return a != nil && a.Problem == nil }

// Target is the release that it waits for.
func (a *Arm) Target() release.Version { return release.Version{Minor: a.To, Patch: a.Patch} }

// WaitsFor reports whether it has yet to fire, and is for that release.
func (a *Arm) WaitsFor(target release.Version) bool { return a.Waiting() && a.Target() == target }

// GivesWayTo reports whether arming for a release replaces it. One for another minor has to be removed first.
func (a *Arm) GivesWayTo(target release.Version) bool {
	return !a.Waiting() || a.Target() == target || a.To == target.Minor && a.Patch > 0 && target.Patch > 0
}

// SpentBy reports whether an install for a release leaves it no use. One that has failed is spent by any of its minor.
func (a *Arm) SpentBy(installed release.Version) bool {
	return a != nil && (installed.Covers(a.Target()) || !a.Waiting() && a.To == installed.Minor)
}
