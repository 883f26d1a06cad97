package schedule

import (
	"slices"
	"time"
)

// Pool is a machine config pool as far as its maxUnavailable goes.
type Pool struct {
	MaxUnavailable int
	// Out lists the nodes that count against it, whatever their OS and whoever took them out.
	Out []Member
}

// Member is an unavailable node.
type Member struct {
	Name string
	// Serving says that somebody's cordon is all that is wrong with it.
	Serving bool
	// Episode changes when the node reboots or is given another config.
	Episode string
}

// Standing says what it would cost a pool to drain a node.
type Standing int

// The standings.
const (
	InService Standing = iota
	// Cordoned nodes count as unavailable, but may still be serving.
	Cordoned
	// Down nodes are out of service on the host's own word, or have had their turn from an earlier run.
	Down
)

// HasRoom reports whether a node may be drained. Promised are nodes that have their turn and may not show it yet.
func (p Pool) HasRoom(name string, standing Standing, promised []string) bool {
	others := 0
	for _, member := range p.Out {
		if member.Name != name && !slices.Contains(promised, member.Name) && (standing == InService || !member.Serving) {
			others++
		}
	}
	for _, other := range promised {
		if other != name {
			others++
		}
	}
	return standing == Down || others < p.MaxUnavailable
}

func (p Pool) counts(name string) bool {
	return slices.ContainsFunc(p.Out, func(member Member) bool { return member.Name == name })
}

// Patience knows when a pool last moved, so that a long queue is not taken for a stall.
type Patience struct {
	moved time.Time
	// back has every episode seen, and says whether its node has returned.
	back map[Member]bool
}

// Note takes in the pool as it is now, and returns when it last moved. A node that flaps moves it only once.
func (p *Patience) Note(pool Pool, now time.Time) time.Time {
	if p.back == nil {
		p.moved, p.back = now, map[Member]bool{}
	}
	for _, member := range pool.Out {
		if _, seen := p.back[member]; !seen {
			p.moved, p.back[member] = now, false
		}
	}
	for member, back := range p.back {
		if !back && !slices.Contains(pool.Out, member) {
			p.moved, p.back[member] = now, true
		}
	}
	return p.moved
}
