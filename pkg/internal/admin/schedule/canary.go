package schedule

import (
	"maps"
	"math"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
)

// trial is how far the canaries of all pools have come. They soak together, and no other node starts before that is over.
type trial struct {
	Policy
	taken map[string]int
	// over says that every canary has been seen through, and served that only the end of their soak is left.
	over, served, inVain bool
	// parked says that it cannot end, as --until has left a canary out of service.
	parked bool
}

// NoteTrial keeps the outcome of the canaries, which their later states would no longer show. It reports whether they have just passed.
func (p *Policy) NoteTrial(candidates []Candidate, now time.Time) (passed bool) {
	if p.Round != Rolling || p.Canaries == 0 || p.Failed {
		return false
	}
	t := p.trialOf(candidates, now)
	p.soakedInVain = p.soakedInVain || t.inVain
	if t.over && !p.soakedInVain {
		p.Canaries = 0
	}
	return p.Canaries == 0
}

func (p Policy) trialOf(candidates []Candidate, now time.Time) trial {
	t := trial{Policy: p, taken: map[string]int{}}
	if p.Canaries == 0 {
		t.over, t.served = true, true
		return t
	}
	maps.Copy(t.taken, p.tried)
	var soakBegan time.Time
	var others []Candidate
	toCome, parked := false, false
	for _, c := range candidates {
		switch {
		case c.Parked:
			parked = true
		case c.State == lifecycle.Soaking:
			soakBegan = later(soakBegan, c.Since)
		case c.Tried || c.KeptOut || c.UnderWay():
			toCome = true
		default:
			others = append(others, c)
			continue
		}
		t.taken[c.Pool]++
	}
	for _, c := range others {
		toCome = toCome || t.taken[c.Pool] < p.Canaries
	}
	if toCome {
		return t
	} else if soakBegan.IsZero() {
		t.over, t.parked = !parked, parked
		return t
	}
	quietSince := soakBegan
	if alerts := p.Alerts; alerts.holding() {
		t.inVain = now.Sub(later(soakBegan, alerts.HeldSince)) >= p.WaitTimeout || now.Sub(soakBegan) >= p.Soak+p.WaitTimeout
	} else if alerts != nil {
		quietSince = later(soakBegan, alerts.HeldAt) // an alert, or a time with no answer, starts the soak anew
	}
	t.served = now.Sub(quietSince) >= p.Soak && p.quiet(now)
	return t
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (t trial) decide(c Candidate, d *Decision) {
	d.Canary, d.Soaked = !t.over && t.Soak > 0, t.served && c.State == lifecycle.Soaking
	if (t.inVain || t.soakedInVain) && (d.Reason == NoReason || d.Reason == AnotherFailed) {
		d.withdraw(lifecycle.Start|turn|lifecycle.Watch, AlertedTooLong)
	} else if t.parked && d.Reason == NoReason && c.State == lifecycle.Queued {
		d.withdraw(turn, CanariesParked)
	} else if t.Failed && t.Canaries > 0 && d.Reason == NoReason && c.State == lifecycle.Queued && !c.HasTurn && !c.KeptOut {
		d.withdraw(turn, AnotherFailed) // with no canary to vouch for the packages, not even for a node that an earlier run took out
	}
}

// room is how many more of a pool's nodes may start.
func (t trial) room(pool string) int {
	if t.over {
		return math.MaxInt
	}
	return t.Canaries - t.taken[pool]
}
