package lifecycle

import "testing"

func TestNoRecoveryGetsANodeFurtherThanItWas(t *testing.T) {
	for _, recovery := range []Recovery{GiveUp, Replan, RetakeLease, TurnBack, MoveOn} {
		for reached := range AtEnd + 1 {
			following := reached >= AtPlanned
			if now := recovery.From(reached, following); now > reached || now < reached && now > AtPlanned {
				t.Errorf("recovery %d takes milestone %d to %d", recovery, reached, now)
			}
		}
	}
}

func TestAnyChangeBeforeTheInstallSendsANodeBack(t *testing.T) {
	drained := Observation{Errand: ToUpgrade, Lease: LeaseOurs, Reached: AtDrained, Work: Disruptive, Record: RecordBinding}
	installing := drained
	installing.Install = InstallRunning
	for want, changes := range map[Doubt]Changes{
		NoDoubt: {}, InstallUnknown: {Following: true}, Rebooted: {Rebooted: true}, KubeletBack: {KubeletBack: true},
		LeftPool: {LeftPool: true}, MCOMoved: {MCOMoved: true}, CordonLifted: {LostTurn: true}, MCDChanged: {MCDChanged: true},
	} {
		if _, got := Review(drained, changes); got != want {
			t.Errorf("%+v gives doubt %d, want %d", changes, got, want)
		}
		if _, got := Review(installing, changes); got != NoDoubt {
			t.Errorf("%+v gives doubt %d, of an install that has to be seen through", changes, got)
		}
	}
}

func TestHowAnErrandEnds(t *testing.T) {
	plan, drain := moves[Unplanned], moves[Cordoned]
	for name, c := range map[string]struct {
		halt     Halt
		outcome  Outcome
		backsOut bool
	}{
		"a check before anything":           {Halt{Move: plan, ByCheck: true}, Refused, false},
		"a check on a half-upgraded node":   {Halt{Move: plan, ByCheck: true, Recorded: true, PackagesChanged: true}, Failed, true},
		"a check against the other way":     {Halt{Move: plan, ByCheck: true, Recorded: true, PackagesChanged: true, OtherDirection: true}, Refused, false},
		"an interrupt before anything":      {Halt{Move: plan, Interrupted: true}, Skipped, false},
		"an interrupt in the drain":         {Halt{Move: drain, Interrupted: true, Recorded: true, TookOut: true}, Failed, true},
		"a no on an earlier run's cordon":   {Halt{Move: drain, NotStarted: true, Recorded: true}, Skipped, false},
		"a closed window on this run's own": {Halt{Move: drain, NotStarted: true, Recorded: true, TookOut: true}, Skipped, true},
	} {
		c.halt.Errand, c.halt.HasLease = ToUpgrade, true
		if got := End(c.halt); got.Outcome != c.outcome || got.BacksOut != c.backsOut {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
