package schedule

import (
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
)

var now = time.Date(2031, 1, 25, 4, 0, 0, 0, time.UTC)

func queued(name string, changes ...func(*Candidate)) Candidate {
	c := Candidate{Name: name, Pool: "worker", Order: name, State: lifecycle.Queued, Since: now}
	for _, change := range changes {
		change(&c)
	}
	return c
}

func hasTurn(c *Candidate)  { c.HasTurn, c.State = true, lifecycle.Cordoned }
func cordoned(c *Candidate) { c.Standing = Cordoned }
func down(c *Candidate)     { c.Standing = Down }

func TestWhoGetsATurn(t *testing.T) {
	broken := func(name string) Member { return Member{Name: name} }
	serving := func(name string) Member { return Member{Name: name, Serving: true} }
	for name, c := range map[string]struct {
		limit      int
		out        []Member
		candidates []Candidate
		want       string
	}{
		"the first in order":                  {1, nil, []Candidate{queued("b"), queued("a")}, "a"},
		"as many as there is room for":        {2, nil, []Candidate{queued("a"), queued("b"), queued("c")}, "a b"},
		"none while a stranger is out":        {1, []Member{broken("coreos")}, []Candidate{queued("a")}, ""},
		"none while a stranger is cordoned":   {1, []Member{serving("coreos")}, []Candidate{queued("a")}, ""},
		"a turn counts before it shows":       {1, nil, []Candidate{queued("a", hasTurn), queued("b")}, "a"},
		"and only once when it does":          {2, []Member{broken("a")}, []Candidate{queued("a", hasTurn), queued("b")}, "a b"},
		"a node that counts already is first": {1, []Member{broken("b")}, []Candidate{queued("a"), queued("b")}, "b"},
		"a blip admits nobody":                {1, []Member{broken("a"), broken("b")}, []Candidate{queued("a"), queued("b")}, ""},
		"nodes that are down need no room":    {1, []Member{broken("a"), broken("b")}, []Candidate{queued("a", down), queued("b", down), queued("c")}, "a b"},
		"cordoned nodes go one at a time":     {1, []Member{serving("a"), serving("b")}, []Candidate{queued("a", cordoned), queued("b", cordoned)}, "a"},
		"also between runs":                   {1, []Member{broken("a"), serving("b")}, []Candidate{queued("b", cordoned)}, ""},
		"an outdated node keeps its position": {1, nil, []Candidate{queued("a", func(c *Candidate) { c.Outdated = true }), queued("b")}, ""},
		"a hook that is owed holds the next":  {1, nil, []Candidate{queued("a", func(c *Candidate) { c.State = lifecycle.HookOwed }), queued("b")}, ""},
		"pools do not share their room":       {1, nil, []Candidate{queued("a"), queued("b", func(c *Candidate) { c.Pool = "infra" })}, "a b"},
	} {
		pools := map[string]Pool{"worker": {MaxUnavailable: c.limit, Out: c.out}, "infra": {MaxUnavailable: 1}}
		var admitted []string
		for i, decision := range Admit(pools, c.candidates, Policy{Round: Rolling, WaitTimeout: time.Hour}, now) {
			if decision.Now.Has(lifecycle.TakeOut) {
				admitted = append(admitted, c.candidates[i].Name)
			}
		}
		if got := strings.Join(admitted, " "); got != c.want {
			t.Errorf("%s: admitted %q, want %q", name, got, c.want)
		}
	}
}

func TestACanaryThatStartsOverKeepsItsPlace(t *testing.T) {
	pools := map[string]Pool{"worker": {MaxUnavailable: 3, Out: []Member{{Name: "a"}, {Name: "b"}}}}
	for _, state := range []lifecycle.State{lifecycle.Unplanned, lifecycle.Queued} {
		canary := queued("b", func(c *Candidate) { c.State, c.Begun, c.KeptOut = state, true, true })
		for canaries := 1; canaries <= 2; canaries++ {
			decisions := Admit(pools, []Candidate{queued("a"), canary, queued("c")}, Policy{Round: Rolling, WaitTimeout: time.Hour, Canaries: canaries}, now)
			for i, want := range []bool{canaries == 2, state == lifecycle.Queued, false} {
				if got := decisions[i].Now.Has(lifecycle.TakeOut); got != want {
					t.Errorf("%d canaries, one of them %v: node %d has a turn: %v", canaries, state, i, got)
				}
			}
		}
	}
}

