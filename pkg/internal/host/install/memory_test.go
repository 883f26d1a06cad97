package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
)

// content is what a host's packages really are, whatever its records say.
type content string

const (
	oldPackages content = "old"
	halfWay     content = "half installed"
	newPackages content = "new"
)

var (
	oldRelease   = release.Version{Minor: 17}
	newRelease   = release.Version{Minor: 18}
	patchRelease = release.Version{Minor: 18, Patch: 5}
)

// memory is a host whose every call can go wrong. Its set brings a kernel, unless the story says otherwise.
type memory struct {
	t *testing.T

	// These outlast a power cut.
	disk      Disk
	footprint Footprint
	packages  content
	// newIsDefault says that the new kernel has made itself the default, and checked that its initramfs is known to be sound.
	withKernel, newIsDefault, checked bool
	kernelsToErase                    bool
	// promised says that a kernel has been installed, and no boot has checked that it runs.
	promised bool

	// These do not. unitAsked says that systemd is about to run Install.
	boot                          int
	off                           bool
	serving, heldThisBoot         bool
	unitAsked, atWork, rebootSent bool

	// fails names a step that fails by itself, once.
	fails  Step
	faults []fault
	calls  []string

	reboots, firings int
}

// fault strikes at one call.
type fault struct {
	call            int
	after, powerCut bool
}

var (
	errFault = errors.New("a fault")
	errOff   = errors.New("the power is off")
)

// call has an effect, unless a fault comes before that.
func (m *memory) call(name string, effect func() error) error {
	if m.off {
		return errOff
	}
	number := len(m.calls)
	m.calls = append(m.calls, name)
	strike := func(after bool) error {
		for _, f := range m.faults {
			if f.call == number && f.after == after {
				m.off = f.powerCut
				m.calls[number] += fmt.Sprintf(" %+v", f)
				return errFault
			}
		}
		return nil
	}
	if err := strike(false); err != nil {
		return err
	}
	err := effect()
	m.checkAlways()
	return cmp.Or(strike(true), err)
}

func (m *memory) set(name string, effect func()) error {
	return m.call(name, func() error { effect(); return nil })
}

func (m *memory) bootID() string { return fmt.Sprint("boot ", m.boot) }

func (m *memory) Read() (disk Disk, _ error) {
	err := m.set("read", func() {
		disk = m.disk
		disk.BootID = m.bootID()
	})
	return disk, err
}

func (m *memory) Activity(context.Context) (activity Activity, _ error) {
	err := m.set("activity", func() { activity = Activity{AtWork: m.atWork, ShuttingDown: m.rebootSent} })
	return activity, err
}

func (m *memory) SaveRun(run *hoststate.Run) error {
	return m.set("save run", func() { m.disk.Run = run })
}

func (m *memory) SaveArm(arm *hoststate.Arm) error {
	return m.set("save arm", func() { m.disk.Arm = arm })
}

func (m *memory) RemoveSet(to release.Version) error {
	return m.set("remove set", func() { m.disk = m.disk.withoutSet(to) })
}

func (m *memory) Converge(_ context.Context, f Footprint) error {
	return m.set("converge", func() {
		m.footprint = f
		m.heldThisBoot = m.heldThisBoot && f.Hold == HoldThisBoot
	})
}

func (m *memory) Limit(ctx context.Context, _ hoststate.Timeout) (context.Context, func()) {
	return ctx, func() {}
}

func (m *memory) Do(_ context.Context, step Step, run hoststate.Run) (outcome Outcome, _ error) {
	outcome.Untouched = step == ChangePackages
	err := m.call(string(step), func() error {
		outcome = m.begin(step, run)
		if step == m.fails {
			m.fails = ""
			return errors.New("the step fails")
		}
		m.end(step, run)
		return nil
	})
	return outcome, err
}

