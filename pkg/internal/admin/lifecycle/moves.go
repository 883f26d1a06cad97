package lifecycle

import "slices"

// Move is the one thing to do in a state.
type Move struct {
	// Step is what progress, results and --until call it.
	Step   string
	Action Action
	Needs  Rights
	// Hook is the admin's point that comes before the action, if any.
	Hook string
}

// Action is a piece of work that the upgrade package carries out.
type Action string

// The actions.
const (
	Identify       Action = "identify"
	TakeLease      Action = "take-lease"
	AwaitLease     Action = "await-lease"
	AwaitHost      Action = "await-host"
	Plan           Action = "plan"
	Stage          Action = "stage"
	ClearDrift     Action = "clear-drift"
	AwaitMCO       Action = "await-mco"
	BackOut        Action = "back-out"
	AwaitNeighbour Action = "await-neighbour"
	Claim          Action = "claim"
	Cordon         Action = "cordon"
	Drain          Action = "drain"
	Begin          Action = "begin"
	Follow         Action = "follow"
	AwaitReboot    Action = "await-reboot"
	Confirm        Action = "confirm"
	Uncordon       Action = "uncordon"
	ClearDebt      Action = "clear-debt"
	AwaitWorkloads Action = "await-workloads"
	Soak           Action = "soak"
	Tidy           Action = "tidy"
	Arm            Action = "arm"
	// Perform is the whole of a one-shot errand.
	Perform Action = "perform"
)

// The points at which hooks run.
const (
	PreCordon   = "pre-cordon"
	PreUpgrade  = "pre-upgrade"
	PreUncordon = "pre-uncordon"
	PostUpgrade = "post-upgrade"
)

// HookPoints lists them in order.
var HookPoints = []string{PreCordon, PreUpgrade, PreUncordon, PostUpgrade}

// Steps lists the steps of an upgrade that a run can stop after, in order.
var Steps = []string{"identify", "plan", "stage", "wait", "claim", "cordon", "drain", "install", "reboot", "confirm", "uncordon", "tidy"}

var moves = map[State]Move{
	Unidentified:        {Step: "identify", Action: Identify, Needs: Look},
	Unleased:            {Step: "identify", Action: TakeLease, Needs: Look},
	Held:                {Step: "identify", Action: AwaitLease, Needs: Start},
	Dropped:             {Step: "identify", Action: TakeLease, Needs: Finish},
	Busy:                {Step: "plan", Action: AwaitHost, Needs: Look},
	Unplanned:           {Step: "plan", Action: Plan, Needs: Look},
	Unstaged:            {Step: "stage", Action: Stage, Needs: Prepare},
	Drifted:             {Step: "wait", Action: ClearDrift, Needs: Start},
	AwaitingMCO:         {Step: "wait", Action: AwaitMCO, Needs: Start},
	StaleRecord:         {Step: "claim", Action: BackOut, Needs: Start},
	AwaitingEvictedPods: {Step: "claim", Action: AwaitWorkloads, Needs: Start},
	AwaitingNeighbour:   {Step: "claim", Action: AwaitNeighbour, Needs: Start},
	Queued:              {Step: "claim", Action: Claim, Needs: TakeOut},
	Admitted:            {Step: "cordon", Action: Cordon, Needs: TakeOut, Hook: PreCordon},
	Readmitted:          {Step: "cordon", Action: Cordon, Needs: TakeOut},
	Cordoned:            {Step: "drain", Action: Drain, Needs: TakeOut},
	Drained:             {Step: "install", Action: Begin, Needs: Change, Hook: PreUpgrade},
	Installing:          {Step: "install", Action: Follow, Needs: Finish},
	Rebooting:           {Step: "reboot", Action: AwaitReboot, Needs: Finish},
	Unconfirmed:         {Step: "confirm", Action: Confirm, Needs: Finish},
	Unhealthy:           {Step: "confirm", Action: Confirm, Needs: Start},
	Confirmed:           {Step: "uncordon", Action: Uncordon, Needs: Finish, Hook: PreUncordon},
	HookOwed:            {Step: "uncordon", Action: ClearDebt, Needs: Finish, Hook: PostUpgrade},
	Recovering:          {Step: "workloads", Action: AwaitWorkloads, Needs: Watch},
	Soaking:             {Step: "soak", Action: Soak, Needs: Watch},
	Returned:            {Step: "tidy", Action: Tidy, Needs: Finish},
	HasLeftovers:        {Step: "tidy", Action: Tidy, Needs: Finish},

	// The hooks around a drain are left out with it.
	AdmittedInPlace:  {Step: "install", Action: Cordon, Needs: TakeOut},
	Counted:          {Step: "install", Action: Begin, Needs: Change},
	ConfirmedInPlace: {Step: "confirm", Action: Uncordon, Needs: Finish},

	Unarmed:    {Step: "arm", Action: Arm, Needs: Prepare},
	Identified: {Action: Perform, Needs: Prepare},
}

// For names the move of a one-shot errand after its command.
func (m Move) For(errand Errand) Move {
	if m.Action == Perform {
		m.Step = string(errand)
	}
	return m
}

// Finishing reports whether a node in this state holds the next one back, whoever began its upgrade.
func (s State) Finishing() bool { return moves[s].Needs == Finish && moves[s].Action != Tidy }

// InDoubt reports whether this run has yet to find out how a node in this state stands.
func (s State) InDoubt() bool { return moves[s].Step == "identify" || moves[s].Step == "plan" }

// Watched reports whether a node in this state is back in service, and others wait to see how it does.
func (s State) Watched() bool { return moves[s].Needs == Watch }

// Harmless reports whether a move does not disturb the node, so that a check that fails in it is a refusal.
func (m Move) Harmless() bool {
	return slices.Contains([]string{"identify", "plan", "stage", "wait", "claim", "arm", "abort", "discard"}, m.Step)
}

// position is that among the Steps. An install in place keeps its record for as long as a drained node would its cordon.
func (m Move) position() int {
	if m.Action == Uncordon {
		return slices.Index(Steps, "uncordon")
	}
	return slices.Index(Steps, m.Step)
}
