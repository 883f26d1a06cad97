// Package noderesult is what a command reports of each node. It needs no Kubernetes client, so the host side has it too.
package noderesult

import (
	"cmp"
	"errors"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/machineconfig"
)

// Outcome is how a node's errand ended.
type Outcome string

// The outcomes.
const (
	Upgraded  Outcome = "upgraded"
	Unchanged Outcome = "unchanged"
	Planned   Outcome = "planned"
	Staged    Outcome = "staged"
	Armed     Outcome = "armed"
	Disarmed  Outcome = "disarmed"
	Repaired  Outcome = "repaired"
	Drifted   Outcome = "drifted"
	// Exposed has errata that are not fixed, or not known to be.
	Exposed    Outcome = "exposed"
	RolledBack Outcome = "rolled-back"
	Aborted    Outcome = "aborted"
	Discarded  Outcome = "discarded"
	// Stopped is at the step that --until names.
	Stopped Outcome = "stopped"
	// Skipped nodes were not started, because of another node, the clock or Ctrl-C.
	Skipped Outcome = "skipped"
	Refused Outcome = "refused"
	Failed  Outcome = "failed"
)

// Result is what became of one node.
type Result struct {
	Node string `json:"node"`
	// Host is the inventory's name or --ssh-host, if the node was chosen that way.
	Host    string  `json:"host,omitempty"`
	Pool    string  `json:"pool,omitempty"`
	Outcome Outcome `json:"outcome"`
	Changed bool    `json:"changed"`
	// Change is the one that the node's part belongs to, or that its rollback undoes.
	Change hoststate.ChangeRef `json:"change,omitzero"`
	// LeftAlone says that a rollback was for another change than the node's last. Undo is the command that would undo that, if any would.
	LeftAlone bool   `json:"leftAlone,omitempty"`
	Undo      string `json:"undo,omitempty"`
	// RolledBack says that the node is back on its earlier packages, as asked or after its upgrade failed.
	RolledBack bool `json:"rolledBack,omitempty"`
	// Soaked says that it has served a soak as a canary. Unfinished names the step, soak or workloads, that the run ended before it was through.
	Soaked     bool   `json:"soaked,omitempty"`
	Unfinished string `json:"unfinished,omitempty"`
	// StopRequest says who has asked this run to stop, for a caller that would go on with other nodes.
	StopRequest string `json:"stopRequest,omitempty"`
	// Order sorts nodes as they should be taken: those that are down first, then in the MCO's order.
	Order string `json:"order,omitempty"`
	// KubeletBefore and Kubelet are the Node's version at the start and at the end.
	KubeletBefore string `json:"kubeletBefore,omitempty"`
	Kubelet       string `json:"kubelet,omitempty"`

	Plan    *NodePlan             `json:"plan,omitempty"`
	Config  string                `json:"config,omitempty"`
	Drift   []machineconfig.Drift `json:"drift,omitempty"`
	Backup  string                `json:"backup,omitempty"`
	History []agent.Entry         `json:"history,omitzero"`
	Errata  *agent.Exposure       `json:"errata,omitempty"`
	// Installed and HostChanges are what an audit and a rollback go on with.
	Installed   []agent.Build  `json:"-"`
	HostChanges *agent.Changes `json:"-"`
	// Unmet is what an upgrade that has done all it can was asked for, and leaves undone.
	Unmet []*problem.Problem `json:"unmet,omitempty"`

	Steps []StepTime `json:"steps,omitempty"`
	// OutOfServiceSeconds is from the cordon, whoever set it. It is 0 for a node that has had none, or is left unfinished.
	OutOfServiceSeconds float64 `json:"outOfServiceSeconds,omitempty"`
	// Step is where it stopped, Problems why, and State how the node was left.
	Step     string             `json:"step,omitempty"`
	Problems []*problem.Problem `json:"problems,omitempty"`
	State    string             `json:"state,omitempty"`
	Evidence string             `json:"evidence,omitempty"`
	Warnings []string           `json:"warnings,omitempty"`
}

// Name is the Node's name, or the host's until that is known.
func (r Result) Name() string { return cmp.Or(r.Node, r.Host) }

// NodePlan is the host's plan with what the cluster adds to it.
type NodePlan struct {
	agent.Plan
	// Work says whether an upgrade would do anything.
	Work bool `json:"work"`
	// Waits says what has to happen before the node can be taken.
	Waits string `json:"waits,omitempty"`
	// AfterMCO says that the MCO has yet to reboot the node into the release's config.
	AfterMCO bool `json:"afterMCO,omitempty"`
	// FollowsInstall says that the node cannot be planned for until the install of an earlier run has been seen through.
	FollowsInstall bool `json:"-"`
	// Held says what the monitoring has that would hold the node back now.
	Held     string    `json:"held,omitempty"`
	Blockers []Blocker `json:"blockers,omitempty"`
	// Drain has what else there is to know of the pods that have to go.
	Drain []string `json:"drain,omitempty"`
}

// StepTime is how long a step took.
type StepTime struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// Blocker is a PodDisruptionBudget that allows no eviction of a node's pods right now.
type Blocker struct {
	Budget string   `json:"budget"`
	Pods   []string `json:"pods"`
	// Permanent says that waiting will not help, and Reason why not.
	Permanent bool   `json:"permanent"`
	Reason    string `json:"reason,omitempty"`
	// Owner is the controller that moves it, if any. BeforeCordon says that it will do so with the node in service.
	Owner        string `json:"owner,omitempty"`
	BeforeCordon bool   `json:"beforeCordon,omitempty"`
}

// AskItsOwner is the advice on a budget that has one.
func (b Blocker) AskItsOwner() string {
	return "leave PodDisruptionBudget " + b.Budget + " as it is, and see why " + b.Owner + " keeps it closed"
}

// ErrInterrupted is the refusal that follows a signal.
var ErrInterrupted = errors.New("interrupted")

// InService is the State of a result whose node needs no attention.
const InService = "in service"

// NoteUnmet is for the end of an upgrade that has succeeded.
func (r *Result) NoteUnmet() {
	if r.Plan != nil && r.Plan.Errata != nil {
		r.Unmet = r.Plan.Errata.Unmet
	}
}

// NoteExposure takes a host's answer about its errata, and returns the outcome.
func (r *Result) NoteExposure(exposure *agent.Exposure) Outcome {
	r.Errata = exposure
	if exposure.Clear() {
		return Unchanged
	}
	return Exposed
}
