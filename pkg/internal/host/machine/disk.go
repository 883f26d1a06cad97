package machine

import (
	"context"
	"errors"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/store"
)

// Read implements install.Machine.
func (m *Machine) Read() (install.Disk, error) {
	run, runErr := m.Store.Run()
	arm, armErr := m.Store.Arm()
	disk := install.Disk{Run: run, Arm: arm, Staged: m.Store.Staged(), BootID: m.BootID()}
	if arm.Waiting() {
		disk.Config = m.bootedConfig()
		if arm.Patch > 0 && disk.Config.Release.Reaches(arm.Target()) {
			disk.Config.RebootedInto = m.MCDRebootedInto(disk.Config.Name)
		}
	}
	return disk, errors.Join(runErr, armErr)
}

// bootedConfig is zero for a config that cannot be read, which must not keep an install from being finished.
func (m *Machine) bootedConfig() install.Config {
	config, err := m.CurrentConfig()
	if err != nil {
		m.Progress(err.Error())
	}
	if config == nil {
		return install.Config{}
	}
	version, _ := release.ParseVersion(config.Release) // no host is armed for a release that its config does not name
	return install.Config{Name: config.Name, Release: version}
}

// Activity implements install.Machine.
func (m *Machine) Activity(ctx context.Context) (install.Activity, error) {
	atWork, unitErr := m.Installing(ctx)
	stopping, err := m.Systemd.Stopping(ctx)
	if err != nil { // a shutdown takes the bus with it
		stopping = m.Systemd.ShuttingDown(ctx)
	}
	return install.Activity{AtWork: atWork, ShuttingDown: stopping}, errors.Join(unitErr, err)
}

// SaveRun implements install.Machine.
func (m *Machine) SaveRun(run *hoststate.Run) error {
	if run == nil {
		return m.Store.RemoveRun()
	}
	return m.Store.SaveRun(run)
}

// SaveArm implements install.Machine.
func (m *Machine) SaveArm(arm *hoststate.Arm) error {
	if arm == nil {
		return m.Store.RemoveArm()
	}
	return m.Store.SaveArm(arm)
}

// RemoveSet implements install.Machine.
func (m *Machine) RemoveSet(to release.Version) error { return m.Store.RemoveSet(to) }

// Converge implements install.Machine. GRUB is told to stay on a kernel only while the host has the hold, so that marks it.
func (m *Machine) Converge(ctx context.Context, f install.Footprint) error {
	if f.StayOnKernel {
		err := m.footprint.Converge(ctx, f)
		m.stayOnKernel(ctx)
		return err
	}
	var err error
	if m.Exists(agent.HoldPath) && m.setWithKernel() != nil {
		err = m.Boot.MoveOn(ctx)
	}
	return errors.Join(err, m.footprint.Converge(ctx, f))
}

// stayOnKernel only warns: a boot loader that will not be told is no reason to stop.
func (m *Machine) stayOnKernel(ctx context.Context) {
	set := m.setWithKernel()
	if set == nil {
		return
	}
	if err := m.Boot.Stay(ctx, set.StagedAt); err != nil {
		m.warn("a reboot before the install is finished would take the new kernel: " + err.Error())
	}
}

// setWithKernel is the run's set if a kernel comes or goes with it. Any other leaves the boot loader alone.
func (m *Machine) setWithKernel() *store.Set {
	set := m.set
	if run, _ := m.Store.Run(); set == nil && run != nil {
		set, _ = m.Store.SetOf(run)
	}
	if set == nil || !set.Move.ChangesKernel() {
		return nil
	}
	return set
}
