package schedule

import "rhel-upgrade/pkg/internal/admin/lifecycle"

// Fate is what has become of a node, as it hands itself back.
type Fate struct {
	Outcome lifecycle.Outcome
	// TurnedBack says that its upgrade has failed, though its rollback may go on. Unwatched says that a soak or a wait was left unfinished.
	TurnedBack, Unwatched bool
	// BadInstall says that it has failed in an install or after one, and not on the way to it.
	BadInstall bool

	// Installed says that this run has returned it after an install, and not merely from a drain.
	Installed, Soaked, OwesSoak bool
	// Planned says that it has a plan, and HasWork that this changes it.
	Planned, HasWork bool
}

// isCanary counts a node that owes a soak until a plan shows that it is to be changed again.
func (f Fate) isCanary() bool {
	mayStayAsItIs := f.Planned && !f.HasWork || !f.Planned && f.Outcome == lifecycle.NotOver
	return f.Installed || f.Soaked || f.OwesSoak && mayStayAsItIs
}

// Collect takes back a node that has gone as far as it could, and with that its turn.
// It completes what the node now says of itself with what the run has to remember of it.
func (p *Policy) Collect(before, now Candidate, fate Fate) Candidate {
	over := fate.Outcome != lifecycle.NotOver
	hadTurn := before.HasTurn || before.KeptOut || fate.TurnedBack // an earlier run's turn was not given with these canaries in mind
	now.Unlisted, now.Presence = before.Unlisted, before.Presence
	now.Tried = fate.isCanary()
	now.KeptOut = hadTurn && !over && (now.Begun || now.State.InDoubt())
	now.Parked = fate.Outcome == lifecycle.Paused && now.Begun
	if over && now.Tried {
		p.tried = append(p.tried, now)
	}

	// A stop can end a canary's errand after its install, and then it vouches for nothing.
	leftOut := (hadTurn || before.UnderWay()) && now.Begun
	unproven := p.Canaries > 0 && fate.Outcome == lifecycle.Skipped && (now.Tried || leftOut)
	if p.Errand == lifecycle.ToUpgrade && !p.Failed && (unproven || p.holdsTheOthers(fate)) {
		p.Failed, p.FirstFailure = true, now.Name
	}
	p.packagesInDoubt = p.packagesInDoubt || unproven || fate.BadInstall || fate.TurnedBack || fate.Unwatched
	return now
}

func (p *Policy) holdsTheOthers(fate Fate) bool {
	if fate.Outcome == lifecycle.Refused && !fate.TurnedBack {
		return !p.Rollback // that the upgrade never reached one node says nothing against rolling back the others
	}
	return fate.Outcome == lifecycle.Failed || fate.TurnedBack || fate.Unwatched
}

// UnderWay reports whether the node takes up a place in its pool.
func (c Candidate) UnderWay() bool { return c.HasTurn || c.State.Finishing() }