func TestAFailureBeforeTheCanariesAreThroughHoldsWhatAnEarlierRunBegan(t *testing.T) {
	begun := queued("a", func(c *Candidate) { c.Begun = true })
	goingBack := queued("b", func(c *Candidate) { c.Begun, c.KeptOut = true, true })
	for canaries, want := range []Reason{NoReason, AnotherFailed} {
		policy := Policy{Round: Rolling, WaitTimeout: time.Hour, Failed: true, Canaries: canaries, tried: []Candidate{{Pool: "worker"}}}
		decisions := Admit(map[string]Pool{"worker": {MaxUnavailable: 2}}, []Candidate{begun, goingBack}, policy, now)
		if decisions[0].Reason != want || !decisions[1].Now.Has(lifecycle.TakeOut) {
			t.Errorf("%d canaries: %+v", canaries, decisions)
		}
	}
}

func TestWhatEndsANodesWay(t *testing.T) {
	at := func(state lifecycle.State) Candidate {
		return Candidate{Name: "a", State: state, HasTurn: true, Begun: true}
	}
	waitedLong := func(c *Candidate) { c.Since = now.Add(-time.Hour) }
	for name, c := range map[string]struct {
		policy    Policy
		candidate Candidate
		verdict   lifecycle.Verdict
		reason    Reason
	}{
		"a no, on a drained node":              {Policy{Declined: true}, at(lifecycle.Drained), lifecycle.Stop, NotConfirmed},
		"a closed window, on a drained node":   {Policy{NotAfter: now}, at(lifecycle.Drained), lifecycle.Stop, WindowClosed},
		"a closed window, during the install":  {Policy{NotAfter: now}, at(lifecycle.Installing), lifecycle.Act, WindowClosed},
		"an open window":                       {Policy{NotAfter: now.Add(time.Second)}, at(lifecycle.Drained), lifecycle.Act, NoReason},
		"an interrupt, on a drained node":      {Policy{Interrupted: true}, at(lifecycle.Drained), lifecycle.Stop, Interrupted},
		"an interrupt, during the reboot":      {Policy{Interrupted: true}, at(lifecycle.Rebooting), lifecycle.Act, Interrupted},
		"a failure elsewhere, on a drained":    {Policy{Failed: true}, at(lifecycle.Drained), lifecycle.Act, NoReason},
		"a failure elsewhere, in the queue":    {Policy{Failed: true}, queued("a"), lifecycle.Stop, AnotherFailed},
		"work that the prompt did not list":    {Policy{}, queued("a", func(c *Candidate) { c.Unlisted = true }), lifecycle.Stop, NotConfirmed},
		"a full pool":                          {Policy{}, queued("a"), lifecycle.Wait, PoolFull},
		"a full pool that has not moved, long": {Policy{}, queued("a", waitedLong), lifecycle.Stop, WaitedTooLong},
	} {
		c.policy.Round, c.policy.WaitTimeout = Rolling, time.Hour
		decision := Admit(map[string]Pool{"worker": {MaxUnavailable: 1, Out: []Member{{Name: "other"}}}}, []Candidate{c.candidate}, c.policy, now)[0]
		if _, verdict := lifecycle.Next(c.candidate.State, decision.Permit); verdict != c.verdict || decision.Reason != c.reason {
			t.Errorf("%s: verdict %d for reason %d, want %d for %d", name, verdict, decision.Reason, c.verdict, c.reason)
		}
	}
}

func TestANodeThatFlapsMovesThePoolOnlyOnce(t *testing.T) {
	var patience Patience
	out, back := Pool{Out: []Member{{Name: "a", Episode: "boot 1"}}}, Pool{}
	for minute, c := range []struct {
		pool  Pool
		moved int
	}{{back, 0}, {out, 1}, {out, 1}, {back, 3}, {out, 3}, {back, 3}, {Pool{Out: []Member{{Name: "a", Episode: "boot 2"}}}, 6}} {
		if got := patience.Note(c.pool, now.Add(time.Duration(minute)*time.Minute)).Sub(now); got != time.Duration(c.moved)*time.Minute {
			t.Errorf("at minute %d it last moved at %s, want minute %d", minute, got, c.moved)
		}
	}
}

func TestWorkloadsHoldTheQueueButNotANodeThatIsDown(t *testing.T) {
	for name, waitsForThem := range map[string]func(*Candidate){
		"upgraded": func(c *Candidate) { c.State = lifecycle.Recovering },
		"put back": func(c *Candidate) { c.State, c.Displaced = lifecycle.AwaitingEvictedPods, true },
	} {
		candidates := []Candidate{queued("a", waitsForThem), queued("b"), queued("c", down)}
		decisions := Admit(map[string]Pool{"worker": {MaxUnavailable: 3}}, candidates, Policy{Round: Rolling, WaitTimeout: time.Hour}, now)
		if decisions[1].Reason != WorkloadsFirst || decisions[1].Now.Has(lifecycle.TakeOut) || !decisions[2].Now.Has(lifecycle.TakeOut) {
			t.Errorf("%s: %+v", name, decisions)
		}
	}
}
