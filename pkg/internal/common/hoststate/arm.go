package hoststate

import (
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// Arm is the host's stored record that it waits for a release, or of why it could not install it.
type Arm struct {
	Version int              `json:"version"`
	To      release.Minor    `json:"to"`
	Timeout Timeout          `json:"timeout,omitzero"`
	Problem *problem.Problem `json:"problem,omitempty"`
	Author  Author           `json:"author,omitzero"`
}

// Waiting reports whether the arm has yet to fire.
func (a *Arm) Waiting() bool { return a != nil && a.Problem == nil }
