package simulation

import (
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
)

func (m *machine) planFor(job agent.Job) (agent.Plan, error) {
	plan := m.plan()
	if !job.Back && m.run.HalfInstalled() && m.run.Rollback {
		return plan, problem.New("a rollback did not finish")
	} else if !job.Back {
		if len(plan.Changes) > 0 {
			plan.Rollback = &agent.Way{Possible: m.w.patch}
			if plan.InPlace = job.InPlace && m.harmless && plan.RebootReasons == nil; job.InPlace && !plan.InPlace {
				plan.RebootReasons = append(plan.RebootReasons, "it is in use")
			}
		}
		return plan, nil
	}
	plan = agent.Plan{To: plan.To, Back: true, Drift: plan.Drift}
	if m.run.HalfInstalled() || m.kept != nil && !m.kept.used && m.installed != oldPackages {
		plan.Changes = []hoststate.Change{{Action: hoststate.Downgrade, Name: "cri-o"}}
	} else if !m.kubelet {
		plan.RebootReasons = []string{"the kubelet is not running"}
	}
	return plan, m.checkWayBack(job)
}

func (m *machine) checkWayBack(job agent.Job) error {
	switch {
	case m.run.HalfInstalled() && m.w.patch:
	case m.kept == nil:
		return problem.New("the host keeps no earlier packages")
	case !job.Record.IsZero() && !job.Record.Equal(m.kept.record):
		return problem.New("the packages that the host keeps are from an earlier upgrade")
	}
	return nil
}

func (m *machine) keep(record time.Time) {
	if m.w.patch {
		m.kept = &keptSet{record: record}
	}
}

func (m *machine) complete(phase hoststate.Phase) {
	if m.installed = newPackages; m.run.Rollback {
		m.installed, m.kept = oldPackages, &keptSet{m.kept.record, true}
	} else if m.brought {
		m.keep(m.run.Record)
	}
	m.drift, m.run.Phase, m.run.BootID, m.run.Problem = false, phase, m.bootID(), nil
}

func (m *machine) detach(c *client, wanted hoststate.Run) {
	facts := m.facts()
	if m.installing || m.stopping || m.run != nil && m.run.Started.Equal(wanted.Started) || wanted.BootID != m.bootID() || facts.InEffect() {
		return
	}
	m.w.log("%s: begins %s's install", m.name, c.name)
	if wanted.Rollback && m.run.HalfInstalled() && !m.run.Rollback {
		m.keep(wanted.Record)
	}
	m.brought = m.installed != newPackages || m.run.HalfInstalled()
	wanted.Phase, wanted.Changed = hoststate.Stopping, m.run != nil && m.run.Changed
	run := &wanted
	m.run, m.installing = run, true
	m.inThisBoot(time.Second+m.slowStop, func() {
		if run.InPlace {
			m.installInPlace(c)
			return
		}
		hadKubelet := m.kubelet
		hasFiles := m.staged && !run.Rollback || run.Rollback && m.kept != nil
		if m.stopKubelet(); !hasFiles || (run.RequireEmpty || hadKubelet) && m.running > 0 || m.updating || m.config != run.Config || m.stopping {
			m.giveUp(hasFiles, hadKubelet)
			return
		}
		m.w.log("%s: packages begin to change", m.name)
		m.checkTransaction(c, hadKubelet)
		m.daemon, m.installed, run.Changed, run.Phase = false, halfInstalled, true, hoststate.Installing
		m.inThisBoot(10*time.Second+m.slowInstall, m.endInstall)
		m.slowInstall = 0
	})
}

func (m *machine) installInPlace(c *client) {
	if !m.harmless {
		m.run.RebootReasons = []string{"it is in use now"}
	}
	if !m.harmless || !m.staged || m.run.Changed || m.config != m.run.Config {
		m.giveUp(true, false)
		return
	}
	m.w.log("%s: packages begin to change in place", m.name)
	m.checkTransaction(c, m.kubelet)
	m.installed, m.run.Changed, m.run.Phase = halfInstalled, true, hoststate.Installing
	m.inThisBoot(10*time.Second+m.slowInstall, m.endInstall)
	m.slowInstall = 0
}

func (m *machine) giveUp(lookAgain, hadKubelet bool) {
	m.w.log("%s: gives the install up", m.name)
	m.installing, m.run.Phase, m.run.LookAgain, m.run.Problem = false, hoststate.Failed, lookAgain, problem.New("the host is not as it was planned for")
	if !m.run.Changed {
		if m.run.Phase = hoststate.Aborted; hadKubelet {
			m.startKubelet()
		}
	}
}

func (m *machine) endInstall() {
	if m.installFails {
		m.installFails = false
		m.giveUp(false, false)
		return
	}
	if drift := m.drift; m.run.InPlace {
		m.complete(hoststate.Installed)
		m.booted, m.installing, m.drift = m.installed, false, drift
		return
	}
	m.complete(hoststate.Rebooting)
	m.reboot()
}
