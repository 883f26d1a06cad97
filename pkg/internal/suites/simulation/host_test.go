package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/admin/hostconn"
	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/install"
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

var requestTimes = map[agent.Op]time.Duration{agent.OpPlan: 4 * time.Second, agent.OpStage: 15 * time.Second, agent.OpArm: 15 * time.Second, agent.OpAwaitMCD: 4 * time.Second}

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

var changesTheHost = []agent.Op{agent.OpStage, agent.OpArm, agent.OpDisarm, agent.OpAbort, agent.OpDiscard, agent.OpFinish, agent.OpForgetRun}

// serve stands in for the host's commands. Only an install is not answered at once.
func (m *machine) serve(c *client, request agent.Request, result any, first bool) (answered bool, _ error) {
	changes := slices.Contains(changesTheHost, request.Op)
	if m.installing && (changes || request.Op == agent.OpRepair) {
		return true, problem.New("an install is under way on the host")
	}
	if changes {
		staging, err := m.change(c, request)
		if answer, wanted := result.(*agent.Staging); wanted {
			*answer = staging
		}
		return true, err
	}
	switch request.Op {
	case agent.OpFacts, agent.OpAwaitMCD:
		*result.(*agent.Facts) = m.facts()
	case agent.OpPlan:
		plan, err := m.planFor(request.Job)
		*result.(*agent.Plan) = plan
		return true, err
	case agent.OpChanges:
		*result.(*agent.Changes) = m.changes()
		c.asked[m] = m.changeToUndo()
	case agent.OpUnits:
		*result.(*[]string) = []string{siteUnit}
	case agent.OpExamine:
		if m.installed == halfInstalled || m.installed != m.booted || !m.kubelet || m.drift {
			result.(*agent.Examination).Faults = []string{"the host is not sound"}
		}
	case agent.OpWorkloads:
		*result.(*[]string) = make([]string, m.running)
	case agent.OpVerify, agent.OpRepair:
		result.(*agent.Inspection).Drift = m.plan().Drift
		if request.Op == agent.OpRepair {
			m.drift, m.repaired = false, true
		}
		m.w.settleSoon()
	case agent.OpInstall:
		return m.install(c, request.Run, result.(*hoststate.Run), first)
	}
	return true, nil
}

func (m *machine) install(c *client, wanted, result *hoststate.Run, first bool) (over bool, err error) {
	var run *hoststate.Run
	if first && wanted.BootID != "" {
		run, err = install.Request(m.power, m.hands(c), *wanted)
	}
	over = run != nil || err != nil
	if !over {
		run, over, err = install.Follow(m.power, m.hands(c))
	}
	if run != nil {
		*result = *run
	}
	return over, err
}

func (m *machine) change(c *client, request agent.Request) (staging agent.Staging, err error) {
	ctx, hands, target := m.power, m.hands(c), request.Job.Target()
	switch request.Op {
	case agent.OpStage:
		if request.Job.Rollback {
			err = m.checkWayBack(request.Job)
			break
		}
		err = install.BeforeStaging(ctx, hands, target)
		staging.Changed = m.stage(target)
	case agent.OpArm:
		if request.BootID != m.bootID() {
			return staging, problem.New("the host has rebooted since it was planned for")
		}
		m.stage(target)
		staging.Changed, m.mayFire = !m.arm.Waiting(), true
		err = install.Arm(ctx, hands, hoststate.Arm{To: target.Minor, Patch: target.Patch, Author: request.Entry.Author})
	case agent.OpDisarm:
		m.mayFire = false
		staging.Changed, err = install.Disarm(ctx, hands)
	case agent.OpAbort:
		m.checkForgetting(c)
		err = install.Abandon(ctx, hands, m.run != nil && m.run.Changed && !m.run.Rollback && m.installed != oldPackages)
	case agent.OpDiscard:
		m.w.rule(!m.run.HalfInstalled(), "%s discards what %s may need to get out of its install", c.name, m.name)
		staging.Changed, m.kept = m.kept != nil, nil
	case agent.OpFinish:
		m.checkForgetting(c)
		err = install.Finish(ctx, hands, target)
	case agent.OpForgetRun:
		err = install.ForgetRun(ctx, hands)
	}
	staging.Arm = m.arm
	if minor := (release.Version{Minor: 18}); slices.Contains(m.staged, minor) && !m.arm.WaitsFor(minor) {
		staging.Waiting = &agent.Staged{To: 18, Since: m.w.began}
	}
	return staging, err
}

func (m *machine) stage(target release.Version) (changed bool) {
	changed = !slices.Contains(m.staged, target)
	m.staged = lists.Union(m.staged, target)
	return changed
}

func (m *machine) facts() agent.Facts {
	facts := agent.Facts{
		Hostname: m.name, SystemUUID: m.name, MachineID: m.name, BootID: m.bootID(), OSTree: m.coreOS, Stopping: m.stopping, Installing: m.installing,
		KubeletActive: m.kubelet, MCDRunning: m.daemon, MCDValidated: m.daemon && !m.drift, MCDValidating: m.daemon && m.drift && !m.updating,
		Config: &agent.ConfigInfo{Name: m.config, Release: releaseOf(m.config)},
	}
	facts.Run, facts.Arm, facts.Staged = m.run, m.arm, m.staged
	if m.suffers(unitFails) {
		facts.FailedUnits = []string{siteUnit}
	} else if m.suffers(kubeletExits) {
		facts.Exiting = []agent.Exit{{Unit: "kubelet.service", LastError: "it does not like the host"}}
	}
	return facts
}
