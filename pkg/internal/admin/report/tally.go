package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// nodeState is what progress knows of one node.
type nodeState struct {
	name  string
	phase phase
	since time.Time
	doing string
	// busy is false between steps, and joined for a node that is only asked whether the run concerns it.
	busy, joined bool
	// turnBegan is zero unless the node has its turn. hadTurn stays true.
	turnBegan time.Time
	hadTurn   bool
	outcome   noderesult.Outcome
}

func (n *nodeState) atWork() bool { return n.outcome == "" && n.busy && n.phase != waiting }

// tally follows a run as a whole.
type tally struct {
	nodes map[string]*nodeState
	began time.Time
	// turns and turnTime are of the nodes that have come through theirs.
	turns    int
	turnTime time.Duration
	// inTurn is how many have one now, and mostAtOnce the most that have had.
	inTurn, mostAtOnce int
}

// note returns the node, and whether it has come to another phase.
func (t *tally) note(u journal.Update, now time.Time) (node *nodeState, moved bool) {
	if t.nodes[u.Node] == nil || u.Kind == journal.NodeJoined {
		t.nodes[u.Node] = &nodeState{name: u.Node, joined: u.Kind == journal.NodeJoined}
	}
	node = t.nodes[u.Node]
	switch u.Kind {
	case journal.StepBegan:
		node.busy, node.doing = true, ""
		if next := phaseOfStep[u.Step]; next != unnamed && next != node.phase {
			node.phase, node.since, moved = next, now, true
		}
		t.noteTurn(node, u.Step, now)
	case journal.StepEnded, journal.StepFailed:
		node.busy = false
	case journal.NodeEnded:
		node.outcome = u.Outcome
		t.endTurn(node, now, u.Outcome == noderesult.Upgraded || u.Outcome == noderesult.RolledBack)
	}
	return node, moved
}

func (t *tally) noteTurn(node *nodeState, step string, now time.Time) {
	switch {
	case node.phase.takesATurn() && node.turnBegan.IsZero():
		node.turnBegan, node.hadTurn = now, true
		t.inTurn++
		t.mostAtOnce = max(t.mostAtOnce, t.inTurn)
	case step == "soak": // which only the canaries serve
		t.endTurn(node, now, true)
	case node.phase == waiting: // it has had to step back
		t.endTurn(node, now, false)
	}
}

func (t *tally) endTurn(node *nodeState, now time.Time, whole bool) {
	if node.turnBegan.IsZero() {
		return
	}
	if whole {
		t.turns++
		t.turnTime += now.Sub(node.turnBegan)
	}
	t.inTurn--
	node.turnBegan = time.Time{}
}

// count is "2 of 40 done", and how many have ended otherwise. live adds those that have not ended.
func (t *tally) count(live bool) string {
	var all, done, atWork, idle int
	otherwise := map[noderesult.Outcome]int{}
	unsuccessful := []noderesult.Outcome{noderesult.Failed, noderesult.Refused, noderesult.Skipped, noderesult.Stopped}
	for _, node := range t.nodes {
		switch {
		case !node.joined:
			continue
		case slices.Contains(unsuccessful, node.outcome):
			otherwise[node.outcome]++
		case node.outcome != "":
			done++
		case node.atWork():
			atWork++
		default:
			idle++
		}
		all++
	}
	if all == 0 {
		return ""
	}
	parts := []string{fmt.Sprintf("%d of %d done", done, all)}
	for _, outcome := range unsuccessful {
		if otherwise[outcome] > 0 {
			parts = append(parts, fmt.Sprint(otherwise[outcome], " ", outcome))
		}
	}
	if live {
		parts = append(parts, fmt.Sprint(atWork, " at work"), fmt.Sprint(idle, " waiting"))
	}
	return strings.Join(parts, ", ")
}

// outlook goes by the nodes so far, and is empty until one has come through its turn.
func (t *tally) outlook(now, notAfter time.Time) string {
	if t.turns == 0 {
		return ""
	}
	usual := t.turnTime / time.Duration(t.turns)
	// Each lane is a place in maxUnavailable, and holds the time until it is free.
	var lanes []time.Duration
	toCome := 0
	for _, node := range t.nodes {
		switch {
		case !node.joined || node.outcome != "":
		case !node.turnBegan.IsZero():
			lanes = append(lanes, max(usual-now.Sub(node.turnBegan), 0))
		case node.phase != watching:
			toCome++
		}
	}
	if len(lanes)+toCome == 0 {
		return ""
	}
	lanes = append(lanes, make([]time.Duration, t.mostAtOnce-len(lanes))...)
	var lastStart time.Duration
	for range toCome {
		lastStart = slices.Min(lanes)
		lanes[slices.Index(lanes, lastStart)] += usual
	}
	text := "about " + roughly(slices.Max(lanes)) + " left"
	if toCome > 0 && !notAfter.IsZero() {
		text += layout.Either(now.Add(lastStart).Before(notAfter), ", which fits --not-after", ", which does not fit --not-after")
	}
	return text
}

// roughly promises no more precision than an estimate has.
func roughly(d time.Duration) string {
	return strings.TrimSuffix(max(d.Round(time.Minute), time.Minute).String(), "0s")
}
