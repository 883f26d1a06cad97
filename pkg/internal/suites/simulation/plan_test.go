package simulation

import (
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/machineconfig"
)

func (m *machine) planFor(job agent.Job) (agent.Plan, error) {
	plan := m.plan()
	plan.Patch, plan.Arming = job.Patch, job.Arming
	if slices.Contains(m.staged, job.Target()) {
		plan.StagedAt = m.w.began
	}
	if !job.Rollback && m.run.HalfInstalled() && m.run.Rollback {
		return plan, problem.New("a rollback did not finish")
	} else if !job.Rollback {
		if len(plan.Changes) > 0 {
			plan.RollbackStatus = &agent.RollbackStatus{Possible: m.w.patch}
			plan.InPlace = job.InPlace && m.harmless && plan.RebootReasons == nil
			if job.InPlace && !plan.InPlace {
				plan.RebootReasons = append(plan.RebootReasons, "it is in use")
			}
		}
		return plan, nil
	}
	plan = agent.Plan{To: plan.To, Rollback: true, Drift: plan.Drift}
	if m.run.HalfInstalled() || m.kept != nil && !m.kept.used && m.installed != oldPackages {
		plan.Changes = []hoststate.Change{{Action: hoststate.Downgrade, Name: "cri-o"}}
	} else if !m.kubelet {
		plan.RebootReasons = []string{"the kubelet is not running"}
	}
	return plan, m.checkWayBack(job)
}

func (m *machine) checkWayBack(job agent.Job) error {
	switch last := m.changes().Last; {
	case last != nil && job.Record.IsZero() && last.ID != job.Undo:
		return problem.New("the host's last change is another")
	case m.run.HalfInstalled() && m.w.patch:
	case m.kept == nil:
		return problem.New("the host keeps no earlier packages")
	case !job.Record.IsZero() && !job.Record.Equal(m.kept.record):
		return problem.New("the packages that the host keeps are from an earlier upgrade")
	}
	return nil
}

func (m *machine) plan() agent.Plan {
	plan := agent.Plan{To: 18}
	if m.installed != newPackages {
		plan.Changes = []hoststate.Change{{Action: hoststate.Upgrade, Name: "cri-o"}}
	}
	if !m.kubelet || m.booted != m.installed || m.run.HalfInstalled() {
		plan.RebootReasons = []string{"the kubelet is not running what is installed"}
	}
	if m.drift {
		plan.Drift = []machineconfig.Drift{{Path: "/etc/containers/storage.conf"}}
	}
	return plan
}

func (m *machine) changes() agent.Changes {
	switch {
	case m.run.HalfInstalled() && !m.run.Rollback:
		return agent.Changes{Last: new(m.run.Author.Change), Undoable: true}
	case m.kept != nil:
		return agent.Changes{Last: new(m.kept.change), Undoable: !m.kept.used, Undoing: m.run.HalfInstalled()}
	}
	return agent.Changes{}
}
