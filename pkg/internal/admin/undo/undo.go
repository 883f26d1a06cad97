// Package undo chooses the one change that a rollback undoes, and the nodes that have it. It does no I/O.
package undo

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// Node is a chosen node. Its result has the host's changes, or why they could not be read.
type Node struct {
	noderesult.Result
	// Record is that of a run that has left it unfinished.
	Record *nodestate.Run
}

// Choice is what a rollback does with the chosen nodes.
type Choice struct {
	Change hoststate.ChangeRef
	// Concerned has the indexes of the nodes that go on, and Apart the results of the others.
	Concerned []int
	Apart     []noderesult.Result
}

// NoID is how an admin names what was installed before changes had one.
const NoID = "none"

// Choose takes the change that is named, or else the newest.
func Choose(nodes []Node, id string) (choice Choice, err error) {
	if id == "" {
		choice.Change, err = newest(nodes)
	} else {
		choice.Change, err = named(nodes, id)
	}
	if err != nil {
		return choice, err
	}
	anyChange := slices.ContainsFunc(nodes, func(n Node) bool { return n.changes() != nil })
	var windowBegan time.Time
	if id == "" && choice.Change.ID == "" {
		windowBegan = startOfWindow(nodes, choice.Change.At)
	}
	for i, n := range nodes {
		switch {
		case n.unknown():
			choice.Apart = append(choice.Apart, n.Result)
		case n.has(choice.Change.ID) && !n.changedBefore(windowBegan), n.halfwayBack(), !anyChange: // with no change at all, each host says why it has no way back
			choice.Concerned = append(choice.Concerned, i)
		default:
			choice.Apart = append(choice.Apart, leftAlone(n, nodes))
		}
	}
	onlyRebooted := choice.Concerned == nil && !slices.ContainsFunc(nodes, Node.unknown)
	if onlyRebooted {
		return choice, problem.New("change %s has only rebooted these nodes, so it has no package to roll back", choice.Change.ID).Then("%s", waysOn(nodes))
	}
	return choice, nil
}

// longestPause is the most that lies between two nodes of one window.
const longestPause = 24 * time.Hour

