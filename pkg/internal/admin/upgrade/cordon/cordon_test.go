package cordon

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/internal/admin/cluster"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/schedule"
	"rhel-upgrade/pkg/internal/common/agent"
)

func TestOnlyOurOwnCordonIsLifted(t *testing.T) {
	for _, c := range []struct {
		ours         bool
		drainRequest string
		lifted       bool
	}{{true, "uncordon-a", true}, {false, "uncordon-a", false}, {true, "drain-b", false}} {
		node := &corev1.Node{}
		node.Annotations = map[string]string{nodestate.DesiredDrain: c.drainRequest}
		edit := &cluster.Edit{Cordoned: true, Run: &nodestate.Run{OwnsCordon: c.ours}}
		Release(node, edit)
		if edit.Cordoned == c.lifted || edit.Run != nil {
			t.Errorf("%+v: %+v", c, edit)
		}
	}
}

func TestOurOwnCordonEarnsNoTurn(t *testing.T) {
	node := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for record, want := range map[*nodestate.Run]schedule.Standing{
		{Step: nodestate.StepCordon}:                                  schedule.Cordoned,
		{Step: nodestate.StepCordon, OwnsCordon: true, Changed: true}: schedule.InService,
		{Step: "drain", OwnsCordon: true}:                             schedule.Down,
	} {
		if got := StandingOf(node, record, &agent.Facts{KubeletActive: true}); got != want {
			t.Errorf("%+v: %v", record, got)
		}
	}
}
