// Package lifecycle is the one place that decides what may happen to a node. It does no I/O and has no clock.
package lifecycle

// State is where a node stands. docs/architecture.md says what each means.
type State string

// The states, in the order of an upgrade, and then those of the other errands.
const (
	Unidentified        State = "unidentified"
	Unleased            State = "unleased"
	Held                State = "held"
	Dropped             State = "dropped"
	Busy                State = "busy"
	Unplanned           State = "unplanned"
	Unstaged            State = "unstaged"
	Drifted             State = "drifted"
	AwaitingMCO         State = "awaiting-mco"
	StaleRecord         State = "stale-record"
	AwaitingEvictedPods State = "awaiting-evicted-pods"
	AwaitingNeighbour   State = "awaiting-neighbour"
	Queued              State = "queued"
	Admitted            State = "admitted"
	Readmitted          State = "readmitted"
	Cordoned            State = "cordoned"
	Drained             State = "drained"
	AdmittedInPlace     State = "admitted-in-place"
	Counted             State = "counted"
	Installing          State = "installing"
	Rebooting           State = "rebooting"
	Unconfirmed         State = "unconfirmed"
	Unhealthy           State = "unhealthy"
	Confirmed           State = "confirmed"
	ConfirmedInPlace    State = "confirmed-in-place"
	HookOwed            State = "hook-owed"
	Recovering          State = "recovering"
	Soaking             State = "soaking"
	Returned            State = "returned"
	HasLeftovers        State = "has-leftovers"
	Settled             State = "settled"

	Unarmed    State = "unarmed"
	Identified State = "identified"
)

// StateOf reads a node's state. It does not matter which run left the node that way.
func StateOf(o Observation) State {
	leased := o.Lease == LeaseOurs || o.Errand.OnlyReads()
	// An earlier run's work is not this one's to finish until it has been planned for, and so put to the admin.
	inHand := (o.Record != NoRecord || o.HookOwed) && (o.TookOut || o.Reached >= AtPlanned)
	switch {
	case o.Reached == AtEnd:
		return Settled
	case o.Reached == AtStart:
		return Unidentified
	case !leased && o.Lease == LeaseTheirs:
		return Held
	case !leased && o.Lease == LeaseLost && o.Errand == ToUpgrade && inHand:
		return Dropped
	case !leased:
		return Unleased
	case o.Errand == ToUpgrade:
		return upgradeState(o)
	case o.HostBusy && o.Install == NoInstall && o.Errand.needsQuietHost():
		return Busy
	case o.Errand.OneShot():
		return Identified
	case o.Reached < AtPlanned:
		return Unplanned
	case o.Errand == ToArm:
		return Unarmed
	case o.Errand == ToStage && o.Work != NoWork && o.Reached < AtStaged:
		return Unstaged
	}
	return Settled
}

func upgradeState(o Observation) State {
	switch {
	case o.Reached == AtReturned:
		return afterwards(o)
	case o.Reached < AtPlanned && o.HostBusy && o.Install == NoInstall:
		return Busy
	case o.Reached < AtPlanned:
		return Unplanned
	case o.Install == InstallRunning:
		return Installing
	case o.Install == InstallRebooting:
		return Rebooting
	case o.Reached == AtConfirmed && o.Record == RecordInPlace:
		return ConfirmedInPlace
	case o.Reached == AtConfirmed && (o.Record != NoRecord || o.Install == InstallBooted):
		return Confirmed
	case o.Reached == AtConfirmed:
		return afterwards(o)
	case o.Install == InstallBooted:
		return Unconfirmed
	case o.Work != NoWork && o.Reached < AtStaged:
		return Unstaged
	case o.Obstacle == ObstacleDrift:
		return Drifted
	case o.Obstacle == ObstacleMCO:
		return AwaitingMCO
	case o.Work != NoWork && o.Displaced && o.Reached == AtStaged && o.Record == NoRecord:
		return AwaitingEvictedPods
	case o.Work == InPlace:
		return onTheWayInPlace(o)
	case o.Work == Disruptive:
		return onTheWayOut(o)
	case o.Record != NoRecord:
		return Unconfirmed
	case !o.Healthy:
		return Unhealthy
	}
	return afterwards(o)
}

func onTheWayOut(o Observation) State {
	switch {
	case o.Reached == AtDrained:
		return Drained
	case o.Reached == AtCordoned:
		return Cordoned
	case o.Record == RecordStale:
		return StaleRecord
	case o.Reached == AtStaged && o.HeldBack:
		return AwaitingNeighbour
	case o.Reached == AtStaged:
		return Queued
	case o.Record == RecordBinding:
		return Readmitted
	}
	return Admitted
}

func onTheWayInPlace(o Observation) State {
	switch {
	case o.Reached == AtCordoned:
		return Counted
	case o.Record == RecordStale:
		return StaleRecord
	case o.Reached == AtStaged:
		return Queued
	}
	return AdmittedInPlace
}

func afterwards(o Observation) State {
	switch {
	case o.HookOwed:
		return HookOwed
	case o.Watch == OfWorkloads:
		return Recovering
	case o.Watch == OfSoak:
		return Soaking
	case o.Reached == AtReturned:
		return Returned
	case o.Leftovers:
		return HasLeftovers
	}
	return Settled
}
