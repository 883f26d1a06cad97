package install

import (
	"slices"

	"rhel-upgrade/pkg/internal/common/hoststate"
)

// Step is one thing to do to a host.
type Step string

// The steps that a Machine takes.
const (
	// StartUnit begins the unit that runs Install, which outlives the request.
	StartUnit Step = "start-unit"
	// BeginAtBoot clears away what a power cut leaves, and notes which units are enabled.
	BeginAtBoot Step = "begin-at-boot"

	// Load reads the set, and gives up unless the host is still as it was planned for.
	Load Step = "load"
	// LoadArmed takes whatever of it still fits, as nobody is there to agree to a new plan.
	LoadArmed Step = "load-armed"
	// LoadInterrupted works out what is left to do, and lets nothing stand in the way.
	LoadInterrupted Step = "load-interrupted"
	// CheckInPlace gives up if the packages need a reboot after all.
	CheckInPlace Step = "check-in-place"

	// HoldServices keeps the kubelet and CRI-O from starting for the rest of this boot.
	HoldServices Step = "hold-services"
	// StopServices stops them and MCD, and gives up if that would disturb a workload or an update.
	StopServices  Step = "stop-services"
	StartServices Step = "start-services"

	// KeepEdits copies the config files that the admin has edited.
	KeepEdits      Step = "keep-edits"
	ChangePackages Step = "change-packages"
	FinishPackages Step = "finish-packages"

	// RecordInDnf stores what dnf would have, had it taken the packages from the repositories.
	RecordInDnf   Step = "record-in-dnf"
	ApplySettings Step = "apply-settings"
	RestoreConfig Step = "restore-config"
	// CheckBoot makes sure that the host has the config's programs, and an initramfs for the old kernel and the new.
	// The new one then becomes the default.
	CheckBoot Step = "check-boot"

	// KeepWayBack makes the staged set's way back the host's.
	KeepWayBack Step = "keep-way-back"
	// Conclude puts the packages on the disk, turns the kept set, and tells the history.
	Conclude      Step = "conclude"
	RecordFailure Step = "record-failure"

	Reboot Step = "reboot"
	// StartNewUnits is for a boot that goes on, whose jobs were queued before those units existed.
	StartNewUnits Step = "start-new-units"
	// CheckPromise sees whether the reboot has brought the kernel and the fixes that it was for, and tells the history.
	CheckPromise Step = "check-promise"
	EraseKernels Step = "erase-kernels"
)

// The steps that only change the records. notes says how.
const (
	noteInstalling    Step = "note-installing"
	noteRestoring     Step = "note-restoring"
	noteRebooting     Step = "note-rebooting"
	noteMended        Step = "note-mended"
	noteInstalled     Step = "note-installed"
	noteChecked       Step = "note-checked"
	noteKernelsErased Step = "note-kernels-erased"
)

// stepsOfUnit are those of a requested run.
func stepsOfUnit(run *hoststate.Run) []Step {
	if run.InPlace { // MCD is watching, so there is no host setting and no managed file
		return []Step{
			Load, CheckInPlace,
			KeepEdits, noteInstalling, ChangePackages, RecordInDnf,
			Conclude, noteInstalled,
		}
	}
	load, change := Load, ChangePackages
	if run.Changed {
		load, change = LoadInterrupted, FinishPackages
	}
	return slices.Concat(
		[]Step{load, HoldServices, StopServices},
		installing(change),
		ending(true),
	)
}

// stepsAtBoot come before the kubelet has started, so there is nothing to stop. Their ending depends on what they load.
func stepsAtBoot(load, change Step) []Step {
	return slices.Concat([]Step{BeginAtBoot, HoldServices, load}, installing(change))
}

func installing(change Step) []Step {
	return []Step{
		KeepEdits, noteInstalling, change,
		noteRestoring, RecordInDnf, ApplySettings, RestoreConfig,
		CheckBoot,
	}
}

// ending records the end before the reboot is asked for, so that no later boot can ask for it again.
func ending(reboot bool) []Step {
	if reboot {
		return []Step{Conclude, noteRebooting, Reboot}
	}
	return []Step{Conclude, noteMended, StartNewUnits}
}

var notes = map[Step]func(Disk) Disk{
	noteInstalling: func(d Disk) Disk {
		return d.withRun(func(run *hoststate.Run) { run.Phase, run.Changed = hoststate.Installing, true })
	},
	noteRestoring: func(d Disk) Disk {
		return d.withRun(func(run *hoststate.Run) { run.Phase = hoststate.Restoring })
	},
	noteRebooting: func(d Disk) Disk { return d.completed(hoststate.Rebooting) },
	noteMended:    func(d Disk) Disk { return d.completed(hoststate.Mended) },
	noteInstalled: func(d Disk) Disk { return d.completed(hoststate.Installed) },
	noteChecked: func(d Disk) Disk {
		return d.withRun(func(run *hoststate.Run) { run.Promise = nil })
	},
	noteKernelsErased: func(d Disk) Disk {
		return d.withRun(func(run *hoststate.Run) { run.Kernels = nil })
	},
}
