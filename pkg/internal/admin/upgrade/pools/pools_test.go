package pools

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/snapshot"
)

func threeWorkers(t *testing.T) *gate.Snapshot {
	s, err := snapshot.FromPath("../../../../gate/testdata/cases/pool-updated-but-rpms-old.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestMaxUnavailableRoundsDownToAtLeastOne(t *testing.T) {
	s := threeWorkers(t)
	for limit, want := range map[string]int{"2": 2, "0": 1, "10%": 1, "66%": 1, "67%": 2, "100%": 3} {
		if got := Describe(s, "worker", s.Members()["worker"], new(intstr.Parse(limit))).MaxUnavailable; got != want {
			t.Errorf("%s gives %d", limit, got)
		}
	}
	if got := Describe(s, "worker", s.Members()["worker"], nil).MaxUnavailable; got != 1 {
		t.Errorf("unset gives %d", got)
	}
}
