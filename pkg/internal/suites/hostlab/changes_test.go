//go:build lab

package hostlab

import (
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

func undoing(change string) agent.Job {
	job := back()
	job.Undo = change
	return job
}

// setStagingTime makes it look as if the host's clock had been wrong.
func (h *host) setStagingTime(file, year string) {
	h.sh(`sed -i -E 's/("stagedAt": ")[0-9]{4}/\1` + year + `/' /var/lib/rhel-upgrade/` + file)
}

func TestAHostGoesBackOnlyFromTheChangeThatIsMeant(t *testing.T) {
	h := newHost(t)
	h.give(pkg("feb 1-1"), pkg("mar 1-1"), pkg("apr 1-1"))
	h.offer(pkg("feb 1-1"), pkg("mar 1-1"), pkg("apr 1-1"), pkg("feb 1-2 2"), pkg("mar 1-2 3"), pkg("apr 1-2 4"))
	for _, month := range [][2]string{{"february", "2"}, {"march", "3"}} {
		h.change = hoststate.ChangeRef{ID: month[0], Reason: "for " + month[0]}
		h.run(inPlace(byCVE(month[1]))).succeeds()
	}
	if c := ask[agent.Changes](h, agent.Request{Op: agent.OpChanges}); *c.Last != h.change || !c.Undoable || len(c.Earlier) != 1 || c.Earlier[0] != "february" {
		t.Errorf("%+v", c)
	}
	h.plan(undoing("february")).fails().says("only from its last change, and that is another: march")

	h.stage(newJob(byCVE("4"))).succeeds()
	h.setStagingTime("staged/4.18/set.json", "2001")
	unnamed := undoing("march")
	unnamed.Named = false
	h.plan(unnamed).fails().says("only staged")

	h.run(undoing("march")).succeeds()
	h.has("feb mar", "feb-1-2 mar-1-1")
	if c := ask[agent.Changes](h, agent.Request{Op: agent.OpChanges}); c.Last.ID != "march" || c.Undoable {
		t.Errorf("%+v", c)
	}
}

func TestEachCommandOfAChangeReadsTheErrata(t *testing.T) {
	h := newHost(t)
	h.give(pkg("alpha 1-1"))
	h.offer(pkg("alpha 1-2 A2"))
	job := security()
	job.Command = "stage"
	h.stage(job).succeeds()
	h.offer(pkg("alpha 1-2 A2"), pkg("alpha 1-3 A3"))
	job.Command = "upgrade"
	if open := ids(h.plan(job).succeeds().plan.Errata.Open); open != "A3" {
		t.Errorf("the plan leaves %q open", open)
	}
}
