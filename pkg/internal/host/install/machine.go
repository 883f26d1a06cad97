// Package install is the one place that decides what an install and a boot do to a host.
//
// The decisions are pure functions: OnRequest, OnBoot, OnFailure and FootprintOf, with the lists in steps.go.
// The rest carries them out on a Machine, which is the real host or one in memory. The package does no I/O of its own.
package install

import (
	"context"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// Machine is a host, as far as the installer needs it. The power can go between any two calls.
type Machine interface {
	Read() (Disk, error)
	// Activity asks the service manager.
	Activity(ctx context.Context) (Activity, error)

	// SaveRun and SaveArm remove the record if they are given nil.
	SaveRun(run *hoststate.Run) error
	SaveArm(arm *hoststate.Arm) error
	RemoveSet(to release.Version) error
	// Converge adds what a footprint has and the host lacks, and removes the rest.
	Converge(ctx context.Context, footprint Footprint) error

	// Do takes a step of a run. The outcome counts even with an error.
	Do(ctx context.Context, step Step, run hoststate.Run) (Outcome, error)
	// Limit returns a context that ends after a time, and with it whatever the steps have started.
	Limit(ctx context.Context, timeout hoststate.Timeout) (limited context.Context, stop func())
}

// Disk is what a host has stored. The records are never changed in place.
type Disk struct {
	Run    *hoststate.Run
	Arm    *hoststate.Arm
	Staged []release.Version

	// The rest is only read. Config is zero unless the host is armed and has one.
	BootID string
	Config Config
}

// Config is the machine config that the host has booted with.
type Config struct {
	Name    string
	Release release.Version
	// RebootedInto says that MCD, having had the node drained, ended the last boot for it. It is looked for only if a patch arming asks.
	RebootedInto bool
}

// Activity is what goes on at the host just now.
type Activity struct {
	// AtWork says that one of our units is.
	AtWork       bool
	ShuttingDown bool
}

// Outcome is what a step has found out.
type Outcome struct {
	Warnings []string
	// LookAgain marks a failure that a new plan may get past. RebootReasons are those against an install in place.
	LookAgain     bool
	RebootReasons []string
	// Untouched marks a failure of ChangePackages that is known to have changed nothing.
	Untouched bool
	// Kernels are what a rollback leaves for the next boot to erase.
	Kernels []hoststate.Change
	// Promise is what only a reboot will make true.
	Promise *hoststate.Promise
	// NeedsReboot says that the boot that installs the set cannot go on with it.
	NeedsReboot bool
	// Problem keeps the run from being confirmed, though the step has not failed.
	Problem *problem.Problem
}
