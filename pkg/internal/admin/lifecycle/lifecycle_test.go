package lifecycle

import (
	"maps"
	"os"
	"regexp"
	"testing"
)

// everyObservation also yields those that cannot come about, so that a rule holds whatever a later change observes.
func everyObservation(yield func(Observation) bool) {
	errands := []Errand{ToUpgrade, ToPlan, ToStage, ToArm, ToDisarm, ToVerify, ToRepair, ToAbort, ToDiscard, ToHistory}
	for number := 0; ; number++ {
		rest := number
		digit := func(base int) (value int) {
			value, rest = rest%base, rest/base
			return value
		}
		o := Observation{
			Errand: errands[digit(len(errands))], Lease: Lease(digit(int(LeaseLost) + 1)), Reached: Milestone(digit(int(AtEnd) + 1)),
			Record: Record(digit(int(RecordInPlace) + 1)), Install: Install(digit(int(InstallBooted) + 1)), Obstacle: Obstacle(digit(int(ObstacleMCO) + 1)),
			Healthy: digit(2) == 1, HookOwed: digit(2) == 1, HostBusy: digit(2) == 1, Leftovers: digit(2) == 1, Work: Work(digit(int(Disruptive) + 1)),
		}
		// These matter only before the Lease is ours, or only once the work is done, so one digit serves both.
		if last := digit(int(OfSoak) + 1); o.Lease == LeaseOurs {
			o.Watch, o.Displaced, o.HeldBack = Aftermath(last), Aftermath(last) == OfWorkloads, Aftermath(last) == OfSoak
		} else {
			o.TookOut = last == 1
		}
		if rest > 0 || !yield(o) {
			return
		}
	}
}

func TestNoObservationLeadsToAForbiddenAction(t *testing.T) {
	rules := map[string]struct {
		actions []Action
		holds   func(Observation) bool
	}{
		"changes need the Lease": {
			[]Action{Stage, ClearDrift, AwaitMCO, BackOut, Cordon, Drain, Begin, Follow, Confirm, Uncordon, ClearDebt, AwaitWorkloads, Soak, Tidy, Arm},
			func(o Observation) bool {
				return o.Lease == LeaseOurs && o.Errand != ToPlan && o.Errand != ToVerify && o.Errand != ToHistory
			},
		},
		"a one-shot errand that changes anything has the Lease": {
			[]Action{Perform}, func(o Observation) bool { return o.Errand.OneShot() && (o.Lease == LeaseOurs || o.Errand.OnlyReads()) },
		},
		"only an upgrade with work to do and the MCO out of its way takes a node": {
			[]Action{AwaitNeighbour, Claim, Cordon, Drain, Begin},
			func(o Observation) bool {
				return o.Errand == ToUpgrade && o.Work != NoWork && o.Reached >= AtStaged && o.Obstacle == NoObstacle && o.Install == NoInstall
			},
		},
		"an install follows this run's own drain, or in place its count of the pool": {
			[]Action{Begin}, func(o Observation) bool {
				return o.Reached == map[Work]Milestone{Disruptive: AtDrained, InPlace: AtCordoned}[o.Work]
			},
		},
		"an install in place has no drain":    {[]Action{Drain}, func(o Observation) bool { return o.Work == Disruptive }},
		"only a confirmed node is uncordoned": {[]Action{Uncordon}, func(o Observation) bool { return o.Reached == AtConfirmed }},
		"what is owed comes before tidying":   {[]Action{Tidy}, func(o Observation) bool { return !o.HookOwed && o.Watch == NoAftermath }},
	}
	byAction, tried := map[Action][]string{}, map[string]bool{}
	for rule, c := range rules {
		for _, action := range c.actions {
			byAction[action] = append(byAction[action], rule)
		}
	}
	for o := range everyObservation {
		for _, rule := range byAction[moves[StateOf(o)].Action] {
			tried[rule] = true
			if !rules[rule].holds(o) {
				t.Fatalf("%s, but %+v is %s", rule, o, StateOf(o))
			}
		}
	}
	if len(tried) < len(rules) {
		t.Errorf("nothing leads to the actions of some rules; tried: %v", tried)
	}
}

func TestAResumedRunLandsWhereTheLastOneLeftOff(t *testing.T) {
	for want, o := range map[State]Observation{
		StaleRecord:  {Reached: AtStaged, Work: Disruptive, Record: RecordStale},
		Readmitted:   {Reached: AtAdmitted, Work: Disruptive, Record: RecordBinding},
		Installing:   {Reached: AtPlanned, Record: RecordBinding, Install: InstallRunning, HostBusy: true},
		Rebooting:    {Reached: AtPlanned, Record: RecordBinding, Install: InstallRebooting},
		Unconfirmed:  {Reached: AtPlanned, Record: RecordBinding, Install: InstallBooted},
		HookOwed:     {Reached: AtPlanned, Healthy: true, HookOwed: true},
		HasLeftovers: {Reached: AtPlanned, Healthy: true, Leftovers: true},
		Settled:      {Reached: AtPlanned, Healthy: true},
	} {
		o.Errand, o.Lease = ToUpgrade, LeaseOurs
		if StateOf(o) != want {
			t.Errorf("%+v is %s, want %s", o, StateOf(o), want)
		}
	}
}

func TestThePermitDecides(t *testing.T) {
	for name, c := range map[string]struct {
		state  State
		permit Permit
		want   Verdict
	}{
		"a drained node is not installed without consent": {Drained, Permit{Now: Everything &^ Change}, Stop},
		"an install that has begun is seen through":       {Installing, Permit{Now: Finish}, Act},
		"a queued node waits for a turn that may come":    {Queued, Permit{Now: Start, Later: Everything}, Wait},
		"--until includes its step":                       {Cordoned, Permit{Now: Everything, Until: "drain"}, Act},
		"--until ends before the next":                    {Drained, Permit{Now: Everything, Until: "drain"}, Pause},
		"--until does not hold an up-to-date node":        {HasLeftovers, Permit{Now: Everything, Until: "stage"}, Act},
		"leftovers are no reason to complain":             {HasLeftovers, Permit{}, Done},
	} {
		if _, got := Next(c.state, c.permit); got != c.want {
			t.Errorf("%s: verdict %d, want %d", name, got, c.want)
		}
	}
}

func TestTheManualHasEveryStateWithItsStepAndRight(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[State]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| ([a-z-]+) \\|[^|]+\\| `?([a-z]*)`? \\| ([a-z ]*) \\|").FindAllStringSubmatch(string(manual), -1) {
		documented[State(row[1])] = row[2] + "/" + row[3]
	}
	rights := map[Rights]string{Look: "look", Prepare: "prepare", Start: "start", TakeOut: "take out", Change: "change", Watch: "watch", Finish: "finish"}
	reachable := map[State]string{}
	for o := range everyObservation {
		if state := StateOf(o); reachable[state] == "" {
			reachable[state] = moves[state].Step + "/" + rights[moves[state].Needs]
		}
	}
	if !maps.Equal(documented, reachable) || len(reachable) != len(moves)+1 {
		t.Errorf("the manual has\n%v\nand the code, with %d moves,\n%v", documented, len(moves), reachable)
	}
}
