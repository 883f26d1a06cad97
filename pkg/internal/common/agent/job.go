package agent

import (
	"cmp"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/machineconfig"
)

// Job is everything a host needs to know of the cluster and of the admin's wishes. It holds secrets.
type Job struct {
	To release.Minor `json:"to"`
	// Patch is that of an arming. Its set lies apart from the minor's, so that both can be staged.
	Patch    int            `json:"patch,omitempty"`
	Packages PackageOptions `json:"packages"`
	// Change is the ID of the run's. A set that a run has staged for itself binds that change alone.
	Change string `json:"change,omitempty"`
	// Command tells this one from the others of that change, and OutOfService says that the node should not be kept waiting.
	Command      string `json:"command,omitempty"`
	OutOfService bool   `json:"outOfService,omitempty"`
	// Fresh resolves anew even if a set is staged. What it stages binds later runs too.
	Fresh           bool              `json:"fresh,omitempty"`
	InstallTimeout  hoststate.Timeout `json:"installTimeout,omitzero"`
	RollbackOptions RollbackOptions   `json:"rollback"`
	// Arming says that the set is for the MCO's reboot.
	Arming bool `json:"arming,omitempty"`
	// Rollback makes this the job of returning to the packages from before the last upgrade.
	Rollback bool `json:"back,omitempty"`
	// Undo is the ID of the only change that it may undo.
	Undo string `json:"undo,omitempty"`
	// Named says that the admin has named this node or that change, and has not left the choice to us.
	Named bool `json:"named,omitempty"`
	// Record is that of Run, if going back must undo that upgrade and no earlier one.
	Record time.Time `json:"record,omitzero"`
	// Approved is the only transaction that may be planned, if it is not nil.
	Approved *[]hoststate.Change `json:"approved,omitempty"`
	// RebootApproved says that the saved plan has a reboot for the node.
	RebootApproved bool `json:"rebootApproved,omitempty"`
	// InPlace asks for an install with no reboot, where that is safe.
	InPlace bool `json:"inPlace,omitempty"`

	Proxy          Proxy    `json:"proxy"`
	CABundle       string   `json:"caBundle,omitempty"`
	NoTLSVerify    bool     `json:"noTLSVerify,omitempty"`
	Images         []string `json:"images,omitempty"`
	CourtesyImages []string `json:"courtesyImages,omitempty"`

	// NextConfig is the config of release To that the MCO has yet to write.
	NextConfig []byte `json:"nextConfig,omitempty"`
	// FallbackConfig is what MCD validates when the host has no currentconfig.
	FallbackConfig []byte `json:"fallbackConfig,omitempty"`
}

// Target names its staged set.
func (j Job) Target() release.Version { return release.Version{Minor: j.To, Patch: j.Patch} }

// PackageOptions shape the transaction. They are stored with a staged set.
type PackageOptions struct {
	Add             []string         `json:"add,omitempty"`
	Exclude         []string         `json:"exclude,omitempty"`
	EnableRepos     []string         `json:"enableRepos,omitempty"`
	DisableRepos    []string         `json:"disableRepos,omitempty"`
	AllowErase      []string         `json:"allowErase,omitempty"`
	WithoutDrivers  []string         `json:"withoutDrivers,omitempty"`
	Overrides       []release.Change `json:"overrides,omitempty"`
	NoOSUpdates     bool             `json:"noOSUpdates,omitempty"`
	NoGPGCheck      bool             `json:"noGPGCheck,omitempty"`
	DisableExcludes bool             `json:"disableExcludes,omitempty"`
	Patching        Patching         `json:"patching,omitzero"`
}

// Waivers lists the options among these that do without a check.
func (o PackageOptions) Waivers() []string {
	waivers := spelled(option{"--allow-erase", o.AllowErase}, option{"--without-driver", o.WithoutDrivers})
	if o.DisableExcludes {
		waivers = append(waivers, "--disable-excludes")
	}
	if o.NoGPGCheck {
		waivers = append(waivers, "--no-gpg-check")
	}
	return waivers
}

