package upgrade

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/nodestate"
	"rhel-upgrade/pkg/internal/problem"
)

// identify makes sure that the node is a package-based worker, and that the SSH host is that node.
func (n *Node) identify(ctx context.Context) (err error) {
	snapshot, _ := n.View.Now()
	if n.Result.Node == "" {
		if err := n.connect(ctx); err != nil {
			return err
		}
		if n.Result.Node, err = nodeOfHost(snapshot, n.facts); err != nil {
			return err
		}
	}
	if n.node = cluster.NodeIn(snapshot, n.Result.Node); n.node == nil {
		return problem.New("the cluster has no node %q", n.Result.Node).Then("rhel-upgrade status lists the nodes")
	}
	n.Result.KubeletBefore = n.node.Status.NodeInfo.KubeletVersion
	if pool, _ := snapshot.PoolOf(n.node); pool != nil {
		n.Result.Pool = pool.Name
	}
	if n.Command != CommandVerify {
		if err := CheckKind(n.node); err != nil {
			return err
		}
	}
	if n.record, err = nodestate.ReadRun(n.node); err != nil {
		return err
	}
	if err := n.connect(ctx); err != nil {
		return err
	}
	if n.facts.OSTree && n.Command != CommandVerify {
		return problem.New("the host is booted from ostree (CoreOS), whatever its Node says").Then("leave it to the Machine Config Operator")
	}
	if found, err := nodeOfHost(snapshot, n.facts); err != nil {
		return err
	} else if found != n.Result.Node {
		return problem.New("the SSH host is node %s, not %s", found, n.Result.Node).Then("give its address with --ssh-host")
	}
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

func checkSameMachine(node *corev1.Node, facts *agent.Facts) error {
	info := node.Status.NodeInfo
	// The machine ID too, as the partitions of one POWER system share their system UUID.
	if info.SystemUUID != "" && strings.EqualFold(info.SystemUUID, facts.SystemUUID) && info.MachineID == facts.MachineID {
		return nil
	}
	return problem.New("the SSH host (%s, system UUID %s, machine ID %s) is not node %s (system UUID %s, machine ID %s)",
		facts.Hostname, facts.SystemUUID, facts.MachineID, node.Name, info.SystemUUID, info.MachineID).Then("give the node's address with --ssh-host")
}

// nodeOfHost goes by the boot ID where clones share the rest.
func nodeOfHost(snapshot *gate.Snapshot, facts *agent.Facts) (string, error) {
	var matches []string
	for i := range snapshot.Nodes {
		if node := &snapshot.Nodes[i]; checkSameMachine(node, facts) == nil {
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
