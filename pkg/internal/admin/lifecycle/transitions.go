package lifecycle

import "cmp"

// reaches has what an action establishes when it succeeds. The others only change what is observed next.
var reaches = map[Action]Milestone{
	Identify:  AtIdentified,
	Plan:      AtPlanned,
	Stage:     AtStaged,
	Claim:     AtAdmitted,
	Cordon:    AtCordoned,
	Drain:     AtDrained,
	Confirm:   AtConfirmed,
	Uncordon:  AtReturned,
	ClearDebt: AtReturned,
	Tidy:      AtEnd,
	Arm:       AtEnd,
	Perform:   AtEnd,
}

// After is the milestone of a node whose move has succeeded.
func After(move Move, reached Milestone) Milestone { return cmp.Or(reaches[move.Action], reached) }

// Trouble is why a move, or the look before it, has not succeeded.
type Trouble int

// The kinds of trouble.
const (
	Fault Trouble = iota
	// NoRoom is what a fresh count of the pool has found.
	NoRoom
	// HeldBack is a neighbour's Lease or budget that has to be waited for.
	HeldBack
	// NotAsPlanned is a node that has changed under the run.
	NotAsPlanned
	LostLease
	// BadPackages is a failed install that the admin wants rolled back, and that can be.
	BadPackages
)

// Recovery is the way on from there.
type Recovery int

// The ways on.
const (
	GiveUp Recovery = iota
	Requeue
	// StandAside waits with no turn, and then joins the queue again.
	StandAside
	// Replan first puts back a node that this run has taken out.
	Replan
	RetakeLease
	// TurnBack sends the node through the same states as a rollback.
	TurnBack
	// MoveOn leaves it to the next move to end the errand.
	MoveOn
)

// Recover chooses the way on.
func Recover(move Move, trouble Trouble, permit Permit) Recovery {
	watchIsOver := move.Needs == Watch && !(permit.Now | permit.Later).Has(Watch)
	switch {
	case trouble == NoRoom:
		return Requeue
	case trouble == HeldBack:
		return StandAside
	case trouble == NotAsPlanned:
		return Replan
	case trouble == LostLease:
		return RetakeLease
	case watchIsOver:
		return MoveOn
	case trouble == BadPackages:
		return TurnBack
	}
	return GiveUp
}

// From is what still stands of a milestone. following says that the run has begun an install, or found one under way.
func (r Recovery) From(reached Milestone, following bool) Milestone {
	switch {
	case r == Requeue, r == StandAside:
		return AtStaged
	case r == GiveUp, r == MoveOn:
		return reached
	// Another run may get to the node now. Only an install that was begun, or a node that was returned, still stands.
	case r == RetakeLease && reached >= AtReturned:
		return reached
	case r == RetakeLease && following:
		return AtPlanned
	}
	return min(reached, AtIdentified)
}