// WithoutWaivers is what these choose, with nothing let through.
func (o PackageOptions) WithoutWaivers() PackageOptions {
	o.AllowErase, o.WithoutDrivers, o.DisableExcludes, o.NoGPGCheck = nil, nil, false, false
	return o
}

// RollbackOptions are the admin's choices about going back.
type RollbackOptions struct {
	// Require refuses an upgrade that could not be rolled back, and Forgo keeps no packages for that.
	Require bool `json:"require,omitempty"`
	Forgo   bool `json:"forgo,omitempty"`
	// OnFailure goes back unasked.
	OnFailure bool `json:"onFailure,omitempty"`
	// AllowDowngrade names what may go back although Red Hat does not support that.
	AllowDowngrade []string `json:"allowDowngrade,omitempty"`
}

// RollbackStatus says whether there is a way back from an upgrade.
type RollbackStatus struct {
	Possible bool `json:"possible"`
	// Reason says why there is none.
	Reason string `json:"reason,omitempty"`
	// Bytes is the disk space that the earlier packages take.
	Bytes int64 `json:"bytes"`
	// Unsupported lists what --allow-downgrade has to name.
	Unsupported []string `json:"unsupported,omitempty"`
}

// Open reports whether a rollback is known to be possible.
func (w *RollbackStatus) Open() bool { return w != nil && w.Possible }

// Proxy is the route to registries.
type Proxy struct {
	HTTP    string `json:"http,omitempty"`
	HTTPS   string `json:"https,omitempty"`
	NoProxy string `json:"noProxy,omitempty"`
}

// OverriddenBy takes each value that is given in place of p's, or with onlyIfUnset only if p has no proxy at all.
func (p Proxy) OverriddenBy(given Proxy, onlyIfUnset bool) Proxy {
	if onlyIfUnset && p.HTTP+p.HTTPS != "" {
		return p
	}
	return Proxy{HTTP: cmp.Or(given.HTTP, p.HTTP), HTTPS: cmp.Or(given.HTTPS, p.HTTPS), NoProxy: cmp.Or(given.NoProxy, p.NoProxy)}
}

// Staging is the outcome of a request that stores or removes something on the host.
type Staging struct {
	Changed  bool     `json:"changed"`
	Warnings []string `json:"warnings,omitempty"`
	// RollbackStatus replaces the plan's, which was made before the download.
	RollbackStatus *RollbackStatus `json:"rollback,omitempty"`
	// RebootReasons are what the downloaded files show against an install in place.
	RebootReasons []string `json:"rebootReasons,omitempty"`
	// Errata is how the host stands at the end of a run that has asked for some.
	Errata *Errata `json:"errata,omitempty"`
	// Waiting is the newest set that the host has staged afterwards, or nil.
	Waiting *Staged `json:"waiting,omitempty"`
	// Arm is the host's afterwards.
	Arm *hoststate.Arm `json:"arm,omitempty"`
}

// Staged describes a set that is yet to be installed.
type Staged struct {
	To       release.Minor `json:"to"`
	Since    time.Time     `json:"since"`
	Packages int           `json:"packages"`
	// Patching is as the options say it.
	Patching string `json:"patching,omitempty"`
	// Change is the ID of the one that has staged it.
	Change string `json:"change,omitempty"`
}

// Examination says whether a host could be left as it is.
type Examination struct {
	// Faults is empty if it could.
	Faults      []string `json:"faults,omitempty"`
	CanRollBack bool     `json:"canRollBack"`
}

// Inspection is the outcome of a verify or repair request.
type Inspection struct {
	Config   string                `json:"config"`
	Drift    []machineconfig.Drift `json:"drift"`
	Warnings []string              `json:"warnings,omitempty"`
	// Backup is the host's directory with copies of what a repair replaced.
	Backup string `json:"backup,omitempty"`
}
