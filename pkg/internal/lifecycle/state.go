// Package lifecycle is the one place that decides what may happen to a node. It does no I/O and has no clock.
package lifecycle

// State is where a node stands. docs/architecture.md says what each means.
type State string

// The states, in the order of an upgrade, and then those of the other errands.
const (
	Unidentified     State = "unidentified"
	Unleased         State = "unleased"
	Held             State = "held"
	Dropped          State = "dropped"
	Busy             State = "busy"
	Unplanned        State = "unplanned"
	Unstaged         State = "unstaged"
	Drifted          State = "drifted"
	AwaitingMCO      State = "awaiting-mco"
	Stray            State = "stray"
	PutBack          State = "put-back"
	Queued           State = "queued"
	Admitted         State = "admitted"
	Readmitted       State = "readmitted"
	Cordoned         State = "cordoned"
	Drained          State = "drained"
	AdmittedInPlace  State = "admitted-in-place"
	Counted          State = "counted"
	Installing       State = "installing"
	Rebooting        State = "rebooting"
	Unconfirmed      State = "unconfirmed"
	Unhealthy        State = "unhealthy"
	Confirmed        State = "confirmed"
	ConfirmedInPlace State = "confirmed-in-place"
	HookOwed         State = "hook-owed"
	Recovering       State = "recovering"
	Soaking          State = "soaking"
	Returned         State = "returned"
	Untidy           State = "untidy"
	Settled          State = "settled"

	Unarmed    State = "unarmed"
	Armed      State = "armed"
	Unverified State = "unverified"
	Unrepaired State = "unrepaired"
	Unaborted  State = "unaborted"
	Keeping    State = "keeping"
	Unread     State = "unread"
)

// Errand is what the admin asked for.
type Errand string

// The errands, named as their commands are. A rollback is an upgrade in the other direction, through the same states.
const (
	ToUpgrade Errand = "upgrade"
	ToPlan    Errand = "plan"
	ToStage   Errand = "stage"
	ToArm     Errand = "arm"
	ToDisarm  Errand = "disarm"
	ToVerify  Errand = "verify"
	ToRepair  Errand = "repair"
	ToAbort   Errand = "abort"
	ToDiscard Errand = "discard"
	ToRecount Errand = "history"
)

// OnlyReads reports whether an errand changes nothing, and so needs no Lease.
func (e Errand) OnlyReads() bool { return e == ToPlan || e == ToVerify || e == ToRecount }

// Observation is all that decides a node's state.
type Observation struct {
	Errand  Errand
	Lease   Lease
	Reached Milestone
	// TookOut says that this run has begun to take the node out of service, and has not returned it.
	TookOut bool

	// From the Node.
	Record   Record
	Healthy  bool
	HookOwed bool
	// Watch is what this run has still to see of a node that is back in service.
	Watch Aftermath
	// Displaced says that it serves, and is owed a wait for workloads.
	Displaced bool

	// From the host.
	Install Install
	// HostBusy says that it is shutting down, or that one of our units is at work.
	HostBusy  bool
	Leftovers bool

	// From the plan, once there is one.
	Work     Work
	Obstacle Obstacle
}

// Aftermath is a wait that follows an upgrade.
type Aftermath int

// The waits, of which that for workloads comes first.
const (
	NoAftermath Aftermath = iota
	OfWorkloads
	OfSoak
)

// Work is what a plan has for the host.
type Work int

// The kinds of work.
const (
	NoWork Work = iota
	// InPlace is installed while the node serves.
	InPlace
	Disruptive
)

// Lease says who has the node's Lease.
type Lease int

// The answers.
const (
	LeaseUnasked Lease = iota
	LeaseOurs
	LeaseTheirs
	LeaseLost
)

// Milestone is the last thing that this run has established about the node. A new look takes it back to Identified.
type Milestone int

// The milestones, in order.
const (
	AtStart Milestone = iota
	AtIdentified
	AtPlanned
	AtStaged
	AtAdmitted
	// AtCordoned is also reached by a node that counts against its pool with no cordon, for an install in place.
	AtCordoned
	AtDrained
	AtConfirmed
	AtReturned
	AtEnd
)

// Record is what our record on the Node comes to.
type Record int

// The kinds of record.
const (
	NoRecord Record = iota
	// RecordStray is of a run that changed nothing and does not have the node's turn, or has lost its cordon.
	RecordStray
	// RecordBinding is of a run that took the node out of service in its turn, or may have changed its packages.
	RecordBinding
	// RecordInPlace is of a run that may have changed its packages with no drain.
	RecordInPlace
)

// Install is how far the host has come with an install that the Node's record or this run vouches for.
type Install int

// The stages of an install. One that failed and has been reported is none.
const (
	NoInstall Install = iota
	InstallRunning
	InstallRebooting
	InstallBooted
)

// Obstacle is what the MCO has to get past before the node can be taken.
type Obstacle int

// The obstacles.
const (
	NoObstacle Obstacle = iota
	ObstacleDrift
	ObstacleMCO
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
	case o.Errand == ToVerify:
		return Unverified
	case o.Errand == ToRecount:
		return Unread
	case o.Errand == ToDisarm:
		return Armed
	case o.Errand == ToAbort:
		return Unaborted
	case o.Errand == ToDiscard:
		return Keeping
	case o.HostBusy && o.Install == NoInstall:
		return Busy
	case o.Errand == ToRepair:
		return Unrepaired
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
		return PutBack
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
	case o.Record == RecordStray:
		return Stray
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
	case o.Record == RecordStray:
		return Stray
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
		return Untidy
	}
	return Settled
}
