package hoststate

// Status is where a host stands with an install.
type Status int

// The statuses.
const (
	// Idle has no record of one.
	Idle Status = iota
	// Requested has changed no package so far.
	Requested
	// EndedUnchanged has given up before it changed any.
	EndedUnchanged
	// Running and Interrupted may have packages half installed. They differ in whether a unit of ours is at work.
	Running
	Interrupted
	// AwaitingReboot has them all in, and still runs the old ones.
	AwaitingReboot
	// InEffect runs what was installed.
	InEffect
)

// Status is that of a host with this record, which may be nil, in a boot.
func (r *Run) Status(boot string, atWork bool) Status {
	switch {
	case r == nil:
		return Idle
	case r.Phase == Rebooting && r.BootID == boot:
		return AwaitingReboot
	case r.Phase == Rebooting, r.Phase == Mended, r.Phase == Installed:
		return InEffect
	case r.Changed && atWork:
		return Running
	case r.Changed:
		return Interrupted
	case r.Ended():
		return EndedUnchanged
	}
	return Requested
}

// HalfInstalled reports whether packages may be, which is the same in every boot.
func (r *Run) HalfInstalled() bool { return r.Status("", false) == Interrupted }

// Complete reports whether only the reboot, or nothing, is left to the host.
func (r *Run) Complete() bool { return r.Status("", false) >= AwaitingReboot }

// Ended reports whether the install has recorded its result, good or bad.
func (r *Run) Ended() bool {
	return r.Phase != Stopping && r.Phase != Installing && r.Phase != Restoring
}
