// Package upgrade is what happens to one node.
package upgrade

import (
	"context"
	"slices"
)

// stopPoint says what may end a step early.
type stopPoint int

const (
	// onInterrupt steps can be undone.
	onInterrupt stopPoint = iota
	// onClose steps lead up to the cordon, so they also end when no more nodes may start.
	onClose
	// never is for steps that follow the first change to a package.
	never
)

// Step is one part of a procedure.
type Step struct {
	Name string
	do   func(*Node, context.Context) error
	// needed is asked just before the step; nil means always.
	needed func(*Node) bool
	stops  stopPoint
	// harmless steps leave the node in service, so a check that fails in one is a refusal.
	harmless bool
}

// Upgrade is the whole upgrade of a node. Any step may send it back to "plan" to look again.
var Upgrade = []Step{
	{Name: "identify", do: (*Node).identify, harmless: true},
	{Name: "plan", do: (*Node).plan, harmless: true},
	{Name: "stage", do: (*Node).stage, needed: (*Node).mustInstall, harmless: true},
	{Name: "wait", do: (*Node).awaitMCO, needed: (*Node).mustWait, stops: onClose, harmless: true},
	{Name: "claim", do: (*Node).claim, needed: (*Node).mustInstall, stops: onClose, harmless: true},
	{Name: "cordon", do: (*Node).cordon, needed: (*Node).mustInstall, stops: onClose},
	{Name: "drain", do: (*Node).drain, needed: (*Node).mustInstall, stops: onInterrupt},
	{Name: "install", do: (*Node).install, needed: (*Node).mustReboot, stops: never},
	{Name: "reboot", do: (*Node).awaitReboot, needed: (*Node).mustReboot, stops: never},
	{Name: "confirm", do: (*Node).confirm, needed: (*Node).mustConfirm, stops: never},
	{Name: "uncordon", do: (*Node).uncordon, needed: (*Node).mustUncordon, stops: never},
	{Name: "tidy", do: (*Node).tidy, needed: (*Node).mustTidy, stops: never},
}

// The other procedures.
var (
	Plan   = Upgrade[:2]
	Stage  = Upgrade[:3]
	Arm    = []Step{Upgrade[0], Upgrade[1], {Name: "arm", do: (*Node).arm, harmless: true}}
	Disarm = []Step{Upgrade[0], {Name: "disarm", do: (*Node).disarm}}
	Verify = []Step{Upgrade[0], {Name: "verify", do: (*Node).verify}}
	Repair = []Step{Upgrade[0], {Name: "repair", do: (*Node).repairCommand}}
)

// StepNames lists the steps of an upgrade.
func StepNames() []string {
	var names []string
	for _, step := range Upgrade {
		names = append(names, step.Name)
	}
	return names
}

func indexOf(steps []Step, name string) int {
	return slices.IndexFunc(steps, func(s Step) bool { return s.Name == name })
}

func (n *Node) mustWait() bool     { return n.situation != ready }
func (n *Node) mustInstall() bool  { return !n.resuming && n.Result.Plan.Disruptive() }
func (n *Node) mustReboot() bool   { return n.resuming || n.mustInstall() }
func (n *Node) mustUncordon() bool { return n.mustReboot() || n.record != nil }

func (n *Node) mustConfirm() bool {
	return n.mustUncordon() || n.lookNow().missingHealth() != ""
}
