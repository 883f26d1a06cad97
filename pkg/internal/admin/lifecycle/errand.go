package lifecycle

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
	ToHistory Errand = "history"
	ToErrata  Errand = "errata"
	// ToChanges is no command. A rollback begins with it, to find the nodes of one change.
	ToChanges Errand = "changes"
)

// OnlyReads reports whether an errand changes nothing, and so needs no Lease.
func (e Errand) OnlyReads() bool {
	return e == ToPlan || e == ToVerify || e == ToHistory || e == ToErrata || e == ToChanges
}

// Asks reports whether an errand has its plans agreed to first, as it leads to an install.
func (e Errand) Asks() bool { return e == ToUpgrade || e == ToArm }

// OneShot reports whether an errand is one piece of work on an identified node, with no states of its own.
func (e Errand) OneShot() bool { return e != ToUpgrade && e != ToPlan && e != ToStage && e != ToArm }

// needsQuietHost reports whether it waits for a shutdown, or for an install that no run looks after, to end.
func (e Errand) needsQuietHost() bool { return !e.OneShot() || e == ToRepair }
