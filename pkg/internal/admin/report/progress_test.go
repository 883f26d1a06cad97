package report_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

type watchedRun struct {
	*report.Progress
	out strings.Builder
}

func watchRun(nodes, columns, rows int) *watchedRun {
	run := &watchedRun{}
	run.Progress = report.NewProgress(&run.out, func() (int, int) { return columns, rows })
	for i := range nodes {
		run.Report(journal.Update{Kind: journal.NodeJoined, Node: fmt.Sprint("rhel-", i)})
	}
	return run
}

func (r *watchedRun) step(node int, step, doing string) {
	r.Report(journal.Update{Kind: journal.StepBegan, Node: fmt.Sprint("rhel-", node), Step: step})
	if doing != "" {
		r.Report(journal.Update{Kind: journal.StepDoing, Node: fmt.Sprint("rhel-", node), Step: step, Text: doing})
	}
}

// upgrade takes the nodes through at once, in ten minutes.
func (r *watchedRun) upgrade(nodes ...int) {
	for _, step := range []string{"claim", "cordon", "drain", "install", "reboot", "confirm", "uncordon", "tidy"} {
		for _, node := range nodes {
			r.step(node, step, "")
		}
		if step == "reboot" {
			time.Sleep(10 * time.Minute)
		}
	}
	for _, node := range nodes {
		r.Report(journal.Update{Kind: journal.NodeEnded, Node: fmt.Sprint("rhel-", node), Outcome: noderesult.Upgraded, Took: 10 * time.Minute})
	}
}

// frame is what a tick draws in the place of the last.
func (r *watchedRun) frame() string {
	r.Tick()
	r.out.Reset()
	r.Tick()
	_, frame, _ := strings.Cut(r.out.String(), "\x1b[K")
	return frame
}

func TestALogNamesThePhasesAndCountsEachFinishedNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := watchRun(3, 0, 0)
		run.NotAfter = time.Now().Add(25 * time.Minute)
		run.step(1, "claim", "waiting\x1b for room")
		run.Report(journal.Update{Kind: journal.StepDoing, Node: "rhel-1", Step: "claim", Text: "waiting for room"})
		run.upgrade(0)
		run.Tick()
		run.step(1, "drain", "")
		run.Report(journal.Update{Kind: journal.NodeEnded, Node: "rhel-2", Outcome: noderesult.Refused})
		compareStatus(t, "progress-log", run.out.String())
	})
}

func TestTheLiveViewShowsTheRunAsAWhole(t *testing.T) {
	for _, columns := range []int{80, 120} {
		synctest.Test(t, func(t *testing.T) {
			run := watchRun(40, columns, 24)
			run.NotAfter = time.Now().Add(3 * time.Hour)
			for node := range 40 {
				run.step(node, "claim", "waiting for room in pool worker; unavailable: rhel-2, rhel-3")
			}
			run.upgrade(0, 1)
			run.step(2, "drain", "waiting for pod payments/ledger-database-2, which PodDisruptionBudget ledger-database-primary holds back")
			run.step(3, "install", "installing the staged packages")
			time.Sleep(4 * time.Minute)
			frame := run.frame()
			compareStatus(t, fmt.Sprint("progress.", columns), frame)
			assertFits(t, frame, columns-1)
		})
	}
}

func TestTheDeadlineIsMetIfTheLastNodeBeginsInTime(t *testing.T) {
	for deadline, want := range map[time.Duration]string{19 * time.Minute: "does not fit", 21 * time.Minute: "fits"} {
		synctest.Test(t, func(t *testing.T) {
			run := watchRun(5, 80, 24)
			run.NotAfter = time.Now().Add(deadline)
			run.upgrade(0, 1)
			if frame := run.frame(); !strings.Contains(frame, "about 20m left, which "+want+" --not-after") {
				t.Errorf("with %s: %s", deadline, frame)
			}
		})
	}
}

func TestTheLiveViewStaysWithinTheTerminal(t *testing.T) {
	run := watchRun(30, 40, 8)
	for node := range 30 {
		run.step(node, "stage", strings.Repeat("long", 20))
	}
	frame := run.frame()
	assertFits(t, frame, 39)
	if strings.Count(frame, "\n") > 6 || !strings.Contains(frame, "30 at work") {
		t.Error(frame)
	}
}
