package pages

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// hostile would run, load or turn something if it did not stay text.
const hostile = `R&D <script>document.title="ran"</script><img src="http://site.invalid/x"> approver:ops@example.com`

var (
	march  = time.Date(2031, 3, 14, 2, 0, 0, 0, time.UTC)
	origin = Origin{Server: "https://api.prod.example.com:6443", ClusterID: "5f0c7a52-9d1e-4b7a-8c3d-2e6f1a9b0c44", Time: march.Add(30 * time.Hour)}
)

func sampleAdvisories(first, count int, status agent.Verdict) (list []agent.Advisory) {
	for i := first; i < first+count; i++ {
		list = append(list, agent.Advisory{
			ID: fmt.Sprintf("RHSA-2031:%04d", i), Type: "security", Severity: agent.Severities[i%4], Title: fmt.Sprintf("%s: library%d security update", agent.Severities[i%4], i),
			CVEs: []string{fmt.Sprint("CVE-2031-", 1000+i), fmt.Sprint("CVE-2030-", 41000+i)}, Status: status, Packages: []string{fmt.Sprint("library", i)},
			FixedIn: []agent.Build{{Name: fmt.Sprint("library", i)}},
		})
	}
	list[0].Title = hostile + "\u202e"
	return list
}

// samplePlan has 40 nodes and 300 packages. Most hosts are alike, four have a driver, two need no reboot and one needs nothing.
func samplePlan() *approval.Plan {
	var changes []hoststate.Change
	for i := range 300 {
		name := []string{"library", "python3-site-module", "NetworkManager-dispatcher-routing-rules"}[i%3] + fmt.Sprint(i)
		changes = append(changes, hoststate.Change{Action: hoststate.Upgrade, Name: name, Arch: "x86_64", From: "1:2.40.16-15.el8_9.1", To: "1:2.40.16-18.el8_10.2"})
	}
	changes[1].Name = hostile
	changes[2].Action, changes[2].To, changes[2].ReplacedBy = hoststate.Erase, "", "library3"
	plan := &approval.Plan{
		SHA256: strings.Repeat("3fa9c41e", 8), Saved: march.Add(-72 * time.Hour), ClusterID: origin.ClusterID, Server: origin.Server, Release: 18,
		By:       hoststate.Author{User: "kube:admin", From: "ops@bastion", Reason: "CHG-1234 " + hostile},
		Packages: agent.PackageOptions{Patching: agent.Patching{Security: true}, AllowErase: []string{"python3-old*"}},
		Options: map[string][]string{
			"hook": {"pre-cordon=/usr/local/bin/leave-load-balancer"}, "alerts": {"cluster"}, "ignore-unit": {"backup"}, "soak": {"20m"}, "reboot": {"if-needed"},
		},
		MaxUnavailable: map[string]int{"worker": 4, "infra": 1},
	}
	held := sampleAdvisories(40, 3, agent.Open)
	held[1].Reason = "library41 is excluded in /etc/dnf/dnf.conf"
	for i := range 40 {
		node := approval.Node{
			Name: fmt.Sprintf("worker-%02d.prod.example.com", i), Pool: "worker", Changes: changes[:297], Kernel: "4.18.0-553.44.1.el8_10.x86_64",
			Errata: &agent.Errata{Fixes: sampleAdvisories(0, 24, agent.Fixed), Open: held[:1]}, Rollback: &agent.RollbackStatus{Possible: true}, UsualSeconds: 600,
		}
		switch {
		case i < 4:
			node.Pool, node.Changes, node.Errata.Open, node.UsualSeconds = "infra", changes, held, 0
			node.Rollback = &agent.RollbackStatus{Reason: "no enabled repository still offers kmod-hba 1.2-1"}
		case i < 6:
			node.Changes, node.InPlace, node.Kernel = changes[:1], true, ""
		case i == 39:
			node.Changes, node.Kernel, node.Errata.Fixes, node.Warnings = nil, "", nil, []string{hostile}
		}
		plan.Nodes = append(plan.Nodes, node)
	}
	return plan
}

// sampleResults are of the day after. One host is away, and one has a later package.
func sampleResults(plan *approval.Plan) (results []noderesult.Result) {
	by := plan.By
	by.Change.ID, by.Waived = plan.ChangeID(), []string{"--ignore-unit backup"}
	for i, node := range plan.Nodes {
		result := noderesult.Result{Node: node.Name, Errata: &agent.Exposure{Advisories: slices.Concat(node.Errata.Open, sampleAdvisories(50+i%2, 12, agent.NeedsReboot))}}
		for _, change := range node.Changes {
			if change.To != "" {
				result.Installed = append(result.Installed, agent.Build{Name: change.Name, Arch: change.Arch, Version: change.To})
			}
		}
		entry := agent.Entry{Time: march.Add(time.Duration(i) * 3 * time.Minute), Command: "upgrade", Author: by, Outcome: "upgraded", InPlace: node.InPlace}
		entry.Changes, entry.Fixes, entry.Kernel = node.Changes, node.Errata.Fixes, node.Kernel
		if node.Reboots() {
			entry.OutOfServiceSeconds = float64(540 + i)
		}
		if len(node.Changes) > 0 {
			result.History = []agent.Entry{entry}
		}
		results = append(results, result)
	}
	results[7].Installed[0].Version = "1:2.40.16-19.el8_10"
	results[8] = noderesult.Result{Node: results[8].Node, Problems: []*problem.Problem{problem.New("cannot reach 10.0.0.8:22: no route to host")}}
	return results
}
