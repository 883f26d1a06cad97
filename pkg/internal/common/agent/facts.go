package agent

import (
	"cmp"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/machineconfig"
)

// ForceFilePath makes MCD drain and reboot when it next starts, updates or is Degraded. An idle MCD leaves it lying.
const ForceFilePath = "/run/machine-config-daemon-force"

// HoldPath keeps the kubelet and CRI-O from starting while an install is unfinished.
const HoldPath = "/etc/rhel-upgrade.hold"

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
	// MCDValidating says that it has yet to, and starts no update before it has.
	MCDValidating bool `json:"mcdValidating,omitempty"`
	// ForceFile says that ForceFilePath exists.
	ForceFile bool `json:"forceFile"`
	// Config is nil when the host has no currentconfig for MCD to use.
	Config *ConfigInfo    `json:"config,omitempty"`
	Run    *hoststate.Run `json:"run,omitempty"`
	// Installing says that one of our units is at work right now.
	Installing bool `json:"installing"`
	// Working names the process that this work has got to.
	Working string            `json:"working,omitempty"`
	Arm     *hoststate.Arm    `json:"arm,omitempty"`
	Staged  []release.Version `json:"staged,omitempty"`
	// Held says that the kubelet will not start, in this boot or any other, until an install is finished.
	Held bool `json:"held"`
	// Exiting has the kubelet and CRI-O, if they keep exiting.
	Exiting []Exit `json:"exiting,omitempty"`
	// FailedUnits have given up, and StartingUnits are not up yet.
	FailedUnits   []string `json:"failedUnits,omitempty"`
	StartingUnits []string `json:"startingUnits,omitempty"`
}

// InstallStatus is where the host stands with its install.
func (f *Facts) InstallStatus() hoststate.Status { return f.Run.Status(f.BootID, f.Installing) }

// InEffect reports whether it runs what that has installed.
func (f *Facts) InEffect() bool { return f.InstallStatus() == hoststate.InEffect }

// Overdue describes an install that has outlasted its limit, and is left running.
func (f *Facts) Overdue(limit hoststate.Timeout) *problem.Problem {
	return problem.New("the install has not ended after the %s of --install-timeout; it is waiting for %s", limit.Duration(), cmp.Or(f.Working, "nothing that can be named")).
		Then("nothing was killed: let that finish, or end it on the host, then run this again")
}

// Exit is a service that will not stay up.
type Exit struct {
	Unit      string `json:"unit"`
	LastError string `json:"lastError"`
}

// ConfigInfo identifies a rendered config.
type ConfigInfo struct {
	Name              string `json:"name"`
	Release           string `json:"release,omitempty"`
	ControllerVersion string `json:"controllerVersion,omitempty"`
	OSImageURL        string `json:"osImageURL,omitempty"`
}

// Status is the facts and what takes longer to find out.
type Status struct {
	Facts
	OS      string `json:"os"`
	Kernel  string `json:"kernel"`
	Kubelet string `json:"kubelet"`
	Runtime string `json:"runtime"`
	// Skew is how many minors the installed kubelet is behind the config's release.
	Skew  *int                  `json:"skew"`
	Drift []machineconfig.Drift `json:"drift"`
	// RollbackStatus is nil if the host keeps no earlier packages.
	RollbackStatus *RollbackStatus `json:"rollback,omitempty"`
}
