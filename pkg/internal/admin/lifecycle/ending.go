package lifecycle

// Halt is a node whose errand cannot go on.
type Halt struct {
	Move   Move
	Errand Errand

	// NotStarted is a cause that lies elsewhere, such as another node or the clock. ByCheck is one that a check has named.
	NotStarted, Interrupted, ByCheck bool

	// HasLease and HeldElsewhere say whose the node is. TookOut is as in an Observation.
	HasLease, HeldElsewhere, TookOut bool
	// Recorded says that the Node has a record. The other two are what that says.
	Recorded, PackagesChanged, OtherDirection bool
}

// Outcome is how an errand has ended.
type Outcome int

// The outcomes. A Halt has one of the last three.
const (
	NotOver Outcome = iota
	Succeeded
	// Paused is at the last step that the permit has.
	Paused
	Skipped
	Refused
	Failed
)

// Ending is what becomes of a halted node.
type Ending struct {
	Outcome Outcome
	// BacksOut lifts our cordon if no package has changed, and otherwise makes sure that there is one.
	BacksOut bool
	// KeepsCause leaves it in a record that stays. A later refusal would hide what went wrong, so that leaves none.
	KeepsCause bool
	// WantsEvidence is for a node that turns out to have failed.
	WantsEvidence bool
}

// End decides that.
func End(h Halt) Ending {
	upgrading, ownFault := h.Errand == ToUpgrade, !h.NotStarted && !h.Interrupted
	// A run that is told to stop undoes only what it did itself. Without the Lease the node is another run's to look after.
	answersForRecord := ownFault && h.Recorded && !h.OtherDirection
	return Ending{
		Outcome:       h.outcome(),
		BacksOut:      upgrading && h.HasLease && (h.TookOut || answersForRecord),
		KeepsCause:    ownFault && !h.Move.Harmless(),
		WantsEvidence: upgrading && ownFault,
	}
}

func (h Halt) outcome() Outcome {
	undisturbed := h.Move.Harmless() && !h.Recorded
	leavesItUnfinished := h.Errand == ToUpgrade && h.PackagesChanged && !h.HeldElsewhere && !h.OtherDirection
	switch {
	case h.NotStarted, h.Interrupted && undisturbed:
		return Skipped
	case h.ByCheck && h.Move.Harmless() && !leavesItUnfinished:
		return Refused
	}
	return Failed
}
