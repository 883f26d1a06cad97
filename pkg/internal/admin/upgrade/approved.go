package upgrade

import (
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

func errNotInThePlan() error {
	return problem.New("the saved plan does not have this node").Then("leave it out, or make and approve a plan for it")
}

// approvedChanges is nil unless the run follows a saved plan.
func (n *Node) approvedChanges() (*[]hoststate.Change, error) {
	plan := n.Options.Approved
	if plan == nil || n.job.Rollback {
		return nil, nil
	}
	node := plan.Node(n.Result.Node)
	switch {
	case node == nil:
		return nil, errNotInThePlan()
	case plan.Release != n.job.To:
		return nil, problem.New("the saved plan is for release %s, and the node would go to %s", plan.Release, n.job.To).
			Then("use it once the cluster is at %s, or make and approve a new one", plan.Release)
	}
	return new(append([]hoststate.Change{}, node.Changes...)), nil
}

// checkApproved keeps in service a node for which nothing was approved.
func (n *Node) checkApproved(plan *noderesult.NodePlan) error {
	if n.job.Approved == nil || len(*n.job.Approved) > 0 || !plan.Disruptive() || n.job.RebootApproved {
		return nil
	}
	return problem.New("the saved plan has no reboot for this node, and it now needs one: %s", strings.Join(plan.RebootReasons, "; ")).
		Then("make and approve a new plan for it, or leave it out by naming the others with --node")
}
