package agent

import (
	"cmp"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/machineconfig"
)

// Entry is one thing that was done to a host.
type Entry struct {
	// ID is shared by the lines that the history has of it.
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	hoststate.Author
	Release release.Minor `json:"release,omitzero"`
	// Unattended says that the host did it as it booted.
	Unattended bool `json:"unattended,omitempty"`
	// InPlace says that it was installed with no drain and no reboot.
	InPlace  bool               `json:"inPlace,omitempty"`
	Changes  []hoststate.Change `json:"changes,omitempty"`
	Fixes    []Advisory         `json:"fixes,omitempty"`
	Restored []string           `json:"restored,omitempty"`
	// SetAside has the .rpmsave, .rpmnew and .rpmorig files that the install left.
	SetAside []string `json:"setAside,omitempty"`
	// Warnings are the install's own, such as the packages that it left out.
	Warnings []string `json:"warnings,omitempty"`
	// OutOfServiceSeconds runs from the cordon, and is known once that has ended.
	OutOfServiceSeconds float64 `json:"outOfServiceSeconds,omitempty"`
	Outcome             string  `json:"outcome"`
	Problem             string  `json:"problem,omitempty"`
	// State is how the node was left, if not in service.
	State string `json:"state,omitempty"`
}

// The outcomes that only the host's own lines have. A run that sees the install to its end replaces them with the node's.
const (
	Began     = "began"
	Completed = "installed"
)

// Absorb takes in a later line of the same entry.
func (e *Entry) Absorb(later Entry) {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	e.Waived, e.Restored = union(e.Waived, later.Waived), union(e.Restored, later.Restored)
	e.SetAside, e.Warnings = union(e.SetAside, later.SetAside), union(e.Warnings, later.Warnings)
	e.Outcome, e.Problem, e.State = later.Outcome, later.Problem, later.State
	e.OutOfServiceSeconds = cmp.Or(later.OutOfServiceSeconds, e.OutOfServiceSeconds)
	if later.Changes != nil || later.Outcome == string(hoststate.GaveUp) {
		e.Changes, e.InPlace = later.Changes, later.InPlace
	}
	if later.Fixes != nil {
		e.Fixes = later.Fixes
	}
}

// History is a host's entries, the oldest first.
type History struct {
	Entries  []Entry  `json:"entries"`
	Warnings []string `json:"warnings,omitempty"`
}

// PathsOf is what an entry keeps of some drift.
func PathsOf(drift []machineconfig.Drift) (paths []string) {
	for _, d := range drift {
		paths = append(paths, d.Path)
	}
	return slices.Compact(paths)
}
