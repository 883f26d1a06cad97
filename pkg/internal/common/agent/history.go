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
	InPlace bool               `json:"inPlace,omitempty"`
	Changes []hoststate.Change `json:"changes,omitempty"`
	// Fixes are known to run. NeedsReboot are installed, and were not running when the host last looked.
	Fixes       []Advisory `json:"fixes,omitempty"`
	NeedsReboot []Advisory `json:"needsReboot,omitempty"`
	Reopens     []Advisory `json:"reopens,omitempty"`
	// Kernel is the one that it made the default, and KernelLeft the one that a rollback has turned away from.
	Kernel     string   `json:"kernel,omitempty"`
	KernelLeft string   `json:"kernelLeft,omitempty"`
	Restored   []string `json:"restored,omitempty"`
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
	if later.Outcome != "" { // the line of the boot that follows an install has none
		e.Outcome, e.Problem, e.State = later.Outcome, later.Problem, later.State
	}
	e.Kernel, e.KernelLeft = cmp.Or(later.Kernel, e.Kernel), cmp.Or(later.KernelLeft, e.KernelLeft)
	e.OutOfServiceSeconds = cmp.Or(later.OutOfServiceSeconds, e.OutOfServiceSeconds)
	if later.Outcome == "" { // that boot may erase a kernel
		e.Changes = append(slices.DeleteFunc(e.Changes, func(c hoststate.Change) bool { return slices.Contains(later.Changes, c) }), later.Changes...)
	} else if later.Changes != nil || later.Outcome == string(hoststate.GaveUp) {
		e.Changes, e.InPlace = later.Changes, later.InPlace
	}
	e.Fixes, e.Reopens = joined(e.Fixes, later.Fixes), joined(e.Reopens, later.Reopens)
	e.NeedsReboot = slices.DeleteFunc(joined(e.NeedsReboot, later.NeedsReboot), func(a Advisory) bool { return slices.Contains(IDsOf(e.Fixes), a.ID) })
}

// joined has each advisory once, as the later list has it.
func joined(earlier, later []Advisory) []Advisory {
	all := slices.Concat(later, earlier)
	slices.SortStableFunc(all, WorstFirst)
	return slices.CompactFunc(all, func(a, b Advisory) bool { return a.ID == b.ID })
}

// History is a host's entries, the oldest first.
type History struct {
	Entries  []Entry  `json:"entries"`
	Warnings []string `json:"warnings,omitempty"`
	// Installed has the builds that the host has now of the packages that a request's job has approved.
	Installed []Build `json:"installed,omitempty"`
}

// Changes is what a rollback has to know of the changes that a host has had.
type Changes struct {
	// Last is the last to have touched its packages, or nil. It stays that once it has been rolled back.
	Last *hoststate.ChangeRef `json:"last,omitempty"`
	// Undoable says that the host keeps the way back from that, and Undoing that it is halfway there.
	Undoable bool `json:"undoable,omitempty"`
	Undoing  bool `json:"undoing,omitempty"`
	// Since are later ones that have changed no package.
	Since []hoststate.ChangeRef `json:"since,omitempty"`
	// Earlier has the IDs of those before it that have not been rolled back.
	Earlier []string `json:"earlier,omitempty"`
}

// PathsOf is what an entry keeps of some drift.
func PathsOf(drift []machineconfig.Drift) (paths []string) {
	for _, d := range drift {
		paths = append(paths, d.Path)
	}
	return slices.Compact(paths)
}
