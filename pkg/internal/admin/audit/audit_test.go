package audit

import (
	"fmt"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

func TestWhatMakesANodeDiffer(t *testing.T) {
	tar := hoststate.Change{Action: hoststate.Upgrade, Name: "tar", Arch: "x86_64", From: "1-1", To: "1-2"}
	old := hoststate.Change{Action: hoststate.Erase, Name: "old", Arch: "x86_64", From: "1-1"}
	fix := agent.Advisory{ID: "RHSA-1"}
	plan := &approval.Plan{SHA256: strings.Repeat("ab", 32), Nodes: []approval.Node{
		{Name: "a", Changes: []hoststate.Change{tar, old}, Errata: &agent.Errata{Fixes: []agent.Advisory{fix}}}, {Name: "b"},
	}}
	ours := hoststate.Author{From: "root@admin", Change: hoststate.ChangeRef{ID: plan.ChangeID()}}
	for want, alter := range map[string]func(*noderesult.Result){
		"as-approved []": func(r *noderesult.Result) {
			r.History = append(r.History, agent.Entry{Command: "upgrade", Outcome: "failed"}) // another change's
			r.Errata.Advisories = []agent.Advisory{{ID: "RHSA-later"}}
		},
		"differs [1 of 2 packages not as approved: tar": func(r *noderesult.Result) { r.Installed[0].Version = "1-3" },
		"differs [1 of 2 packages not as approved: old": func(r *noderesult.Result) {
			r.Installed = append(r.Installed, agent.Build{Name: "old", Arch: "x86_64", Version: "1-1"})
		},
		"differs [not approved: install more": func(r *noderesult.Result) {
			r.History[0].Changes = append(r.History[0].Changes, hoststate.Change{Action: hoststate.Install, Name: "more", To: "1-1"})
		},
		`"upgrade: installed, and not confirmed`: func(r *noderesult.Result) { r.History[0].Outcome = agent.Completed },
		`"rollback: rolled-back"`: func(r *noderesult.Result) {
			r.History = append(r.History, agent.Entry{Command: "rollback", Outcome: "rolled-back", Author: ours})
		},
		"differs [approved and not fixed: RHSA-1":                   func(r *noderesult.Result) { r.Errata.Advisories = []agent.Advisory{fix} },
		"missing [it cannot be told whether the approved fixes run": func(r *noderesult.Result) { r.Errata = agent.UnknownExposure("no answer") },
		"differs [the host has no record of the approved reboot":    func(r *noderesult.Result) { r.History = nil },
		"missing [no route": func(r *noderesult.Result) { r.Problems, r.Errata = []*problem.Problem{problem.New("no route")}, nil },
	} {
		result := noderesult.Result{
			Node: "a", Errata: &agent.Exposure{}, Installed: []agent.Build{{Name: "tar", Arch: "x86_64", Version: "1-2"}},
			History: []agent.Entry{{Command: "upgrade", Outcome: "upgraded", Author: ours, Changes: []hoststate.Change{tar, old}}},
		}
		alter(&result)
		report := Of(plan, []noderesult.Result{result})
		got := fmt.Sprint(report.Nodes[0].Verdict, " ", report.Nodes[0].Differences)
		if !strings.Contains(got, want) || report.AsApproved != strings.HasPrefix(want, "as-approved") || !strings.Contains(report.Summary(), "Not asked: b") {
			t.Errorf("%s, %s; want %s", got, report.Summary(), want)
		}
	}
}
