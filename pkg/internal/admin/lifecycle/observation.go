package lifecycle

// Observation is all that decides a node's state.
type Observation struct {
	Errand  Errand
	Lease   Lease
	Reached Milestone
	// TookOut says that this run has begun to take the node out of service, and has not returned it.
	TookOut bool
	// HeldBack says that it has found a neighbour in the way of its turn.
	HeldBack bool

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
	// RecordStale is of a run that changed nothing and does not have the node's turn, or has lost its cordon.
	RecordStale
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