// begin is as far as a step that fails gets.
func (m *memory) begin(step Step, run hoststate.Run) (outcome Outcome) {
	switch step {
	case Load, LoadArmed, LoadInterrupted:
		m.require(run.Rollback || slices.Contains(m.disk.Staged, run.Target()), "the run has lost its set")
		m.require(step != LoadInterrupted || m.footprint.StayOnKernel, "the slow part begins before the next boot is secured")
		if step == LoadArmed {
			m.firings++
		}
		if run.Rollback && m.withKernel {
			outcome.Kernels = []hoststate.Change{{Name: "kernel"}}
		}
		outcome.NeedsReboot = m.withKernel
	case Conclude:
		if m.withKernel {
			outcome.Promise = &hoststate.Promise{Kernel: "the new one"}
		}
	case CheckPromise:
		m.require(run.BootID != m.bootID(), "a promise is checked before its reboot")
	case ChangePackages, FinishPackages:
		m.require(step == FinishPackages || m.packages != halfWay, "dnf is run on a half-installed host")
		m.require(run.InPlace || !m.serving, "packages change under the kubelet")
		m.packages, m.newIsDefault, m.checked = halfWay, m.withKernel, false
		m.checkAlways()
	}
	return outcome
}

func (m *memory) end(step Step, run hoststate.Run) {
	switch step {
	case StartUnit:
		m.unitAsked, m.atWork = true, true
	case HoldServices:
		m.heldThisBoot = true
	case StopServices:
		m.require(m.held(), "the kubelet is stopped with nothing to keep it so")
		m.serving = false
	case StartServices:
		m.serving = !m.held()
	case CheckBoot:
		m.checked = true
	case Conclude: // until then a power cut can lose what was written
		m.packages, m.kernelsToErase = newPackages, run.Rollback && m.withKernel
		m.promised = m.withKernel
		if run.Rollback {
			m.packages = oldPackages
		}
	case Reboot:
		m.rebootSent = true
		m.reboots++
	case CheckPromise:
		m.promised = false
	case EraseKernels:
		m.kernelsToErase = false
	}
}

func (m *memory) held() bool { return m.heldThisBoot || m.footprint.Hold == HoldEveryBoot }

func (m *memory) require(holds bool, broken string) {
	if !holds {
		m.t.Fatalf("%s, after\n%s", broken, strings.Join(m.calls, "\n"))
	}
}

// checkAlways has what must hold wherever the power goes.
func (m *memory) checkAlways() {
	if m.packages == halfWay {
		m.require(m.footprint.Hold == HoldEveryBoot, "a half-installed host lacks the hold")
		m.require(m.footprint.BootUnit && m.footprint.Program, "a half-installed host lacks the boot unit")
		m.require(m.disk.Run.HalfInstalled(), "a half-installed host has no record of that")
	}
	m.require(!m.newIsDefault || m.checked || m.footprint.StayOnKernel, "a boot would take a kernel that may not start")
	m.require(m.footprint.Hold != HoldEveryBoot || m.footprint.BootUnit, "no boot would end the hold")
	m.require(!m.disk.Arm.Waiting() || m.footprint.BootUnit, "an armed host lacks the boot unit")
	m.require(m.firings <= 1, "an arming has fired twice")
	m.require(m.reboots <= 1, "a reboot has been sent twice")
}

// request is the admin's side, with the unit that it starts.
func (m *memory) request(wanted hoststate.Run) {
	wanted.To, wanted.BootID, wanted.Started = newRelease.Minor, m.bootID(), time.Unix(int64(len(m.calls)), 0)
	_, _ = Request(m.t.Context(), m, wanted)
	if m.unitAsked {
		_ = Install(m.t.Context(), m)
	}
	m.unitAsked, m.atWork = false, false
	_, _, _ = Follow(m.t.Context(), m)
}

// restart is one boot. The kubelet starts after the boot unit, unless it is held.
func (m *memory) restart() {
	m.boot++
	m.off, m.serving, m.heldThisBoot, m.rebootSent = false, false, false, false
	if m.footprint.BootUnit {
		m.atWork = true
		_ = Boot(m.t.Context(), m, time.Unix(int64(len(m.calls)), 0))
		m.atWork = false
	}
	m.serving = !m.held() && !m.off && !m.rebootSent
	m.require(!m.serving || m.packages != halfWay, "the kubelet runs on half a transaction")
}

// settle lets the host go through the boots that are due.
func (m *memory) settle() {
	for boots := 0; m.off || m.rebootSent; boots++ {
		m.require(boots < 5, "the host keeps rebooting")
		m.restart()
	}
}
