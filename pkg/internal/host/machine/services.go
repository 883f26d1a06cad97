package machine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/probe"
)

func (m *Machine) startUnit(ctx context.Context) error {
	program, err := m.footprint.KeepProgram()
	if err != nil {
		return err
	}
	return m.Systemd.Detach(ctx, probe.InstallUnit, "Upgrade this node's RPMs", []string{program, "host", "install"})
}

func (m *Machine) holdServices(ctx context.Context) error { return m.footprint.HoldThisBoot(ctx) }

// stopServices goes kubelet first, so that nothing starts MCD again, and MCD before the packages, so that it sees no drift.
func (m *Machine) stopServices(ctx context.Context) error {
	kubelet, err := m.Systemd.Service(ctx, probe.KubeletUnit)
	if err := errors.Join(err, m.Systemd.Stop(ctx, probe.KubeletUnit)); err != nil {
		return err
	}
	if m.run.RequireEmpty || kubelet.Active { // one that was dead may have come back since the request
		if err := m.checkEmpty(ctx); err != nil {
			return err
		}
	}
	if stopped, err := m.stopMCD(ctx); err != nil {
		return err
	} else if !stopped {
		return m.lookAgain("MCD did not exit on SIGTERM, so it is in the middle of an update")
	}
	if err := m.checkSameConfig(); err != nil {
		return err
	}
	if stopping, err := m.Systemd.Stopping(ctx); err != nil {
		return err
	} else if stopping {
		return m.lookAgain("somebody else is rebooting the host")
	}
	return m.Systemd.Stop(ctx, probe.CRIOUnit)
}

func (m *Machine) checkEmpty(ctx context.Context) error {
	pods, err := m.Workloads(ctx)
	pods = slices.DeleteFunc(pods, func(pod string) bool { return slices.Contains(m.run.Staying, pod) })
	if len(pods) > 0 {
		return m.lookAgain("the host still runs %s", strings.Join(pods, ", "))
	}
	return err
}

const mcdExitPatience = 10 * time.Second

// stopMCD sends one SIGTERM and nothing harder: an MCD that ignores it is in the middle of an update.
// A second one could land after that update has been written and before its reboot has been asked for.
func (m *Machine) stopMCD(ctx context.Context) (stopped bool, err error) {
	signalled := map[int]bool{}
	for start := time.Now(); time.Since(start) < mcdExitPatience; {
		pids := m.MCDProcesses()
		if len(pids) == 0 {
			return true, nil
		}
		for _, pid := range pids {
			if !signalled[pid] {
				signalled[pid] = true
				_ = syscall.Kill(pid, syscall.SIGTERM) // it may be gone already
			}
		}
		if err := command.Pause(ctx, probe.LookInterval); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (m *Machine) startServices(ctx context.Context) error {
	err := m.Systemd.Reload(ctx)
	for _, unit := range probe.HeldUnits {
		err = errors.Join(err, m.Systemd.Queue(ctx, unit))
	}
	return err
}

func (m *Machine) reboot(ctx context.Context) error {
	if err := m.Systemd.Reboot(ctx); err != nil {
		return problem.New("the packages are in, but systemd has refused the reboot: %v", err).
			Then("remove that cause on the host, then run this again")
	}
	return nil
}
