// Package hoststate is what a host stores of an install and an arming, and the status that both sides read from it. It does no I/O.
package hoststate

import (
	"cmp"
	"time"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// Phase is how far an install has come.
type Phase string

// The phases, in order, and then the two bad ends.
const (
	Stopping   Phase = "stopping"
	Installing Phase = "installing"
	Restoring  Phase = "restoring"
	Rebooting  Phase = "rebooting"
	// Mended is the end of an interrupted install that the next boot completed.
	Mended Phase = "mended"
	// Installed is the end of an install in place.
	Installed Phase = "installed"
	// GaveUp means that no package changed and the services run again.
	GaveUp Phase = "aborted"
	Failed Phase = "failed"
)

// Run is the host's stored record of an install.
type Run struct {
	Version int           `json:"version"`
	To      release.Minor `json:"to"`
	// Patch is that of the arming whose set it installs.
	Patch int   `json:"patch,omitempty"`
	Phase Phase `json:"phase"`
	// BootID is the boot in which the install last ran.
	BootID  string    `json:"bootID"`
	Started time.Time `json:"started"`
	// Changed is stored before the first package is touched.
	Changed bool `json:"changed"`
	// Config is the name of the config that the install was planned against.
	Config string `json:"config,omitempty"`
	// RequireEmpty makes the install give up if workloads are running.
	RequireEmpty bool `json:"requireEmpty,omitempty"`
	// Staying names pods that do not count as such, since no cordon keeps them away.
	Staying []string `json:"staying,omitempty"`
	// Unattended says that nobody will come back to confirm and clean up.
	Unattended bool             `json:"unattended,omitempty"`
	Problem    *problem.Problem `json:"problem,omitempty"`
	// LookAgain marks an abort that a new plan may get past.
	LookAgain bool     `json:"lookAgain,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`

	// Rollback installs the kept set in place of the staged one.
	Rollback bool `json:"rollback,omitempty"`
	// Record tells the Node's record that the install is part of from any other.
	Record time.Time `json:"record,omitzero"`
	// Timeout limits an attempt at boot, and Hung says that one ran into it. No later boot tries again.
	Timeout Timeout `json:"timeout,omitzero"`
	Hung    bool    `json:"hung,omitempty"`
	// Kernels are packages that a rollback has yet to erase, once the host has booted without them.
	Kernels []Change `json:"kernels,omitempty"`
	// Promise is what the boot that follows the install has yet to check.
	Promise *Promise `json:"promise,omitempty"`
	// InPlace installs under the running kubelet, and does not reboot.
	InPlace bool `json:"inPlace,omitempty"`
	// RebootReasons say why the host would not, after all.
	RebootReasons []string `json:"rebootReasons,omitempty"`
	// Entry names the history's entry for the install.
	Entry  string `json:"entry,omitempty"`
	Author Author `json:"author,omitzero"`
}

// Target names its staged set.
func (r *Run) Target() release.Version { return release.Version{Minor: r.To, Patch: r.Patch} }

// Promise is what an install says that its reboot will bring.
type Promise struct {
	// Kernel has to run, unless it is empty.
	Kernel string `json:"kernel,omitempty"`
	// Advisories have their fix installed. They go into the history's Entry once it runs.
	Advisories []string `json:"advisories,omitempty"`
	Entry      string   `json:"entry"`
}

// DefaultInstallTimeout also holds for state that names no limit.
const DefaultInstallTimeout = time.Hour

// Timeout is an install's limit, stored as "1h0m0s".
type Timeout time.Duration

// Duration is never zero.
func (t Timeout) Duration() time.Duration { return cmp.Or(time.Duration(t), DefaultInstallTimeout) }

// MarshalText implements encoding.TextMarshaler.
func (t Timeout) MarshalText() ([]byte, error) { return []byte(time.Duration(t).String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (t *Timeout) UnmarshalText(text []byte) error {
	duration, err := time.ParseDuration(string(text))
	*t = Timeout(duration)
	return err
}
