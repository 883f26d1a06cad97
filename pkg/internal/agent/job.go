package agent

import (
	"cmp"
	"time"

	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
	"rhel-upgrade/pkg/machineconfig"
)

// Job is everything a host needs to know of the cluster and of the admin's wishes. It holds secrets.
type Job struct {
	To       release.Minor  `json:"to"`
	Packages PackageOptions `json:"packages"`
	// Fresh resolves anew even if a set is staged.
	Fresh          bool            `json:"fresh,omitempty"`
	InstallTimeout Timeout         `json:"installTimeout,omitzero"`
	Rollback       RollbackOptions `json:"rollback"`
	// Back makes this the job of returning to the packages from before the last upgrade.
	Back bool `json:"back,omitempty"`
	// Named says that the admin chose this node by its name, and not as one of many.
	Named bool `json:"named,omitempty"`
	// Record is that of Run, if going back must undo that upgrade and no earlier one.
	Record time.Time `json:"record,omitzero"`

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

// PackageOptions shape the transaction. They are stored with a staged set.
type PackageOptions struct {
	Add             []string         `json:"add,omitempty"`
	Exclude         []string         `json:"exclude,omitempty"`
	EnableRepos     []string         `json:"enableRepos,omitempty"`
	DisableRepos    []string         `json:"disableRepos,omitempty"`
	AllowErase      []string         `json:"allowErase,omitempty"`
	Overrides       []release.Change `json:"overrides,omitempty"`
	NoOSUpdates     bool             `json:"noOSUpdates,omitempty"`
	NoGPGCheck      bool             `json:"noGPGCheck,omitempty"`
	DisableExcludes bool             `json:"disableExcludes,omitempty"`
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

// Way says whether there is a way back from an upgrade.
type Way struct {
	Possible bool `json:"possible"`
	// Reason says why there is none.
	Reason string `json:"reason,omitempty"`
	// Bytes is the disk space that the earlier packages take.
	Bytes int64 `json:"bytes"`
	// Unsupported lists what --allow-downgrade has to name.
	Unsupported []string `json:"unsupported,omitempty"`
}

// Open reports whether a rollback is known to be possible.
func (w *Way) Open() bool { return w != nil && w.Possible }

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

// Action is what a transaction does to a package.
type Action string

// The actions.
const (
	Install   Action = "install"
	Upgrade   Action = "upgrade"
	Downgrade Action = "downgrade"
	Erase     Action = "erase"
)

// Change is one line of a transaction. From and To are [epoch:]version-release.
type Change struct {
	Action Action `json:"action"`
	Name   string `json:"name"`
	Arch   string `json:"arch"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	Repo   string `json:"repo,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
	// Dependency marks a new package that only comes because another needs it.
	Dependency bool `json:"dependency,omitempty"`
	// ReplacedBy names the package that obsoletes an erased one.
	ReplacedBy string `json:"replacedBy,omitempty"`
}

// Plan is what a job would do to a host.
type Plan struct {
	To             release.Minor         `json:"to"`
	Changes        []Change              `json:"changes,omitempty"`
	DownloadBytes  int64                 `json:"downloadBytes"`
	StagedAt       time.Time             `json:"stagedAt,omitzero"`
	Overwrites     []string              `json:"overwrites,omitempty"`
	Drift          []machineconfig.Drift `json:"drift,omitempty"`
	Images         []string              `json:"images,omitempty"`
	CourtesyImages []string              `json:"courtesyImages,omitempty"`
	Settings       []string              `json:"settings,omitempty"`
	// Streams are the dnf modules that the packages need enabled, as name:stream.
	Streams []string `json:"streams,omitempty"`
	// Back says that the plan is a rollback's. An upgrade's has Rollback instead, if it changes packages.
	Back     bool `json:"back,omitempty"`
	Rollback *Way `json:"rollback,omitempty"`
	// Undoes is when the upgrade was staged that a rollback undoes.
	Undoes time.Time `json:"undoes,omitzero"`
	// RebootReasons say what runs that is not what is installed.
	RebootReasons []string           `json:"rebootReasons,omitempty"`
	Warnings      []string           `json:"warnings,omitempty"`
	Problems      []*problem.Problem `json:"problems,omitempty"`
}

// Disruptive reports whether the plan needs a drain and a reboot.
func (p *Plan) Disruptive() bool { return len(p.Changes)+len(p.RebootReasons) > 0 }

// Staging is the outcome of a request that stores or removes something on the host.
type Staging struct {
	Changed  bool     `json:"changed"`
	Warnings []string `json:"warnings,omitempty"`
	// Rollback replaces the plan's, which was made before the download.
	Rollback *Way `json:"rollback,omitempty"`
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
