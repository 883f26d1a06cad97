package simulation

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"rhel-upgrade/pkg/internal/admin/play"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// goThroughBatches is the play. The hooks here are programs, so none ever waits for it.
func (c *client) goThroughBatches(board *play.Board) {
	queue, _ := board.AwaitQueue(context.Background())
	for batch := range slices.Chunk(queue, c.serial) {
		time.Sleep(c.w.jitter(c.name, 3*time.Second))
		c.w.do(func() {
			c.w.log("%s's play comes to %v", c.name, batch)
			c.batch = batch
		})
		board.AwaitHooks(context.Background(), batch)
	}
	board.AwaitEnd(context.Background())
}

func TestAPlayTakesTheCanariesOfAllPoolsFirst(t *testing.T) {
	for _, serial := range []int{1, 2, 4} {
		synctest.Test(t, func(t *testing.T) {
			nodes := []nodeSpec{{name: "n00", pool: "worker"}, {name: "n01", pool: "worker"}, {name: "n02", pool: "infra"}, {name: "n03", pool: "infra"}}
			w := newWorld(t.Context(), scenario{patch: true, nodes: nodes, maxUnavailable: map[string]int{"worker": 1, "infra": 1}})
			for i, result := range w.runOf(runSpec{serial: serial, canaries: 1, soak: longSoak}) {
				expect(t, result, noderesult.Upgraded)
				if result.Soaked != (i%2 == 0) {
					t.Errorf("with serial %d, %s has soaked: %v", serial, result.Node, result.Soaked)
				}
			}
			if gap := w.machines[1].returnedAt.Sub(w.machines[2].returnedAt); gap < longSoak || w.broken != "" {
				t.Errorf("with serial %d the second worker came %s after the other pool's canary. %s", serial, gap, w.broken)
			}
		})
	}
}
