// Package approval is a plan as it is saved, to be approved and then followed exactly. It is data: it never runs or waives anything.
package approval

import (
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/release"
)

// Plan is all that was approved.
type Plan struct {
	// SHA256 stands for the rest. It is empty until the plan has been saved.
	SHA256 string `json:"-"`

	Saved time.Time        `json:"saved"`
	By    hoststate.Author `json:"by"`
	// ClusterID is ClusterVersion's. Server is for people.
	ClusterID string        `json:"clusterID"`
	Server    string        `json:"server"`
	Release   release.Minor `json:"release"`
	// Patch is that of --to, for an arming.
	Patch    int                  `json:"patch,omitempty"`
	Packages agent.PackageOptions `json:"packages"`
	// Options has the other options of the command line, by their names. Only a few are ever taken from here.
	Options map[string][]string `json:"options"`
	Nodes   []Node              `json:"nodes"`
	// MaxUnavailable is that of each of their pools.
	MaxUnavailable map[string]int `json:"maxUnavailable,omitempty"`
}

// Node is one node's part.
type Node struct {
	Name string `json:"name"`
	// Host is its name in the inventory, or its address, if it was chosen that way.
	Host    string             `json:"host,omitempty"`
	Changes []hoststate.Change `json:"changes"`
	// InPlace is what was foreseen. The host decides when its turn comes.
	InPlace       bool          `json:"inPlace,omitempty"`
	RebootReasons []string      `json:"rebootReasons,omitempty"`
	Errata        *agent.Errata `json:"errata,omitempty"`

	// The rest is for those who approve it. Format 1 lacks it.
	Pool         string                `json:"pool,omitempty"`
	Kernel       string                `json:"kernel,omitempty"`
	AfterMCO     bool                  `json:"afterMCO,omitempty"`
	Rollback     *agent.RollbackStatus `json:"rollback,omitempty"`
	UsualSeconds float64               `json:"usualSeconds,omitempty"`
	Warnings     []string              `json:"warnings,omitempty"`
}

// NodeOf is the part of a node that could be planned for.
func NodeOf(result noderesult.Result) Node {
	plan := result.Plan
	return Node{
		Name: result.Node, Host: result.Host, Pool: result.Pool,
		Changes: append([]hoststate.Change{}, plan.Changes...), InPlace: plan.InPlace, RebootReasons: plan.RebootReasons, Kernel: plan.Kernel, AfterMCO: plan.AfterMCO,
		Errata: plan.Errata.WithoutBuilds(), Rollback: plan.RollbackStatus, UsualSeconds: plan.UsualSeconds, Warnings: result.Warnings,
	}
}

// Reboots reports whether the node is to be drained and rebooted.
func (n Node) Reboots() bool { return n.RebootReasons != nil || len(n.Changes) > 0 && !n.InPlace }

// Target is the release that it was made for.
func (p *Plan) Target() release.Version { return release.Version{Minor: p.Release, Patch: p.Patch} }

// Node returns nil for one that the plan does not have.
func (p *Plan) Node(name string) *Node {
	if i := slices.IndexFunc(p.Nodes, func(n Node) bool { return n.Name == name }); i >= 0 {
		return &p.Nodes[i]
	}
	return nil
}

// Names are those of its nodes.
func (p *Plan) Names() (names []string) {
	for _, node := range p.Nodes {
		names = append(names, node.Name)
	}
	return names
}

// ChangeID is the start of the checksum, so that whoever has approved the one knows the other.
func (p *Plan) ChangeID() string { return p.SHA256[:min(12, len(p.SHA256))] }
