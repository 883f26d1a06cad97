package controller

import (
	"fmt"
	"strings"
	"testing"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/test/lab/internal/guest/daemon"
)

// nodes makes n0, n1, ... from descriptions such as "A B Working cordoned": current, desired, state, and a fault.
func nodes(descriptions ...string) []*corev1.Node {
	var all []*corev1.Node
	for i, description := range descriptions {
		words := append(strings.Fields(description), "")
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i), Annotations: map[string]string{
			daemon.CurrentConfig: words[0], daemon.DesiredConfig: words[1], daemon.State: words[2],
		}}}
		node.Spec.Unschedulable = words[3] == "cordoned"
		if words[3] == "down" {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		}
		all = append(all, node)
	}
	return all
}

// poolGoingToB has B as its target and A in its status.
func poolGoingToB(limit string, paused bool) *mcfgv1.MachineConfigPool {
	pool := &mcfgv1.MachineConfigPool{}
	pool.Spec.Configuration.Name, pool.Status.Configuration.Name = "B", "A"
	pool.Spec.MaxUnavailable, pool.Spec.Paused = new(intstr.Parse(limit)), paused
	return pool
}

func TestPick(t *testing.T) {
	const idle = "A A Done"
	for name, c := range map[string]struct {
		limit  string
		paused bool
		nodes  []string
		want   string
	}{
		"one at a time":                   {"1", false, []string{idle, idle}, "n0"},
		"paused":                          {"1", true, []string{idle}, ""},
		"zero is one":                     {"0", false, []string{idle, idle}, "n0"},
		"a percentage rounds down":        {"70%", false, []string{idle, idle, idle, idle}, "n0 n1"},
		"an update uses the place":        {"1", false, []string{"A B Working", idle}, ""},
		"a finished node frees it":        {"1", false, []string{"B B Done", idle}, "n1"},
		"an outside cordon uses it":       {"1", false, []string{idle, idle + " cordoned"}, ""},
		"a node that is down is skipped":  {"2", false, []string{idle + " down", idle, idle}, "n1"},
		"failing at the target uses it":   {"1", false, []string{"A B Degraded", idle}, ""},
		"failing elsewhere is retargeted": {"1", false, []string{"A C Degraded", idle}, "n0"},
		"drift at rest uses it":           {"1", false, []string{"A A Degraded", idle}, ""},
	} {
		var picked []string
		for _, node := range pick(poolGoingToB(c.limit, c.paused), nodes(c.nodes...)) {
			picked = append(picked, node.Name)
		}
		if got := strings.Join(picked, " "); got != c.want {
			t.Errorf("%s: picked %q, want %q", name, got, c.want)
		}
	}
}

func TestPoolStatus(t *testing.T) {
	for name, c := range map[string]struct {
		paused bool
		nodes  []string
		want   string // config, updated, ready, unavailable, degraded, true conditions
	}{
		"empty":             {false, nil, "B 0 0 0 0 [Updated]"},
		"finished":          {false, []string{"B B Done"}, "B 1 1 0 0 [Updated]"},
		"a mere cordon":     {false, []string{"B B Done cordoned"}, "A 1 0 1 0 [Updating]"},
		"paused and behind": {true, []string{"A A Done"}, "A 0 0 0 0 []"},
		"wedged":            {false, []string{"A B Working down", "A A Done"}, "A 0 0 1 0 [Updating]"},
		"drift":             {false, []string{"B B Degraded"}, "A 0 0 1 1 [Updating NodeDegraded Degraded]"},
		"refused to start":  {false, []string{"A B Unreconcilable"}, "A 0 0 0 1 [Updating NodeDegraded Degraded]"},
	} {
		status := poolStatus(poolGoingToB("1", c.paused), nodes(c.nodes...))
		var holding []mcfgv1.MachineConfigPoolConditionType
		for _, condition := range status.Conditions {
			if condition.Status == corev1.ConditionTrue {
				holding = append(holding, condition.Type)
			}
		}
		got := fmt.Sprintf("%s %d %d %d %d %v", status.Configuration.Name, status.UpdatedMachineCount, status.ReadyMachineCount,
			status.UnavailableMachineCount, status.DegradedMachineCount, holding)
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestPrimaryPool(t *testing.T) {
	pools := []*mcfgv1.MachineConfigPool{{ObjectMeta: metav1.ObjectMeta{Name: "everything"}, Spec: mcfgv1.MachineConfigPoolSpec{NodeSelector: &metav1.LabelSelector{}}}}
	for _, name := range []string{"master", "worker", "infra", "gpu"} {
		pools = append(pools, &mcfgv1.MachineConfigPool{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       mcfgv1.MachineConfigPoolSpec{NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{name: ""}}},
		})
	}
	for roles, want := range map[string]string{
		"": "", "worker": "worker", "worker master": "master", "worker infra": "infra", "master infra": "master", "worker infra gpu": "",
	} {
		node := &corev1.Node{}
		for _, role := range strings.Fields(roles) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, role, "")
		}
		if got := primaryPool(node, pools); got != want {
			t.Errorf("%q: got %q, want %q", roles, got, want)
		}
	}
}
