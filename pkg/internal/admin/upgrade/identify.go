package upgrade

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/hostconn"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// identify makes sure that the node is a package-based worker, and that the SSH host is that node.
func (n *Node) identify(ctx context.Context) (err error) {
	snapshot := n.View.Now().Snapshot
	if n.Result.Node == "" {
		if err := n.askFacts(ctx); err != nil {
			return err
		}
		if n.Result.Node, err = nodeOfHost(snapshot, n.facts); err != nil {
			return err
		}
	}
	node := n.View.Now().Node(n.Result.Node)
	if node == nil {
		return problem.New("the cluster has no node %q", n.Result.Node).Then("rhel-upgrade status lists the nodes")
	}
	n.Result.KubeletBefore = node.Status.NodeInfo.KubeletVersion
	recordErr := n.marks.Note(node)
	n.Result.Pool = n.look().PoolName()
	if n.Errand != lifecycle.ToVerify {
		err = CheckKind(node)
	}
	if err := cmp.Or(err, recordErr); err != nil {
		return err
	}
	if other, twice := n.chosen.LoadOrStore(n.Result.Node, n.Result.Host); twice && !n.Errand.OnlyReads() {
		return problem.New("the host is node %s, and so is %s", n.Result.Node, other).Then("list it once")
	}
	if n.facts == nil {
		if err := n.askFacts(ctx); err != nil {
			return err
		}
	}
	if n.facts.OSTree && n.Errand != lifecycle.ToVerify {
		return problem.New("the host is booted from ostree (CoreOS), whatever its Node says").Then("leave it to the Machine Config Operator")
	}
	if found, err := nodeOfHost(snapshot, n.facts); err != nil {
		return err
	} else if found != n.Result.Node {
		return problem.New("the SSH host is node %s, not %s", found, n.Result.Node).Then("give its address with --ssh-host")
	}
	clusterRelease, _ := release.ParseMinor(snapshot.Release()) // the plan refuses one that is unknown
	n.job.To = cmp.Or(n.Options.To.Minor, clusterRelease)
	return nil
}

// CheckKind refuses any node that is not a package-based RHEL worker.
func CheckKind(node *corev1.Node) error {
	for _, role := range []string{"master", "control-plane"} {
		if _, has := node.Labels["node-role.kubernetes.io/"+role]; has {
			return problem.New("%s is a control-plane node", node.Name).Then("leave it to the Machine Config Operator")
		}
	}
	switch gate.OSOf(node) {
	case gate.RHEL:
		return nil
	case gate.CoreOS:
		return problem.New("%s runs CoreOS, which has no RPMs to upgrade", node.Name).Then("leave it to the Machine Config Operator")
	}
	return problem.New("%s runs %q, not RHEL", node.Name, node.Status.NodeInfo.OSImage).Then("rhel-upgrade status lists the RHEL workers")
}

// nodeOfHost goes by the boot ID where clones share the rest.
func nodeOfHost(snapshot *gate.Snapshot, facts *agent.Facts) (string, error) {
	var matches []string
	for i := range snapshot.Nodes {
		if node := &snapshot.Nodes[i]; hostconn.SameMachine(node, facts) {
			if node.Status.NodeInfo.BootID == facts.BootID {
				return node.Name, nil
			}
			matches = append(matches, node.Name)
		}
	}
	switch len(matches) {
	case 0:
		return "", problem.New("the SSH host (%s, system UUID %s) is not a node of this cluster", facts.Hostname, facts.SystemUUID).Then("check the address, and --kubeconfig")
	case 1:
		return matches[0], nil
	}
	return "", problem.New("the SSH host could be any of %s, which share a system UUID and machine ID", strings.Join(matches, ", ")).
		Then("delete the Nodes that no longer exist, or give each host a machine ID of its own")
}
