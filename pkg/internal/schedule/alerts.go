package schedule

import "time"

// freshFor is how long an answer about alerts stands for the present.
const freshFor = 30 * time.Second

// Alerts is what the monitoring has said.
type Alerts struct {
	// QuietAt is when the last question was put, if the answer had nothing that holds a run. HeldSince is for any other answer, or none.
	QuietAt, HeldSince time.Time
	// FiredAt is when an alert was last seen to fire.
	FiredAt time.Time
}

// Note takes in the outcome of a question that was put at a time.
func (a *Alerts) Note(asked time.Time, firing, answered bool) {
	if firing {
		a.FiredAt = asked
	}
	switch {
	case answered && !firing:
		a.QuietAt, a.HeldSince = asked, time.Time{}
	case a.HeldSince.IsZero():
		a.QuietAt, a.HeldSince = time.Time{}, asked
	}
}

func (a *Alerts) holding() bool { return a != nil && !a.HeldSince.IsZero() }

// quiet takes no answer from before the last node came back.
func (p Policy) quiet(now time.Time) bool {
	return p.Alerts == nil || !p.Alerts.QuietAt.IsZero() && !p.Alerts.QuietAt.Before(p.LastReturn) && now.Sub(p.Alerts.QuietAt) < freshFor
}
