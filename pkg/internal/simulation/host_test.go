package simulation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/hostconn"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/remote"
	"rhel-upgrade/pkg/machineconfig"
)

const siteUnit = "site.service"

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
			if first && request.Op != agent.OpFacts && request.Op != agent.OpAwaitMCD && request.Op != agent.OpWorkloads && request.Op != agent.OpRecord {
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
	if m.installing && (request.Op == agent.OpStage || request.Op == agent.OpRepair || request.Op == agent.OpFinish || request.Op == agent.OpAbort || request.Op == agent.OpDiscard) {
		return true, problem.New("an install is under way on the host")
	}
	switch request.Op {
	case agent.OpFacts, agent.OpAwaitMCD:
		*result.(*agent.Facts) = m.facts()
	case agent.OpPlan:
		plan, err := m.planFor(request.Job)
		*result.(*agent.Plan) = plan
		return true, err
	case agent.OpStage:
		if request.Job.Back {
			return true, m.checkWayBack(request.Job)
		}
		result.(*agent.Staging).Changed, m.staged = !m.staged, true
		result.(*agent.Staging).Waiting = &agent.Staged{To: 18, Since: m.w.began}
	case agent.OpUnits:
		*result.(*[]string) = []string{siteUnit}
	case agent.OpExamine:
		if found := result.(*agent.Examination); m.installed == halfInstalled || m.installed != m.booted || !m.kubelet || m.drift {
			found.Faults = []string{"the host is not sound"}
		}
	case agent.OpAbort:
		if m.checkForgetting(c); m.run.HalfInstalled() && !m.run.Rollback {
			m.keep(m.run.Record)
		}
		m.run, m.staged = nil, m.staged && m.installed == oldPackages
	case agent.OpDiscard:
		m.w.rule(!m.run.HalfInstalled(), "%s discards what %s may need to get out of its install", c.name, m.name)
		result.(*agent.Staging).Changed, m.kept = m.kept != nil, nil
	case agent.OpWorkloads:
		*result.(*[]string) = make([]string, m.running)
	case agent.OpVerify, agent.OpRepair:
		result.(*agent.Inspection).Drift = m.plan().Drift
		if request.Op == agent.OpRepair {
			m.drift, m.repaired = false, true
		}
		m.w.settleSoon()
	case agent.OpFinish:
		if m.checkForgetting(c); m.run.HalfInstalled() {
			return true, problem.New("the host has an unfinished install")
		}
		m.run, m.staged = nil, false
	case agent.OpInstall:
		if first {
			m.detach(c, *request.Run)
		}
		if m.run == nil {
			*result.(*hoststate.Run) = hoststate.Run{Phase: hoststate.Aborted, LookAgain: true}
		} else {
			*result.(*hoststate.Run) = *m.run
		}
		return m.run == nil || m.run.Complete() && !m.run.InPlace || !m.installing, nil
	}
	return true, nil
}

func (m *machine) facts() agent.Facts {
	facts := agent.Facts{
		Hostname: m.name, SystemUUID: m.name, MachineID: m.name, BootID: m.bootID(), OSTree: m.coreOS, Stopping: m.stopping, Installing: m.installing,
		KubeletActive: m.kubelet, MCDRunning: m.daemon, MCDValidated: m.daemon && !m.drift, MCDValidating: m.daemon && m.drift && !m.updating,
		Config: &agent.ConfigInfo{Name: m.config, Release: releaseOf(m.config)},
	}
	if m.run != nil {
		facts.Run = new(*m.run)
	}
	if m.staged {
		facts.Staged = append(facts.Staged, 18)
	}
	if m.suffers(unitFails) {
		facts.FailedUnits = []string{siteUnit}
	} else if m.suffers(kubeletExits) {
		facts.Exiting = []agent.Exit{{Unit: "kubelet.service", LastError: "it does not like the host"}}
	}
	return facts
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
	if m.staged {
		plan.StagedAt = m.w.began
	}
	return plan
}