// startOfWindow tells apart the changes that have no ID, by going back from the newest until there is a long pause.
func startOfWindow(nodes []Node, newest time.Time) time.Time {
	var times []time.Time
	for _, n := range nodes {
		if last := n.last(); last != nil && last.ID == "" {
			times = append(times, last.At)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	start := newest
	for _, at := range slices.Backward(times) {
		if start.Sub(at) <= longestPause {
			start = at
		}
	}
	return start
}

// changedBefore is false of a node whose last change has no date, or that a run has left unfinished since.
func (n Node) changedBefore(moment time.Time) bool {
	last := n.last()
	return n.Record == nil && last != nil && !last.At.IsZero() && last.At.Before(moment)
}

// unknown is true of a node that has not answered, and whose Node says nothing.
func (n Node) unknown() bool { return n.HostChanges == nil && n.Record == nil }

// last is the change that a rollback of this node alone would be for, or nil.
func (n Node) last() *hoststate.ChangeRef {
	switch {
	case n.Record != nil && (n.Record.Changed || n.HostChanges == nil):
		return new(n.recorded())
	case n.HostChanges != nil:
		return n.HostChanges.Last
	}
	return nil
}

func (n Node) recorded() hoststate.ChangeRef {
	change := n.Record.Change
	if change.ID == "" && change.At.IsZero() {
		change.At = n.Record.Started
	}
	return change
}

// changes are all that may be the node's newest.
func (n Node) changes() (all []hoststate.ChangeRef) {
	if n.Record != nil {
		all = append(all, n.recorded())
	}
	if n.HostChanges != nil && n.HostChanges.Last != nil {
		all = append(all, *n.HostChanges.Last)
	}
	if n.HostChanges != nil {
		all = append(all, n.HostChanges.Since...)
	}
	return all
}

// newest needs no clock, as one node's changes are in order. A rollback may go back past a reboot that has cured nothing.
func (n Node) newest() hoststate.ChangeRef {
	all := n.changes()
	if n.Record != nil && !n.Record.RebootOnly {
		return all[0]
	}
	return all[len(all)-1]
}

// has is also true of a change that a later one has covered. The host then refuses, as it has not been undone.
func (n Node) has(id string) bool {
	if n.Record != nil && n.Record.Change.ID == id {
		return true
	}
	host := n.HostChanges
	return host != nil && (host.Last != nil && host.Last.ID == id || slices.Contains(host.Earlier, id))
}

// halfwayBack is true once a rollback has begun on its packages. That is seen through, whichever change it is for.
func (n Node) halfwayBack() bool {
	return n.Record != nil && n.Record.Rollback && n.Record.Changed || n.HostChanges != nil && n.HostChanges.Undoing
}

func named(nodes []Node, id string) (hoststate.ChangeRef, error) {
	wanted := func(other string) bool { return strings.EqualFold(cmp.Or(other, NoID), id) }
	for _, n := range nodes {
		if i := slices.IndexFunc(n.changes(), func(c hoststate.ChangeRef) bool { return wanted(c.ID) }); i >= 0 {
			return n.changes()[i], nil
		}
	}
	for _, n := range nodes {
		if n.HostChanges == nil {
			continue
		} else if i := slices.IndexFunc(n.HostChanges.Earlier, wanted); i >= 0 {
			return hoststate.ChangeRef{ID: n.HostChanges.Earlier[i]}, nil
		}
	}
	if slices.ContainsFunc(nodes, Node.unknown) { // that one may have it
		return hoststate.ChangeRef{ID: id}, nil
	}
	return hoststate.ChangeRef{}, problem.New("none of these nodes has change %s", id).Then("%s", waysOn(nodes))
}

// newest goes by the admins' clocks. It refuses where a change that it cannot see, or cannot date, may be newer.
func newest(nodes []Node) (newest hoststate.ChangeRef, _ error) {
	var all []hoststate.ChangeRef
	var silent []string
	for _, n := range nodes {
		all = append(all, n.changes()...)
		if n.unknown() {
			silent = append(silent, n.Name())
		}
	}
	if len(all) == 0 {
		return newest, nil
	} else if silent != nil {
		first := nodes[slices.IndexFunc(nodes, Node.unknown)]
		return newest, problem.New("%s may have a newer change than the other nodes, and cannot be asked: %s", layout.FirstFew(silent), first.Problems[0].Cause).Then("%s", waysOn(nodes))
	}
	if len(nodes) == 1 {
		return nodes[0].newest(), nil
	}
	newest = slices.MaxFunc(all, func(a, b hoststate.ChangeRef) int { return a.At.Compare(b.At) })
	for _, undated := range all {
		if undated.ID != "" && undated.At.IsZero() && slices.ContainsFunc(all, func(c hoststate.ChangeRef) bool { return c.ID != undated.ID }) {
			return newest, problem.New("change %s was made on a host itself, so it cannot be told which change is the newest", undated.ID).Then("%s", waysOn(nodes))
		}
	}
	return newest, nil
}

func leftAlone(n Node, nodes []Node) noderesult.Result {
	result := noderesult.Result{
		Node: n.Node, Host: n.Host, Pool: n.Pool, KubeletBefore: n.KubeletBefore, Kubelet: n.Kubelet,
		Outcome: noderesult.Unchanged, LeftAlone: true, Plan: &noderesult.NodePlan{},
	}
	result.Plan.Rollback = true
	if last := n.last(); last != nil {
		result.Change = *last
	}
	if n.undoable() {
		result.Undo = commandFor(result.Change.ID, nodes)
	}
	if n.Record != nil {
		result.Warnings = []string{"a run on it is unfinished; rhel-upgrade status shows how far it has come"}
	}
	return result
}

func (n Node) undoable() bool {
	return n.last() != nil && (n.HostChanges == nil || n.HostChanges.Undoable)
}

// commandFor undoes a change on all the nodes that could.
func commandFor(id string, nodes []Node) string {
	var names []string
	for _, n := range nodes {
		if n.undoable() && n.last().ID == id {
			names = append(names, n.Node)
		}
	}
	return shellquote.Join("rhel-upgrade", "rollback", "--change", cmp.Or(id, NoID), "--node", strings.Join(names, ","))
}

// waysOn has a command for each change that could be undone.
func waysOn(nodes []Node) string {
	var commands []string
	for _, n := range nodes {
		if n.undoable() {
			commands = append(commands, commandFor(n.last().ID, nodes))
		}
	}
	if commands == nil {
		return "rhel-upgrade history shows the changes that they have had"
	}
	slices.Sort(commands)
	return "see their changes with rhel-upgrade history, and name one: " + strings.Join(slices.Compact(commands), "; or ")
}
