// Package audit holds what hosts have against what a saved plan has approved. It does no I/O.
package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// Report is the answer for all the nodes that were asked.
type Report struct {
	Change hoststate.ChangeRef `json:"change"`
	// Plan is its checksum.
	Plan string `json:"plan"`
	// AsApproved says that all of them are, and NotAsked names the plan's other nodes.
	AsApproved bool     `json:"asApproved"`
	Nodes      []Node   `json:"nodes"`
	NotAsked   []string `json:"notAsked,omitempty"`
}

// Verdict is how a node stands with the plan.
type Verdict string

// The verdicts.
const (
	AsApproved Verdict = "as-approved"
	Differs    Verdict = "differs"
	// Missing could not be asked, or cannot tell whether its fixes run.
	Missing Verdict = "missing"
)

// Node is one node's answer.
type Node struct {
	Node        string    `json:"node"`
	Verdict     Verdict   `json:"verdict"`
	Differences []string  `json:"differences,omitempty"`
	Packages    []Package `json:"packages"`

	// Installed and By are zero if the host has no record of an install of this change.
	Installed           time.Time `json:"installed,omitzero"`
	By                  string    `json:"by,omitempty"`
	OutOfServiceSeconds float64   `json:"outOfServiceSeconds,omitempty"`
	InPlace             bool      `json:"inPlace,omitempty"`
	Waived              []string  `json:"waived,omitempty"`

	// Open has the errata that are not fixed now, and Unknown those that cannot be told.
	Open     []agent.Advisory `json:"open"`
	Unknown  []agent.Gap      `json:"unknown,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
}

// Package is an approved change of one, and the versions that the host has now.
type Package struct {
	hoststate.Change
	Installed  []string `json:"installed"`
	AsApproved bool     `json:"asApproved"`
}

// Of takes the hosts' histories.
func Of(plan *approval.Plan, results []noderesult.Result) *Report {
	report := &Report{Change: hoststate.ChangeRef{ID: plan.ChangeID(), Reason: plan.By.Reason}, Plan: plan.SHA256, AsApproved: true}
	for _, result := range results {
		node := judge(plan, result)
		report.Nodes = append(report.Nodes, node)
		report.AsApproved = report.AsApproved && node.Verdict == AsApproved
	}
	slices.SortFunc(report.Nodes, func(a, b Node) int { return strings.Compare(a.Node, b.Node) })
	for _, approved := range plan.Nodes {
		asked := func(r noderesult.Result) bool {
			return r.Node == approved.Name || r.Node == "" && r.Host == approved.Host
		}
		if !slices.ContainsFunc(results, asked) {
			report.NotAsked = append(report.NotAsked, approved.Name)
		}
	}
	return report
}

func judge(plan *approval.Plan, result noderesult.Result) Node {
	node := Node{Node: result.Name(), Verdict: AsApproved, Packages: []Package{}, Open: []agent.Advisory{}, Warnings: result.Warnings}
	if len(result.Problems) > 0 {
		node.Verdict, node.Differences = Missing, []string{result.Problems[0].Cause}
		node.Unknown = agent.UnknownExposure("the host could not be asked").Unknown
		return node
	}
	approved := plan.Node(result.Node)
	entries := slices.DeleteFunc(slices.Clone(result.History), func(e agent.Entry) bool {
		ofThePlan := e.Change.ID == plan.ChangeID() || e.Plan == plan.SHA256
		return !ofThePlan || e.Command != "upgrade" && e.Command != "rollback"
	})
	node.Open, node.Unknown = agent.ForTheRecord(result.Errata.Advisories), result.Errata.Unknown
	node.noteEntries(*approved, entries)
	node.comparePackages(*approved, result)
	node.checkFixes(*approved)
	if node.Differences != nil {
		node.Verdict = Differs
	} else if gap, hides := hiddenFixes(*approved, node.Unknown); hides {
		node.Verdict = Missing
		node.differs("it cannot be told whether the approved fixes run: %s", gap.Reason)
	}
	return node
}

func (n *Node) differs(format string, args ...any) {
	n.Differences = lists.Union(n.Differences, fmt.Sprintf(format, args...))
}

// goodEndings are those of a run that has seen the node sound.
var goodEndings = []noderesult.Outcome{noderesult.Upgraded, noderesult.Unchanged, noderesult.Repaired}

func (n *Node) noteEntries(approved approval.Node, entries []agent.Entry) {
	for _, e := range entries {
		n.OutOfServiceSeconds += e.OutOfServiceSeconds
		n.Waived = lists.Union(n.Waived, e.Waived...)
		if e.Command == "upgrade" && (len(e.Changes) > 0 || n.By == "" && e.Outcome == string(noderesult.Upgraded)) {
			n.Installed, n.By, n.InPlace = e.Time, e.String(), e.InPlace
		}
		for _, c := range e.Changes {
			if e.Command == "upgrade" && !slices.ContainsFunc(approved.Changes, func(other hoststate.Change) bool { return sameResult(c, other) }) {
				n.differs("not approved: %s", c)
			}
		}
	}
	if len(entries) == 0 {
		if approved.Reboots() {
			n.differs("the host has no record of the approved reboot")
		}
		return
	}
	last := entries[len(entries)-1]
	endedAtBoot := last.Unattended && last.Outcome == agent.Completed
	if last.Command == "rollback" || !slices.Contains(goodEndings, noderesult.Outcome(last.Outcome)) && !endedAtBoot {
		n.differs("its last entry, of %s, is %q%s", layout.Minute(last.Time), nodereport.Headline(last), layout.LabelIf(last.Problem != "", ": "+last.Problem))
	}
}

// sameResult passes over where a package came from, as an install that is finished starts halfway.
func sameResult(a, b hoststate.Change) bool {
	return a.Name == b.Name && a.Arch == b.Arch && a.To == b.To && (a.To != "" || a.From == b.From)
}

func (n *Node) comparePackages(approved approval.Node, result noderesult.Result) {
	var wrong []string
	for _, change := range approved.Changes {
		p := Package{Change: change, Installed: []string{}}
		for _, build := range result.Installed {
			if build.Name == change.Name && build.Arch == change.Arch {
				p.Installed = append(p.Installed, build.Version)
			}
		}
		hasTheNew := change.To == "" || slices.Contains(p.Installed, change.To)
		keepsTheOld := change.Action != hoststate.Install && slices.Contains(p.Installed, change.From)
		p.AsApproved = hasTheNew && !keepsTheOld
		if !p.AsApproved {
			wrong = append(wrong, change.Name)
		}
		n.Packages = append(n.Packages, p)
	}
	if wrong != nil {
		n.differs("%d of %s not as approved: %s", len(wrong), layout.CountOf(len(approved.Changes), "package"), layout.FirstFew(wrong))
	}
}

func (n *Node) checkFixes(approved approval.Node) {
	if approved.Errata == nil {
		return
	}
	open := agent.IDsOf(n.Open)
	unfixed := slices.DeleteFunc(agent.IDsOf(approved.Errata.Fixes), func(id string) bool { return !slices.Contains(open, id) })
	if len(unfixed) > 0 {
		n.differs("approved and not fixed: %s", layout.FirstFew(unfixed))
	}
}

// hiddenFixes finds errata that could be read for the plan, and cannot be now.
func hiddenFixes(approved approval.Node, unknown []agent.Gap) (agent.Gap, bool) {
	if approved.Errata == nil || len(approved.Errata.Fixes) == 0 {
		return agent.Gap{}, false
	}
	for _, gap := range unknown {
		wasUnknown := slices.ContainsFunc(approved.Errata.Unknown, func(then agent.Gap) bool { return then.Part == gap.Part && then.Repo == gap.Repo })
		if gap.Part == agent.AllPackages || !wasUnknown {
			return gap, true
		}
	}
	return agent.Gap{}, false
}
