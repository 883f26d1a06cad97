package pages

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// planPage is what a board approves.
type planPage struct {
	*approval.Plan
	// LeftOut are the nodes that could not be planned for.
	LeftOut []noderesult.Result

	Rebooting, InPlace, Idle int
	Pools                    []poolShare
	Estimate                 *estimate
	WaysBack                 []shared[string]

	CVEsFixed, CVEsOpen cveList
	Fixes, Open         []shared[agent.Advisory]
	// ErrataUnknown says that those lists may not be whole.
	ErrataUnknown bool

	Hooks, Alerts, Waivers, Settings []string

	Work     []shared[work]
	Packages []shared[[]hoststate.Change]
	Notes    []shared[string]
}

// work is the same for the hosts that have the same plan.
type work struct {
	Reboots  bool
	AfterMCO bool
	Kernel   string
	Packages int
	changes  string
}

// Plan writes the page of a plan, saved or not. It has nothing that the checksum does not cover, but for the nodes that kept it from being saved.
func Plan(w io.Writer, plan *approval.Plan, leftOut []noderesult.Result) error {
	page := &planPage{Plan: plan, LeftOut: leftOut, Pools: poolsOf(plan)}
	page.Estimate = estimateOf(plan, page.Pools)
	page.describeWork()
	page.describeErrata()
	page.describeOptions()
	return write(w, "plan.html", page)
}

func (p *planPage) describeWork() {
	var works sharing[work]
	var packages sharing[hoststate.Change]
	var waysBack, notes sharing[string]
	for _, node := range p.Nodes {
		var changes []hoststate.Change
		for _, change := range node.Changes {
			changes = append(changes, asApproved(change))
		}
		switch {
		case node.Reboots():
			p.Rebooting++
		case len(changes) > 0:
			p.InPlace++
		default:
			p.Idle++
		}
		works.add(node.Name, work{node.Reboots(), node.AfterMCO, node.Kernel, len(changes), fmt.Sprint(changes)})
		packages.add(node.Name, changes...)
		if len(changes) > 0 {
			waysBack.add(node.Name, describeWayBack(node.Rollback))
		}
		for _, reason := range node.RebootReasons {
			notes.add(node.Name, "It reboots, as "+reason)
		}
		if node.Errata != nil {
			noteGaps(&notes, node.Name, node.Errata.Unknown)
		}
		notes.add(node.Name, node.Warnings...)
	}
	p.Work, p.Packages = works.among(p.Names()), packages.byNodes(p.Names())
	p.WaysBack, p.Notes = waysBack.among(p.Names()), notes.among(p.Names())
}

func describeWayBack(way *agent.RollbackStatus) string {
	switch {
	case way == nil:
		return "Unknown: the plan does not say"
	case !way.Possible:
		return "No: " + way.Reason
	case len(way.Unsupported) > 0:
		return "Yes, but Red Hat does not support going back for " + strings.Join(way.Unsupported, ", ")
	}
	return "Yes: the earlier packages are kept on the host, and a rollback takes one reboot"
}

// describeErrata calls a CVE fixed only if no node is left with it.
func (p *planPage) describeErrata() {
	var fixes, open advisories
	for _, node := range p.Nodes {
		p.ErrataUnknown = p.ErrataUnknown || node.Errata == nil || len(node.Errata.Unknown) > 0
		if node.Errata != nil {
			fixes.add(node.Name, node.Errata.Fixes)
			open.add(node.Name, node.Errata.Open)
		}
	}
	p.Fixes, p.Open = fixes.among(p.Names()), open.among(p.Names())
	p.CVEsOpen = cvesIn(p.Open, nil)
	p.CVEsFixed = cvesIn(p.Fixes, p.CVEsOpen.All)
}

func (p *planPage) describeOptions() {
	for _, term := range p.Terms() {
		switch term.Option {
		case "hook":
			p.Hooks = append(p.Hooks, strings.Replace(term.Value, "=", ": ", 1))
		case "alerts", "alert-severity":
			p.Alerts = append(p.Alerts, term.Word())
		default:
			p.Waivers = append(p.Waivers, term.Word())
		}
	}
	for _, option := range slices.Sorted(maps.Keys(p.Options)) {
		if slices.Contains(approval.Settings, option) && option != "reason" {
			p.Settings = append(p.Settings, "--"+option+"="+strings.Join(p.Options[option], ","))
		}
	}
}
