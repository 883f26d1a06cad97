package install

import (
	"rhel-upgrade/pkg/internal/common/hoststate"
)

// Footprint is all that has to be on a host beside its records and sets.
type Footprint struct {
	Hold Hold
	// StayOnKernel has every boot take the running kernel, as a new one may lack its initramfs.
	StayOnKernel bool
	// BootUnit has the next boot run Boot, for up to BootTimeout. The disk space in reserve for the records lasts as long.
	BootUnit    bool
	BootTimeout hoststate.Timeout
	// Program is the copy that the units run.
	Program bool
}

// Hold says how long the kubelet and CRI-O are kept from starting.
type Hold int

// The holds.
const (
	NoHold Hold = iota
	// HoldThisBoot leaves in place the one of HoldServices, which ends with the boot.
	HoldThisBoot
	HoldEveryBoot
)

// FootprintOf says what has to be on a host with these records.
func FootprintOf(d Disk) Footprint {
	f := Footprint{Program: d.Run != nil || d.Arm.Waiting() || len(d.Staged) > 0}
	switch d.status() {
	case hoststate.Requested:
		f.Hold, f.BootUnit = HoldThisBoot, true
	case hoststate.Interrupted:
		f.Hold, f.BootUnit, f.StayOnKernel = HoldEveryBoot, true, true
	case hoststate.AwaitingReboot, hoststate.InEffect:
		f.BootUnit = d.Run.Promise != nil || len(d.Run.Kernels) > 0 || d.Run.Unattended // for the boot to check, to erase, or to tidy up
	}
	if f.BootUnit {
		f.BootTimeout = hoststate.Timeout(d.Run.Timeout.Duration())
	}
	if d.Arm.Waiting() {
		f.BootUnit = true
		f.BootTimeout = max(f.BootTimeout, hoststate.Timeout(d.Arm.Timeout.Duration()))
	}
	return f
}

// onTheWayTo is what the host needs while its records may still be either.
//
// The boot unit comes before a record that needs it. The hold comes only after, so that it never lasts into a boot
// with no record of what would end it. The new kernel is let boot before the record says that it has.
func (f Footprint) onTheWayTo(next Footprint) Footprint {
	if next.BootUnit {
		f.BootUnit, f.BootTimeout, f.Program = true, next.BootTimeout, true
	}
	f.StayOnKernel = f.StayOnKernel && next.StayOnKernel
	return f
}
