package simulation

import (
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// turn is what the rules remember of a node's way through one run.
type turn struct {
	// queuedAt is when it last began step claim, and takenAt when the run last took it while it served.
	queuedAt, takenAt time.Time
	// queuedBeforeTaken is queuedAt as it was then.
	queuedBeforeTaken time.Time
	failedAt          time.Time
	// answered says that it has told a rollback its changes.
	answered bool
	// staged says that it has come as far as the queue.
	staged bool
	// inItsTurn says that it has not had to start over since, and failedInItsTurn that it failed meanwhile.
	inItsTurn, failedInItsTurn bool
	// workloadsBack is when the pods that the run has evicted from it are Ready elsewhere.
	workloadsBack time.Time
}

func (c *client) turnOf(node string) *turn {
	if c.turns[node] == nil {
		c.turns[node] = &turn{}
	}
	return c.turns[node]
}

// noteStep goes by when a step began, and by when the run has been able to say that one failed.
func (c *client) noteStep(u journal.Update, at time.Time) {
	t := c.turnOf(u.Node)
	switch {
	case u.Kind == journal.StepBegan && u.Step == "claim":
		t.queuedAt, t.inItsTurn, c.rolling = at, false, true
	case u.Kind == journal.StepBegan && (u.Step == "identify" || u.Step == "plan"):
		t.inItsTurn = false
		c.rolling = c.rolling || t.staged // it may have its turn, and find that its Lease has gone
	case u.Kind == journal.StepEnded && u.Step == "stage" && u.Text == "":
		t.staged = true
	case u.Kind == journal.StepEnded && u.Step == "changes":
		t.answered = true
	case u.Kind == journal.StepFailed && t.failedAt.IsZero():
		t.failedAt, t.failedInItsTurn = time.Now(), t.inItsTurn
	}
}

func (c *client) noteEviction(m *machine) {
	c.turnOf(m.name).workloadsBack = time.Now().Add(c.w.workloadsTake)
	c.w.keepWorkloadsAway(c.w.workloadsTake)
}

// keepWorkloadsAway brings none back sooner than they would have come.
func (w *world) keepWorkloadsAway(length time.Duration) {
	if back := time.Now().Add(length); back.After(w.workloadsBack) {
		w.workloadsBack = back
	}
}

// oneAtATime reports whether a node cannot have had its turn while another had.
func (w *world) oneAtATime() bool {
	relabels := slices.ContainsFunc(w.faults, func(f fault) bool { return f.kind == "relabel" })
	twoPools := slices.ContainsFunc(w.nodes, func(node nodeSpec) bool { return node.pool != "worker" })
	return w.maxUnavailable["worker"] == 1 && !twoPools && !relabels
}

// checkTaking is for a node that serves, and gets the run's record.
func (c *client) checkTaking(m *machine) {
	for name, other := range c.turns {
		returned := other.inItsTurn && c.w.machine(name).returnedBy == c.name
		waits := c.waitsForWorkloads && returned && name != m.name && c.w.oneAtATime()
		c.w.rule(!waits || !time.Now().Before(other.workloadsBack), "%s takes %s before the workloads of %s are back", c.name, m.name, name)
	}
	t := c.turnOf(m.name)
	t.takenAt, t.queuedBeforeTaken, t.inItsTurn = time.Now(), t.queuedAt, true
}

// checkNoneBeganAfterAFailure allows for a node that may have had its turn already.
func (c *client) checkNoneBeganAfterAFailure(results []noderesult.Result) {
	for _, r := range results {
		failed := c.turnOf(r.Node)
		holdsTheOthers := r.Outcome == noderesult.Failed || r.Outcome == noderesult.Refused && !c.back
		// A rollback of a named change goes on without a node that could not be asked whether it has that.
		notAsked := c.back && !failed.answered
		if c.errand != lifecycle.ToUpgrade || !holdsTheOthers || notAsked || failed.failedAt.IsZero() {
			continue
		}
		for name, other := range c.turns {
			queuedLater := !c.wasCutOff && other.queuedBeforeTaken.After(failed.failedAt.Add(time.Second))
			tookItsPlace := c.w.oneAtATime() && failed.failedInItsTurn && other.takenAt.After(failed.failedAt)
			c.w.rule(name == r.Node || !queuedLater && !tookItsPlace, "%s takes %s after %s has failed", c.name, name, r.Node)
		}
	}
}

// checkNoRefusalHeldADeadNode is for runs in which nothing worse than a refusal has happened.
func (c *client) checkNoRefusalHeldADeadNode(results []noderesult.Result) {
	worse := slices.ContainsFunc(results, func(r noderesult.Result) bool {
		return r.Outcome == noderesult.Failed || r.Unfinished != "" || r.StopRequest != "" || r.Outcome == noderesult.Skipped && r.Changed
	})
	for _, r := range results {
		m := c.w.machine(r.Node)
		downAllAlong := m.boot == 1 && !m.kubelet && !m.ready() && !m.kubeletGone.After(c.w.began)
		held := len(r.Problems) > 0 && strings.HasPrefix(r.Problems[0].Cause, "not started, because of")
		c.w.rule(worse || !downAllAlong || !held, "%s leaves %s down for another node's refusal", c.name, m.name)
	}
}
