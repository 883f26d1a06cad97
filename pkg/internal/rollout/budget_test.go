package rollout

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/internal/cluster"
	"rhel-upgrade/pkg/internal/snapshot"
	"rhel-upgrade/pkg/internal/upgrade"
)

func TestWhoGetsAPlace(t *testing.T) {
	for name, c := range map[string]struct {
		limit    int32
		cordoned string
		first    ticketState
		want     bool
	}{
		"the pool is free":                 {limit: 1, want: true},
		"a CoreOS node is out":             {limit: 1, cordoned: "coreos-0"},
		"a node of another pool is out":    {limit: 1, cordoned: "master-0", want: true},
		"an earlier node is queued":        {limit: 1, first: queued},
		"there is room for both":           {limit: 2, first: queued, want: true},
		"a place is given and not used":    {limit: 2, first: placed, cordoned: "coreos-0"},
		"a placed node counts only once":   {limit: 2, first: placed, cordoned: "rhel-0", want: true},
		"a node that is down needs none":   {limit: 1, first: queued, cordoned: "rhel-1", want: true},
		"but takes its turn to be drained": {limit: 1, first: placed, cordoned: "rhel-1"},
	} {
		s, err := snapshot.FromPath("../../gate/testdata/cases/pool-updated-but-rpms-old.yaml")
		if err != nil {
			t.Fatal(err)
		}
		if c.cordoned != "" {
			cluster.NodeIn(s, c.cordoned).Spec.Unschedulable = true
		}
		b := &budget{limit: new(intstr.FromInt32(c.limit)), tickets: map[string]ticket{"rhel-0": {"worker", "a", c.first}, "rhel-1": {"worker", "b", queued}}}
		if got, _ := b.admit(s, "rhel-1", upgrade.Holders(s, "worker")); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
