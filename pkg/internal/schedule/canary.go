package schedule

import (
	"maps"
	"math"
	"time"

	"rhel-upgrade/pkg/internal/lifecycle"
)

// trial is how far the canaries of all pools have come. They soak together, and no other node starts before that is over.
type trial struct {
	Policy
	taken map[string]int
	// over says that every canary has been seen through, and served that only the end of their soak is left.
	over, served, inVain bool
}

// TrialOver reports whether the run has had its canaries, so that Canaries can be set to zero.
func (p Policy) TrialOver(candidates []Candidate, now time.Time) bool {
	return p.Round == Rolling && p.trialOf(candidates, now).over
}

func (p Policy) trialOf(candidates []Candidate, now time.Time) trial {
	t := trial{Policy: p, taken: map[string]int{}}
	if p.Canaries == 0 {
		t.over, t.served = true, true
		return t
	}
	maps.Copy(t.taken, p.Tried)
	var soakBegan time.Time
	var others []Candidate
	toCome := false
	for _, c := range candidates {
		switch {
		case c.Parked:
			continue
		case c.State == lifecycle.Soaking:
			soakBegan = later(soakBegan, c.Since)
		case c.Tried || c.HasTurn || c.State.Finishing():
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
	if t.over = !toCome && soakBegan.IsZero(); toCome || t.over {
		return t
	}
	quietSince := soakBegan
	if alerts := p.Alerts; alerts.holding() {
		firing := !alerts.FiredAt.Before(alerts.HeldSince)
		t.inVain = now.Sub(later(soakBegan, alerts.HeldSince)) >= p.WaitTimeout || firing && now.Sub(soakBegan) >= p.Soak+p.WaitTimeout
	} else if alerts != nil {
		quietSince = later(soakBegan, alerts.FiredAt) // an alert starts the soak anew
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
	if t.inVain && d.Reason == NoReason {
		d.withdraw(lifecycle.Start|turn|lifecycle.Watch, AlertedTooLong)
	}
}

// room is how many more of a pool's nodes may start.
func (t trial) room(pool string) int {
	if t.over {
		return math.MaxInt
	}
	return t.Canaries - t.taken[pool]
}
