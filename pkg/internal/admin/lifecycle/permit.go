package lifecycle

import "slices"

// Rights are what may be done to a node.
type Rights uint16

// The rights.
const (
	// Look changes nothing but a Lease and dnf's cache.
	Look Rights = 1 << iota
	// Prepare changes the host, but not what runs on it.
	Prepare
	// Start lets a node wait for whatever is ahead of it.
	Start
	// TakeOut is the node's turn to be cordoned and drained.
	TakeOut
	// Change lets a transaction begin.
	Change
	// Watch looks after a node that is back in service, while others wait for that.
	Watch
	// HookAfterStop lets a hook run on that began after a stop. Only an interrupt withdraws it.
	HookAfterStop
	// Finish sees through a transaction that has begun.
	Finish

	Everything = Finish<<1 - 1
)

// Has reports whether all of some rights are among these.
func (r Rights) Has(rights Rights) bool { return r&rights == rights }

// Permit is what the admin and the schedule allow.
type Permit struct {
	// Now may be used, and Later may yet be given in this run.
	Now, Later Rights
	// Until is the last step to do, or empty.
	Until string
	// Canary says that a node that returns now owes a soak, and Soaked that this has been served.
	Canary, Soaked bool
}

// Verdict says what becomes of a move.
type Verdict int

// The verdicts.
const (
	Act Verdict = iota
	// Wait is for a right that may yet be given.
	Wait
	// Stop is for one that will not.
	Stop
	// Pause is for a move beyond the permit's last step.
	Pause
	// Done says that nothing is left to do.
	Done
)

// Next returns the one thing to do in a state, and whether it may be done.
func Next(state State, permit Permit) (Move, Verdict) {
	move, found := moves[state]
	upToDate := state == Unhealthy || state == HasLeftovers // there is no upgrade to stop in
	switch {
	case !found:
		return move, Done
	case permit.Until != "" && !upToDate && move.position() > slices.Index(Steps, permit.Until):
		return move, Pause
	case permit.Now.Has(move.Needs):
		return move, Act
	case permit.Later.Has(move.Needs):
		return move, Wait
	case move.Action == Tidy, move.Needs == Watch: // leftovers do no harm, and the Node says what is still to be watched
		return move, Done
	}
	return move, Stop
}
