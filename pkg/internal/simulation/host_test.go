package simulation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/hostconn"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/remote"
	"rhel-upgrade/pkg/machineconfig"
)

// link is an SSH connection, which lasts no longer than the boot that it was made in.
type link struct {
	c      *client
	m      *machine
	boot   int
	broken bool
}

func (c *client) dial(ctx context.Context, _ remote.Settings, addresses []string, _ func()) (_ hostconn.Link, err error) {
	if err := sleep(ctx, c.w.jitter(c.name+addresses[0], 500*time.Millisecond)); err != nil {
		return nil, err
	}
	var l *link
	c.w.do(func() {
		m := c.w.machine(addresses[0])
		switch {
		case c.dead:
			err = remote.ErrRejected
		case !m.up || m.stopping || time.Now().Before(m.sshBack):
			err = fmt.Errorf("%w %s", remote.ErrUnreachable, m.name)
		case c.hangs(m, "login"):
		case m.passwordRefused:
			c.checkPasswordTry(m)
			err = fmt.Errorf("%w: %w", remote.ErrRejected, problem.New("sudo refused the password"))
		default:
			l = &link{c: c, m: m, boot: m.boot}
			c.links[l] = true
			c.checkConnections()
		}
	})
	if l == nil && err == nil {
		err = c.hang(ctx)
	}
	return l, err
}

func (l *link) Close() { l.c.w.do(func() { delete(l.c.links, l) }) }

func (l *link) alive() bool {
	l.broken = l.broken || l.c.dead || !l.m.up || l.m.boot != l.boot || time.Now().Before(l.m.sshBack)
	return !l.broken
}

var requestTimes = map[agent.Op]time.Duration{agent.OpPlan: 4 * time.Second, agent.OpStage: 15 * time.Second, agent.OpAwaitMCD: 4 * time.Second}

func (l *link) Call(ctx context.Context, request agent.Request, result any, _ func(string)) error {
	w, hangs := l.c.w, false
	if ctx.Err() != nil {
		return agent.ErrLost
	}
	w.do(func() {
		if l.alive() {
			l.c.checkRequest(l.m, request)
			hangs = l.c.hangs(l.m, "request")
			l.broken = request.Op == agent.OpInstall && l.c.hangs(l.m, "request to install")
		}
	})
	if hangs {
		return errors.Join(agent.ErrLost, l.c.hang(ctx))
	}
	delay := w.jitter(l.c.name+l.m.name, requestTimes[request.Op]+50*time.Millisecond)
	for first := true; ; first, delay = false, time.Second {
		err, answered := agent.ErrLost, true
		if sleep(ctx, delay) != nil {
			return err
		}
		w.do(func() {
			if !l.alive() {
				return
			}
			answered, err = l.m.serve(l.c, request, result, first)
			if first && request.Op != agent.OpFacts && request.Op != agent.OpAwaitMCD && request.Op != agent.OpWorkloads {
				l.c.deed(l.m)
			}
			if !l.alive() {
				answered, err = true, agent.ErrLost
			}
		})
		if answered {
			return err
		}
	}
}

// serve follows the host package. Only an install is not answered at once.
func (m *machine) serve(c *client, request agent.Request, result any, first bool) (answered bool, _ error) {
	if m.installing && (request.Op == agent.OpStage || request.Op == agent.OpRepair || request.Op == agent.OpFinish) {
		return true, problem.New("an install is under way on the host")
	}
	switch request.Op {
	case agent.OpFacts, agent.OpAwaitMCD:
		*result.(*agent.Facts) = m.facts()
	case agent.OpPlan:
		*result.(*agent.Plan) = m.plan()
	case agent.OpStage:
		result.(*agent.Staging).Changed, m.staged = !m.staged, true
	case agent.OpWorkloads:
		*result.(*[]string) = make([]string, m.running)
	case agent.OpVerify, agent.OpRepair:
		result.(*agent.Inspection).Drift = m.plan().Drift
		m.drift = m.drift && request.Op == agent.OpVerify
		m.w.settleSoon()
	case agent.OpFinish:
		m.checkForgetting(c)
		m.run, m.staged = nil, false
	case agent.OpInstall:
		if first {
			m.detach(c, *request.Run)
		}
		if m.run == nil {
			*result.(*agent.Run) = agent.Run{Phase: agent.Aborted, LookAgain: true}
		} else {
			*result.(*agent.Run) = *m.run
		}
		return m.run == nil || m.run.Complete() || !m.installing, nil
	}
	return true, nil
}

func (m *machine) facts() agent.Facts {
	facts := agent.Facts{
		Hostname: m.name, SystemUUID: m.name, MachineID: m.name, BootID: m.bootID(), OSTree: m.coreOS, Stopping: m.stopping, Installing: m.installing,
		KubeletActive: m.kubelet, MCDRunning: m.daemon, MCDValidated: m.daemon && !m.drift, Config: &agent.ConfigInfo{Name: m.config, Release: releaseOf(m.config)},
	}
	if m.run != nil {
		facts.Run = new(*m.run)
	}
	return facts
}

func (m *machine) plan() agent.Plan {
	plan := agent.Plan{To: 18}
	if m.installed != newPackages {
		plan.Changes = []agent.Change{{Action: agent.Upgrade, Name: "cri-o"}}
	}
	if !m.kubelet || m.booted != m.installed {
		plan.RebootReasons = []string{"the kubelet is not running what is installed"}
	}
	if m.drift {
		plan.Drift = []machineconfig.Drift{{Path: "/etc/containers/storage.conf"}}
	}
	if m.staged {
		plan.StagedAt = m.w.began
	}
	return plan
}

func (m *machine) detach(c *client, wanted agent.Run) {
	facts := m.facts()
	if m.installing || m.stopping || m.run != nil && m.run.Started.Equal(wanted.Started) || wanted.BootID != m.bootID() || facts.Rebooted() {
		return
	}
	m.w.log("%s: begins %s's install", m.name, c.name)
	wanted.Phase, wanted.Changed = agent.Stopping, m.run != nil && m.run.Changed
	run := &wanted
	m.run, m.installing = run, true
	m.inThisBoot(time.Second, func() {
		hadKubelet := m.kubelet
		if m.stopKubelet(); !m.staged || (run.RequireEmpty || hadKubelet) && m.running > 0 || m.updating || m.config != run.Config || m.stopping {
			m.giveUp(m.staged, hadKubelet)
			return
		}
		m.w.log("%s: packages begin to change", m.name)
		m.checkTransaction(c, hadKubelet)
		m.daemon, m.installed, run.Changed, run.Phase = false, halfInstalled, true, agent.Installing
		m.inThisBoot(10*time.Second, m.endInstall)
	})
}

func (m *machine) giveUp(lookAgain, hadKubelet bool) {
	m.w.log("%s: gives the install up", m.name)
	m.installing, m.run.Phase, m.run.LookAgain, m.run.Problem = false, agent.Failed, lookAgain, problem.New("the host is not as it was planned for")
	if !m.run.Changed {
		if m.run.Phase = agent.Aborted; hadKubelet {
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
	m.installed, m.drift, m.run.Phase = newPackages, false, agent.Rebooting
	m.reboot()
}
