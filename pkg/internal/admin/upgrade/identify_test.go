package upgrade

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/snapshot"
	"rhel-upgrade/pkg/internal/common/agent"
)

func threeWorkers(t *testing.T) *gate.Snapshot {
	s, err := snapshot.FromPath("../../../gate/testdata/cases/pool-updated-but-rpms-old.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAHostIsMatchedByUUIDAndMachineIDAndThenByBoot(t *testing.T) {
	s := threeWorkers(t)
	facts := &agent.Facts{SystemUUID: "AB-CD", MachineID: "m", BootID: "boot-rhel-1"}
	if name, err := nodeOfHost(s, &agent.Facts{}); err == nil {
		t.Errorf("absent facts matched %s", name)
	}
	for _, name := range []string{"rhel-0", "rhel-1"} {
		nodeIn(s, name).Status.NodeInfo = corev1.NodeSystemInfo{SystemUUID: "ab-cd", MachineID: "m", BootID: "boot-" + name}
	}
	if name, err := nodeOfHost(s, facts); name != "rhel-1" {
		t.Error(name, err)
	}
	facts.BootID = "unreported"
	if _, err := nodeOfHost(s, facts); err == nil {
		t.Error("one of two clones was chosen")
	}
}

func nodeIn(s *gate.Snapshot, name string) *corev1.Node {
	return &s.Nodes[slices.IndexFunc(s.Nodes, func(node corev1.Node) bool { return node.Name == name })]
}
