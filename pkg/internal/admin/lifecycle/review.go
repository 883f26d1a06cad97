package lifecycle

// Changes are the ways in which a node differs from what its plan was made for.
type Changes struct {
	Rebooted, KubeletBack, LeftPool bool
	// MCOMoved is seen in the Node's annotations, and MCDChanged also in its pod and on the host.
	MCOMoved, MCDChanged bool
	// LostTurn says that the Node has no record of ours, or lacks the cordon that goes with it.
	LostTurn bool
	// Following says that the run has begun an install, or found one under way.
	Following bool
}

// Doubt is why a node has to be planned for again.
type Doubt int

// The doubts.
const (
	NoDoubt Doubt = iota
	TakenAgain
	InstallUnknown
	Rebooted
	KubeletBack
	LeftPool
	MCOMoved
	CordonLifted
	MCDChanged
)

// Review holds what a run has established against a new observation. It returns what still stands, unless it has a doubt.
func Review(o Observation, changes Changes) (Milestone, Doubt) {
	switch {
	case o.Reached < AtPlanned:
		return o.Reached, NoDoubt
	case o.Reached >= AtReturned && o.Record != NoRecord:
		return o.Reached, TakenAgain
	case o.Reached >= AtReturned, StateOf(o).Watched():
		return o.Reached, NoDoubt
	case o.Reached == AtConfirmed && !o.Healthy: // a hook can take long
		return AtPlanned, NoDoubt
	case o.Reached == AtConfirmed, o.Install != NoInstall:
		return o.Reached, NoDoubt
	}
	return o.Reached, doubtBeforeInstall(o, changes)
}

func doubtBeforeInstall(o Observation, changes Changes) Doubt {
	switch {
	case changes.Following:
		return InstallUnknown
	case changes.Rebooted:
		return Rebooted
	case changes.KubeletBack:
		return KubeletBack
	case changes.LeftPool:
		return LeftPool
	}
	if doubt := ReviewNode(o.Reached, changes); doubt != NoDoubt {
		return doubt
	}
	if changes.MCDChanged && o.Errand == ToUpgrade {
		return MCDChanged
	}
	return NoDoubt
}

// ReviewNode is the part of that which the Node alone shows, and so can be asked in the middle of a write.
func ReviewNode(reached Milestone, changes Changes) Doubt {
	switch {
	case changes.MCOMoved:
		return MCOMoved
	case changes.LostTurn && reached >= AtCordoned:
		return CordonLifted
	}
	return NoDoubt
}
