package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/install"
)

var errPowerOff = errors.New("the host has gone down")

// hands is a machine as the real installer has it in one boot. It takes the steps, and decides nothing.
// Its methods run under the world's lock.
type hands struct {
	m     *machine
	power context.Context
	// by is the run that asked for the install, and nil at boot.
	by         *client
	hadKubelet bool
}

func (m *machine) hands(by *client) *hands { return &hands{m: m, power: m.power, by: by} }

// inUnit runs the installer in a unit, and then does something unless the host has gone down.
func (h *hands) inUnit(body func() error, then func()) {
	m := h.m
	m.installing = true
	go m.w.do(func() {
		if err := body(); h.power.Err() == nil {
			m.w.log("%s: its unit ends: %v", m.name, err)
			m.installing = false
			then()
			m.w.settleSoon()
		}
	})
}

// pass lets the rest of the world go on for a while.
func (h *hands) pass(length time.Duration) error {
	w := h.m.w
	length += w.jitter(h.m.name, 200*time.Millisecond)
	w.settleSoon()
	w.mu.Unlock()
	_ = sleep(h.power, length)
	w.mu.Lock()
	return h.set(func() {})
}

func (h *hands) set(change func()) error {
	if h.power.Err() != nil {
		return errPowerOff
	}
	change()
	return nil
}

func (h *hands) Read() (disk install.Disk, _ error) {
	m := h.m
	err := h.set(func() {
		version, _ := release.ParseVersion(releaseOf(m.config))
		config := install.Config{Name: m.config, Release: version, RebootedInto: m.lastBootEndedFor == m.config}
		disk = install.Disk{Run: m.run, Arm: m.arm, Staged: m.staged, BootID: m.bootID(), Config: config}
	})
	return disk, err
}

func (h *hands) Activity(context.Context) (install.Activity, error) {
	return install.Activity{AtWork: h.m.installing, ShuttingDown: h.m.stopping}, h.set(func() {})
}

func (h *hands) SaveRun(run *hoststate.Run) error { return h.set(func() { h.m.run = run }) }

func (h *hands) SaveArm(arm *hoststate.Arm) error { return h.set(func() { h.m.arm = arm }) }

func (h *hands) RemoveSet(set release.Version) error {
	return h.set(func() {
		h.m.staged = slices.DeleteFunc(slices.Clone(h.m.staged), func(other release.Version) bool { return other == set })
	})
}

func (h *hands) Converge(_ context.Context, f install.Footprint) error {
	return h.set(func() {
		h.m.footprint = f
		h.m.heldThisBoot = h.m.heldThisBoot && f.Hold == install.HoldThisBoot
		h.m.checkFootprint()
	})
}

func (h *hands) Limit(ctx context.Context, _ hoststate.Timeout) (context.Context, func()) {
	return ctx, func() {}
}

func (h *hands) Do(_ context.Context, step install.Step, run hoststate.Run) (outcome install.Outcome, err error) {
	m := h.m
	if h.power.Err() != nil {
		return outcome, errPowerOff
	}
	switch step {
	case install.StartUnit:
		m.w.log("%s: begins %s's install", m.name, h.by.name)
		h.inUnit(func() error { return install.Install(h.power, h) }, func() {})
	case install.Load, install.LoadArmed, install.LoadInterrupted:
		return h.load(run)
	case install.CheckInPlace:
		if !m.harmless {
			outcome.RebootReasons = []string{"it is in use now"}
		}
		outcome.LookAgain = !m.harmless || m.config != run.Config
		h.hadKubelet = m.kubelet
	case install.HoldServices:
		m.heldThisBoot = true
	case install.StopServices:
		h.hadKubelet = m.kubelet
		m.stopKubelet()
		busy := (run.RequireEmpty || h.hadKubelet) && m.running > 0
		outcome.LookAgain = busy || m.updating || m.config != run.Config || m.stopping
		m.daemon = m.daemon && outcome.LookAgain
	case install.StartServices:
		m.startKubelet()
	case install.ChangePackages, install.FinishPackages:
		err = h.changePackages(step)
	case install.RestoreConfig:
		m.drift = false
	case install.KeepWayBack:
		m.keep(run)
	case install.Conclude:
		m.conclude(run)
		if m.newKernel {
			outcome.Promise = &hoststate.Promise{Kernel: "the new one"}
		}
	case install.StartNewUnits:
		m.booted = m.installed
	case install.Reboot:
		err = m.rebootUnlessRefused()
	}
	if outcome.LookAgain {
		err = problem.New("the host is not as it was planned for")
	}
	return outcome, err
}

func (h *hands) load(run hoststate.Run) (outcome install.Outcome, _ error) {
	m := h.m
	if err := h.pass(time.Second + m.slowStop); err != nil {
		return outcome, err
	}
	if run.Rollback && m.kept == nil || !run.Rollback && !slices.Contains(m.staged, run.Target()) {
		return outcome, problem.New("nothing is staged")
	}
	m.brought, outcome.NeedsReboot = m.installed != newPackages || run.HalfInstalled(), m.newKernel
	if run.Rollback && m.newKernel {
		outcome.Kernels = []hoststate.Change{{Action: hoststate.Erase, Name: "kernel"}}
	}
	return outcome, nil
}

func (h *hands) changePackages(step install.Step) error {
	m := h.m
	m.w.log("%s: packages begin to change", m.name)
	if h.by != nil {
		m.checkTransaction(h.by, h.hadKubelet, step == install.FinishPackages)
	} else if step == install.ChangePackages {
		m.checkFiring()
	}
	length := 10*time.Second + m.slowInstall
	m.installed, m.slowInstall = halfInstalled, 0
	m.checkFootprint()
	if err := h.pass(length); err != nil || !m.installFails {
		return err
	}
	m.installFails = false
	return problem.New("a scriptlet failed")
}

func (m *machine) keep(run hoststate.Run) {
	if m.w.patch {
		m.kept = &keptSet{record: run.Record, change: run.Author.Change}
	}
}

func (m *machine) conclude(run hoststate.Run) {
	m.installed = newPackages
	if run.Rollback {
		m.installed, m.kept = oldPackages, &keptSet{m.kept.record, m.kept.change, true}
	} else if m.brought {
		m.keep(run)
	}
	if run.InPlace {
		m.booted = m.installed
	}
}

func (m *machine) rebootUnlessRefused() error {
	if m.refusesReboot {
		m.refusesReboot = false
		return problem.New("systemd has refused the reboot")
	}
	m.reboot()
	return nil
}
