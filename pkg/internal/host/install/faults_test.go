package install

import (
	"reflect"
	"testing"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
)

// story is something that is done to a host with a staged set.
type story struct {
	// before runs with no faults.
	before, act func(*memory)
	withKernel  bool
	ends        content
}

func requesting(wanted hoststate.Run) func(*memory) {
	return func(m *memory) { m.request(wanted) }
}

func failingAt(step Step, act func(*memory)) func(*memory) {
	return func(m *memory) {
		m.fails = step
		act(m)
	}
}

func armed(m *memory) {
	m.require(Arm(m.t.Context(), m, hoststate.Arm{To: newRelease.Minor}) == nil, "the arming failed")
	m.restart() // into the old release's config
	m.require(m.firings == 0, "the arming fired at some other boot")
	m.disk.Config.Release = newRelease
}

// armedForAPatch also has errata staged, and goes through the boots that are not the one.
func armedForAPatch(m *memory) {
	m.disk.Staged = append(m.disk.Staged, patchRelease)
	m.require(Arm(m.t.Context(), m, hoststate.Arm{To: patchRelease.Minor, Patch: patchRelease.Patch}) == nil, "the arming failed")
	for _, config := range []Config{
		{Release: release.Version{Minor: 18, Patch: 4}, RebootedInto: true},
		{Release: release.Version{Minor: 19, Patch: 5}, RebootedInto: true},
		{Release: patchRelease},
	} {
		m.disk.Config = config
		m.restart()
		m.require(m.firings == 0, "the arming fired at some other boot")
	}
	m.disk.Config = Config{Release: release.Version{Minor: 18, Patch: 12}, RebootedInto: true}
}

func upgraded(m *memory) {
	upgrade(m)
	m.settle()
	m.require(Finish(m.t.Context(), m, newRelease) == nil, "tidying failed")
	m.reboots = 0
}

var (
	upgrade     = requesting(hoststate.Run{})
	rollBack    = requesting(hoststate.Run{Rollback: true})
	interrupted = failingAt(ChangePackages, upgrade)
	boot        = (*memory).restart
)

var stories = map[string]story{
	"an upgrade":                     {act: upgrade, withKernel: true, ends: newPackages},
	"an upgrade by hand":             {act: requesting(hoststate.Run{Unattended: true}), withKernel: true, ends: newPackages},
	"an install in place":            {act: requesting(hoststate.Run{InPlace: true}), ends: newPackages},
	"a rollback":                     {before: upgraded, act: rollBack, withKernel: true, ends: oldPackages},
	"an armed boot":                  {before: armed, act: boot, ends: newPackages},
	"the boot of a patch release":    {before: armedForAPatch, act: boot, withKernel: true, ends: newPackages},
	"an armed boot with a kernel":    {before: armed, act: boot, withKernel: true, ends: newPackages},
	"an armed boot that cannot load": {before: armed, act: failingAt(LoadArmed, boot), ends: oldPackages},
	"an armed boot that fails":       {before: armed, act: failingAt(ChangePackages, boot), ends: halfWay},
	"an upgrade that gives up":       {act: failingAt(StopServices, upgrade), ends: oldPackages},
	"an upgrade that fails":          {act: interrupted, withKernel: true, ends: halfWay},
	"a bad initramfs":                {act: failingAt(CheckBoot, upgrade), withKernel: true, ends: halfWay},
	"a refused reboot":               {act: failingAt(Reboot, upgrade), withKernel: true, ends: newPackages},
	"finishing":                      {before: interrupted, act: upgrade, withKernel: true, ends: newPackages},
	"finishing at boot":              {before: interrupted, act: boot, withKernel: true, ends: newPackages},
	"going back from half way":       {before: interrupted, act: rollBack, withKernel: true, ends: oldPackages},
	"arming":                         {ends: oldPackages, act: func(m *memory) { _ = Arm(m.t.Context(), m, hoststate.Arm{To: newRelease.Minor}) }},
	"disarming": {ends: oldPackages, act: func(m *memory) { _, _ = Disarm(m.t.Context(), m) }, before: func(m *memory) {
		armed(m)
		m.disk.Config.Release = oldRelease
	}},
}

// play counts the faults' calls from the story's act.
func (s story) play(t *testing.T, faults ...fault) (m *memory, calls int) {
	m = &memory{t: t, packages: oldPackages, withKernel: s.withKernel, serving: true}
	m.disk = Disk{Staged: []release.Version{newRelease}, Config: Config{Release: oldRelease}}
	m.footprint = FootprintOf(m.disk)
	if s.before != nil {
		s.before(m)
	}
	first := len(m.calls)
	for _, f := range faults {
		f.call += first
		m.faults = append(m.faults, f)
	}
	s.act(m)
	m.settle()
	return m, len(m.calls) - first
}

// checkBootsConverge has the faults stop. One boot, with the reboot that it may need, then leaves nothing for the next.
func (m *memory) checkBootsConverge() {
	m.faults, m.fails = nil, ""
	m.restart()
	m.settle()
	m.require(m.serving && !m.kernelsToErase, "a boot with no fault has not brought the host back")
	m.require(!m.promised, "no boot has checked which kernel runs")
	m.require(m.footprint.Hold == NoHold && !m.footprint.StayOnKernel, "the hold has outlasted the install")
	m.require(m.footprint.BootUnit == m.disk.Arm.Waiting(), "the boot unit has outlasted its use")

	disk, footprint, reboots := m.disk, m.footprint, m.reboots
	m.restart()
	m.require(reflect.DeepEqual(m.disk, disk) && m.footprint == footprint && m.reboots == reboots, "one more boot has changed the host")
}

func faultsAt(call int) []fault {
	return []fault{{call, false, false}, {call, true, false}, {call, false, true}, {call, true, true}}
}

func TestAFaultBeforeOrAfterAnyCall(t *testing.T) {
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			m, calls := s.play(t)
			m.require(m.packages == s.ends, "with no fault the packages are "+string(m.packages))
			m.checkBootsConverge()
			for call := range calls {
				for _, f := range faultsAt(call) {
					m, _ := s.play(t, f)
					m.checkBootsConverge()
				}
			}
		})
	}
}

// The second cut is the one in the boot that mends the first.
func TestAPowerCutAndThenAnotherFault(t *testing.T) {
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			_, calls := s.play(t)
			for call := range calls {
				cut := fault{call: call, after: true, powerCut: true}
				_, allCalls := s.play(t, cut)
				for later := call + 1; later < allCalls; later++ {
					for _, f := range faultsAt(later) {
						m, _ := s.play(t, cut, f)
						m.checkBootsConverge()
					}
				}
			}
		})
	}
}
