package hostconn

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
)

// SameMachine goes by the machine ID too, as the partitions of one POWER system share their system UUID.
func SameMachine(node *corev1.Node, facts *agent.Facts) bool {
	info := &node.Status.NodeInfo
	return info.SystemUUID != "" && strings.EqualFold(info.SystemUUID, facts.SystemUUID) && info.MachineID == facts.MachineID
}

func wrongMachine(node *corev1.Node, facts *agent.Facts) error {
	info := &node.Status.NodeInfo
	return problem.New("the SSH host (%s, system UUID %s, machine ID %s) is not node %s (system UUID %s, machine ID %s)",
		facts.Hostname, facts.SystemUUID, facts.MachineID, node.Name, info.SystemUUID, info.MachineID).Then("give the node's address with --ssh-host")
}

func addressesOf(node *corev1.Node) []string {
	if node == nil {
		return nil
	}
	addresses := []string{node.Name}
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeInternalDNS, corev1.NodeExternalIP, corev1.NodeExternalDNS} {
		for _, address := range node.Status.Addresses {
			if address.Type == kind && !slices.Contains(addresses, address.Address) {
				addresses = append(addresses, address.Address)
			}
		}
	}
	return addresses
}
