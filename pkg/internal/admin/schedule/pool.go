package schedule

import "time"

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
	t := p.tally()
	for _, other := range promised {
		t.promise(other)
	}
	return t.hasRoom(name, standing)
}

// tally answers that for each of many nodes without going through the pool again.
type tally struct {
	limit int
	// serving has every node that is out or promised, and says whether it only has somebody's cordon.
	serving      map[string]bool
	onlyCordoned int
}

func (p Pool) tally() *tally {
	t := &tally{limit: p.MaxUnavailable, serving: make(map[string]bool, len(p.Out))}
	for _, member := range p.Out {
		t.serving[member.Name] = member.Serving
		if member.Serving {
			t.onlyCordoned++
		}
	}
	return t
}

func (t *tally) promise(name string) {
	if t.serving[name] {
		t.onlyCordoned--
	}
	t.serving[name] = false
}

func (t *tally) hasRoom(name string, standing Standing) bool {
	others := len(t.serving)
	serving, counted := t.serving[name]
	if standing != InService {
		others -= t.onlyCordoned
	}
	if counted && (standing == InService || !serving) {
		others--
	}
	return standing == Down || others < t.limit
}

// Patience knows when a pool last moved, so that a long queue is not taken for a stall.
type Patience struct {
	moved time.Time
	// seen has every episode, and out those that have not ended yet.
	seen, out map[Member]bool
}

// Note takes in the pool as it is now, and returns when it last moved. A node that flaps moves it only once.
func (p *Patience) Note(pool Pool, now time.Time) time.Time {
	if p.seen == nil {
		p.moved, p.seen = now, map[Member]bool{}
	}
	still := make(map[Member]bool, len(pool.Out))
	for _, member := range pool.Out {
		if !p.seen[member] {
			p.moved, p.seen[member], still[member] = now, true, true
		} else if p.out[member] {
			delete(p.out, member)
			still[member] = true
		}
	}
	if len(p.out) > 0 {
		p.moved = now
	}
	p.out = still
	return p.moved
}
