package schedule

import (
	"slices"
	"testing"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
)

func TestAPlayComesToWhatHoldsThePoolBeforeItsCanary(t *testing.T) {
	fresh := Candidate{Name: "fresh", Pool: "worker", Order: "1", State: lifecycle.Queued, Change: "new", HasPackages: true}
	for _, holder := range []Candidate{{Begun: true, Change: "old", HasPackages: true}, {Standing: Down, Change: "new"}} {
		holder.Name, holder.Pool, holder.Order, holder.State = "holder", "worker", "2", lifecycle.Queued
		if order := (Policy{Canaries: 1, Change: "new"}).Sequence([]Candidate{fresh, holder}); !slices.Equal(order, []string{"holder", "fresh"}) {
			t.Errorf("%v, with %+v", order, holder)
		}
	}
}
