package simulation

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
)

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// costOf upgrades one pool, a quarter at a time. The processor time has the world's in it too.
func costOf(t *testing.T, nodes int) (processor time.Duration, requestsEach float64) {
	s := scenario{large: true, maxUnavailable: map[string]int{"worker": nodes / 4}}
	for i := range nodes {
		s.nodes = append(s.nodes, nodeSpec{name: fmt.Sprintf("n%04d", i), pool: "worker"})
	}
	runtime.GC()
	before := processorTime()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t.Context(), s)
		results := w.play(runSpec{name: "A", errand: lifecycle.ToUpgrade, parallel: 8})
		w.do(func() {
			w.checkFinished(results)
			requestsEach = float64(w.requests) / float64(nodes)
		})
		if w.broken != "" {
			t.Fatalf("%s\n%s", w.broken, w.story(*lines))
		}
	})
	return processorTime() - before, requestsEach
}

// The benchmark reads what this logs.
func TestTheCostOfANodeDoesNotGrowWithThePool(t *testing.T) {
	var each []float64
	for _, nodes := range []int{*largestPool / 10, *largestPool} {
		processor, requests := costOf(t, nodes)
		each = append(each, requests)
		t.Logf("%d nodes: %.3f s, %.1f requests each", nodes, processor.Seconds(), requests)
	}
	if each[1] > 1.25*each[0] {
		t.Errorf("the requests for each node go from %.1f to %.1f", each[0], each[1])
	}
}
