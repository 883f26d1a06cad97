package schedule

import (
	"math"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
)

// trial is how far the canaries of all pools have come. They soak together, and no other node starts before that is over.
type trial struct {
	Policy
	taken map[string]int
	// withPackages has the pools in which the change installs some.
	withPackages map[string]bool
	// earlier says that a canary of another change is still to be seen through. That comes first, as it may have the same packages.
	earlier bool
	// over says that every canary has been seen through, and served that only the end of their soak is left.
	over, served, inVain bool
	// parked says that it cannot end, as --until has left a canary out of service.
	parked bool
	// awaitsPlay says that all it lacks are canaries that the play has yet to come to.
	awaitsPlay bool
}

// NoteTrial keeps the outcome of the canaries, which their later states would no longer show. It reports whether they have just passed.
func (p *Policy) NoteTrial(candidates []Candidate, now time.Time) (passed bool) {
	if p.Round != Rolling || p.Canaries == 0 || p.Failed && !p.rescues(candidates) {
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
	t := trial{Policy: p, taken: map[string]int{}, withPackages: map[string]bool{}}
	if p.Canaries == 0 {
		t.over, t.served = true, true
		return t
	}
	for _, c := range candidates {
		t.withPackages[c.Pool] = t.withPackages[c.Pool] || c.HasPackages && c.Change == p.Change
	}
	for _, c := range p.tried {
		if t.vouches(c) {
			t.taken[c.Pool]++
		}
	}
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
		t.earlier = t.earlier || c.Change != p.Change && !c.Parked
		if t.vouches(c) || !c.Tried {
			t.taken[c.Pool]++
		}
	}
	for _, c := range others {
		if needed := t.taken[c.Pool] < p.Canaries && !t.earlier; c.Presence == ToCome {
			t.awaitsPlay = t.awaitsPlay || needed
		} else {
			toCome = toCome || needed
		}
	}
	if toCome || t.awaitsPlay {
		t.awaitsPlay = !toCome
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

// vouches reports whether a node's install shows anything of the run's change. A reboot alone does only where the change is no more than that.
func (t trial) vouches(c Candidate) bool {
	return c.Change == t.Change && (c.HasPackages || !t.withPackages[c.Pool])
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (t trial) decide(c Candidate, d *Decision) {
	vouchedFor := c.Change != t.Change && slices.ContainsFunc(t.tried, func(canary Candidate) bool { return canary.Change == c.Change })
	d.Canary, d.Soaked = !t.over && t.Soak > 0 && !vouchedFor, t.served && c.State == lifecycle.Soaking
	if (t.inVain || t.soakedInVain) && (d.Reason == NoReason || d.Reason == AnotherFailed) {
		d.withdraw(lifecycle.Start|turn|lifecycle.Watch, AlertedTooLong)
	} else if t.parked && d.Reason == NoReason && c.State == lifecycle.Queued {
		d.withdraw(turn, CanariesParked)
	} else if t.awaitsPlay && d.Reason == NoReason && c.State == lifecycle.Queued && c.Presence == Present && !t.Failed {
		d.withdraw(turn, CanariesComeLater)
	} else if t.heldByFailure(c) && t.Canaries > 0 && d.Reason == NoReason && c.State == lifecycle.Queued && !c.HasTurn && !c.KeptOut {
		d.withdraw(turn, AnotherFailed) // with no canary to vouch for the packages, not even for a node that an earlier run took out
	}
}

// room is how many more of a pool's nodes may start.
func (t trial) room(pool string) int {
	if t.over {
		return math.MaxInt
	} else if t.earlier {
		return 0
	}
	return t.Canaries - t.taken[pool]
}
