package agent

import (
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/machineconfig"
)

// Plan is what a job would do to a host.
type Plan struct {
	To    release.Minor `json:"to"`
	Patch int           `json:"patch,omitempty"`
	// NewMinor says that the host's kubelet or CRI-O is of an earlier minor.
	NewMinor bool `json:"newMinor,omitempty"`
	// Arming says that the changes are for the MCO's reboot.
	Arming         bool                  `json:"arming,omitempty"`
	Changes        []hoststate.Change    `json:"changes,omitempty"`
	DownloadBytes  int64                 `json:"downloadBytes"`
	StagedAt       time.Time             `json:"stagedAt,omitzero"`
	Overwrites     []string              `json:"overwrites,omitempty"`
	Drift          []machineconfig.Drift `json:"drift,omitempty"`
	Images         []string              `json:"images,omitempty"`
	CourtesyImages []string              `json:"courtesyImages,omitempty"`
	Settings       []string              `json:"settings,omitempty"`
	// Streams are the dnf modules that the packages need enabled, as name:stream.
	Streams []string `json:"streams,omitempty"`
	// Waived has the options of the staged set that do without a check, and hold for this job too.
	Waived []string `json:"waived,omitempty"`
	// StaleSet says that the host has staged files that no run will install.
	StaleSet bool `json:"staleSet,omitempty"`
	// Rollback says that the plan is a rollback's. An upgrade's has RollbackStatus instead, if it changes packages.
	Rollback       bool            `json:"back,omitempty"`
	RollbackStatus *RollbackStatus `json:"rollback,omitempty"`
	// Undoes is when the upgrade was staged that a rollback undoes.
	Undoes time.Time `json:"undoes,omitzero"`
	Errata *Errata   `json:"errata,omitempty"`
	// Kernel is the one that the install makes the default, and that the node then has to run.
	Kernel string `json:"kernel,omitempty"`
	// UsualSeconds is how long the host's own last upgrades kept it out of service.
	UsualSeconds float64 `json:"usualSeconds,omitempty"`
	// InPlace says that the changes need no drain and no reboot.
	InPlace bool `json:"inPlace,omitempty"`
	// RebootReasons say what runs that is not what is installed, or why the changes cannot be made in place.
	RebootReasons []string           `json:"rebootReasons,omitempty"`
	Warnings      []string           `json:"warnings,omitempty"`
	Problems      []*problem.Problem `json:"problems,omitempty"`
}

// Target is the release that it is for.
func (p *Plan) Target() release.Version { return release.Version{Minor: p.To, Patch: p.Patch} }

// Installs reports whether the host has to be staged and changed.
func (p *Plan) Installs() bool { return len(p.Changes)+len(p.RebootReasons) > 0 }

// Disruptive reports whether that needs a drain and a reboot.
func (p *Plan) Disruptive() bool { return p.Installs() && !p.InPlace }
