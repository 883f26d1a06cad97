package upgrade

import (
	"strings"

	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

// Reboot says when an install comes with a drain and a reboot.
type Reboot string

// The choices. The zero value is Always.
const (
	Always   Reboot = "always"
	IfNeeded Reboot = "if-needed"
	// Never refuses a node that needs one.
	Never Reboot = "never"
)

func (n *Node) wishesInPlace() bool {
	return !n.job.Rollback && (n.Options.Reboot == IfNeeded || n.Options.Reboot == Never)
}

// doubts are the reasons for a reboot that the host's plan would not find.
func (n *Node) doubts() []string {
	if n.marks.Run() != nil && (n.marks.Run().Changed || !n.marks.Run().InPlace) {
		return []string{"an earlier run on the node is unfinished"}
	}
	return n.rebootReasons
}

func (n *Node) inPlace() bool { return n.Result.Plan != nil && n.Result.Plan.InPlace }

// checkReboot completes the plan's reasons for one, and holds it to the admin's choice.
func (n *Node) checkReboot(plan *noderesult.NodePlan) error {
	if n.wishesInPlace() && len(plan.Changes) > 0 {
		plan.RebootReasons = append(plan.RebootReasons, n.doubts()...)
	}
	if n.Options.Reboot == Never && plan.Disruptive() && !n.job.Rollback {
		return problem.New("the node needs a reboot: %s", strings.Join(plan.RebootReasons, "; ")).Then("run this again with --reboot=if-needed")
	}
	return nil
}

// mustReboot keeps to the full path for the rest of the run, once the host has had second thoughts.
func (n *Node) mustReboot(reasons []string) error {
	n.rebootReasons = reasons
	return lookAgain("a reboot is needed after all: %s", reasons[0])
}
