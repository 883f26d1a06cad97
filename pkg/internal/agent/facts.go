package agent

import (
	"time"

	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
	"rhel-upgrade/pkg/machineconfig"
)

// ForceFilePath makes MCD drain and reboot when it next starts, updates or is Degraded. An idle MCD leaves it lying.
const ForceFilePath = "/run/machine-config-daemon-force"

// Facts are what a host can say of itself quickly.
type Facts struct {
	Hostname   string `json:"hostname"`
	SystemUUID string `json:"systemUUID"`
	MachineID  string `json:"machineID"`
	BootID     string `json:"bootID"`
	OSTree     bool   `json:"ostree"`
	// Stopping says that a shutdown or reboot is under way.
	Stopping      bool `json:"stopping"`
	KubeletActive bool `json:"kubeletActive"`
	MCDRunning    bool `json:"mcdRunning"`
	// MCDValidated says that the MCD that is running has found the disk to match its config.
	MCDValidated bool `json:"mcdValidated"`
	// ForceFile says that ForceFilePath exists.
	ForceFile bool `json:"forceFile"`
	// Config is nil when the host has no currentconfig for MCD to use.
	Config *ConfigInfo `json:"config,omitempty"`
	Run    *Run        `json:"run,omitempty"`
	// Installing says that one of our units is at work right now.
	Installing bool `json:"installing"`
	Arm        *Arm `json:"arm,omitempty"`
}

// ConfigInfo identifies a rendered config.
type ConfigInfo struct {
	Name              string `json:"name"`
	Release           string `json:"release,omitempty"`
	ControllerVersion string `json:"controllerVersion,omitempty"`
	OSImageURL        string `json:"osImageURL,omitempty"`
}

// Phase is how far an install has come.
type Phase string

// The phases, in order, and then the two bad ends.
const (
	Stopping   Phase = "stopping"
	Installing Phase = "installing"
	Restoring  Phase = "restoring"
	Rebooting  Phase = "rebooting"
	// Mended is the end of a cut install that the next boot completed.
	Mended Phase = "mended"
	// Aborted means that no package changed and the services run again.
	Aborted Phase = "aborted"
	Failed  Phase = "failed"
)

// Run is the host's stored record of an install.
type Run struct {
	Version int           `json:"version"`
	To      release.Minor `json:"to"`
	Phase   Phase         `json:"phase"`
	// BootID is the boot in which the install last ran.
	BootID  string    `json:"bootID"`
	Started time.Time `json:"started"`
	// Changed is stored before the first package is touched.
	Changed bool `json:"changed"`
	// Config is the name of the config that the install was planned against.
	Config string `json:"config,omitempty"`
	// RequireEmpty makes the install give up if workloads are running.
	RequireEmpty bool `json:"requireEmpty,omitempty"`
	// Unattended says that nobody will come back to confirm and clean up.
	Unattended bool             `json:"unattended,omitempty"`
	Problem    *problem.Problem `json:"problem,omitempty"`
	// LookAgain marks an abort that a new plan may get past.
	LookAgain bool     `json:"lookAgain,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Complete reports whether only the reboot, or nothing, is left to the host.
func (r *Run) Complete() bool { return r != nil && (r.Phase == Rebooting || r.Phase == Mended) }

// Cut reports whether packages may be half installed.
func (r *Run) Cut() bool { return r != nil && r.Changed && !r.Complete() }

// Rebooted reports whether the host has booted into what was installed.
func (f *Facts) Rebooted() bool {
	return f.Run.Complete() && (f.Run.Phase == Mended || f.Run.BootID != f.BootID)
}

// Arm is the host's stored record that it waits for a release, or of why it could not install it.
type Arm struct {
	Version int              `json:"version"`
	To      release.Minor    `json:"to"`
	Problem *problem.Problem `json:"problem,omitempty"`
}

// Waiting reports whether the arm has yet to fire.
func (a *Arm) Waiting() bool { return a != nil && a.Problem == nil }

// Status is the facts and what takes longer to find out.
type Status struct {
	Facts
	OS      string `json:"os"`
	Kernel  string `json:"kernel"`
	Kubelet string `json:"kubelet"`
	Runtime string `json:"runtime"`
	// Skew is how many minors the installed kubelet is behind the config's release.
	Skew   *int                  `json:"skew"`
	Drift  []machineconfig.Drift `json:"drift"`
	Staged []release.Minor       `json:"staged,omitempty"`
}
