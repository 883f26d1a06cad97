package schedule

import (
	"cmp"
	"time"
)

// freshFor is how long an answer about alerts stands for the present.
const freshFor = 30 * time.Second

// Alerts is what the monitoring has said.
type Alerts struct {
	// QuietAt is when the last question was put, if the answer had nothing that holds a run. HeldSince is for any other answer, or none.
	QuietAt, HeldSince time.Time
	// HeldAt is when there last was such an answer.
	HeldAt time.Time
}

// Note takes in the outcome of a question that was put at a time.
func (a *Alerts) Note(asked time.Time, quiet bool) {
	if quiet {
		a.QuietAt, a.HeldSince = asked, time.Time{}
	} else {
		a.QuietAt, a.HeldSince, a.HeldAt = time.Time{}, cmp.Or(a.HeldSince, asked), asked
	}
}

func (a *Alerts) holding() bool { return a != nil && !a.HeldSince.IsZero() }

// quiet takes no answer from before the last node came back.
func (p Policy) quiet(now time.Time) bool {
	return p.Alerts == nil || !p.Alerts.QuietAt.IsZero() && !p.Alerts.QuietAt.Before(p.LastReturn) && now.Sub(p.Alerts.QuietAt) < freshFor
}
