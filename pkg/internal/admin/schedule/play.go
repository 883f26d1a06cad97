package schedule

import (
	"cmp"
	"slices"
	"time"
)

// Presence says whether the play that runs a node's hooks has come to it. With no play every node is Present.
type Presence int

// The presences.
const (
	Present Presence = iota
	ToCome
	// Gone is a host that has failed in the play, or that the play has ended without.
	Gone
)

// Sequence names the nodes in an order in which none waits for a later one: those that hold a place in their pool, the canaries, and the rest.
func (p Policy) Sequence(candidates []Candidate) []string {
	rank := func(c Candidate) int {
		switch {
		case c.State.Finishing(), c.State.Watched():
			return 0
		case c.Begun, c.Standing == Down:
			return 1
		}
		return 2
	}
	sorted := slices.SortedFunc(slices.Values(candidates), func(a, b Candidate) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Order, b.Order)) })
	trial := p.trialOf(candidates, time.Time{})
	var first, rest []string
	for _, c := range sorted {
		switch {
		case rank(c) == 0:
			first = append(first, c.Name)
		case trial.vouches(c) && trial.taken[c.Pool] < p.Canaries:
			first = append(first, c.Name)
			trial.taken[c.Pool]++
		case rank(c) == 1: // it is no canary, and the canary needs its place
			first = append(first, c.Name)
		default:
			rest = append(rest, c.Name)
		}
	}
	return append(first, rest...)
}
