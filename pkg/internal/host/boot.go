package host

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// Boot is the body of the boot-time unit, which runs before the network, CRI-O and the kubelet. It finishes an interrupted
// install, or installs what the host is armed for. If it fails the boot goes on, but with no kubelet if packages have changed.
func (h *Host) Boot(ctx context.Context) error {
	run, runErr := h.store.Run()
	arm, armErr := h.store.Arm()
	if err := errors.Join(runErr, armErr); err != nil {
		return err
	}
	if run != nil && run.Phase == hoststate.Stopping && !run.Changed {
		run.Phase, run.LookAgain, run.Problem = hoststate.Aborted, true, problem.New("the host went down before the install began")
		if err := h.store.SaveRun(run); err != nil {
			return err
		}
	}
	if run.HalfInstalled() {
		run.InPlace = false                      // nothing serves yet
		h.installerOf(run).stayOnThisKernel(ctx) // GRUB forgets that at each boot
	}
	if run.HalfInstalled() && run.Hung { // another try would keep the network down as long again
		return errors.Join(run.Problem, h.installerOf(run).holdAcrossBoots(ctx))
	} else if run.HalfInstalled() {
		return h.installAtBoot(ctx, run)
	} else if run.Complete() && len(run.Kernels) > 0 {
		h.eraseKernels(ctx, run)
	}
	if err := h.tidy(); !arm.Waiting() {
		return err
	}
	config, err := h.currentConfig()
	if config == nil {
		return err
	}
	if minor, err := release.ParseMinor(config.Release); err != nil || minor != arm.To {
		return nil // some other reboot
	}
	// Stored first, so that whatever happens next it fires only once.
	arm.Problem = problem.New("the install was interrupted")
	if err := h.store.SaveArm(arm); err != nil {
		return err
	}
	run = &hoststate.Run{To: arm.To, BootID: h.bootID(), Started: time.Now().UTC(), Config: config.Name, Unattended: true, Timeout: arm.Timeout, Author: arm.Author}
	if err := h.installAtBoot(ctx, run); err != nil {
		arm.Problem = problem.From(err)
		if !run.Changed { // the upgrade that follows should resolve afresh
			err = errors.Join(err, h.store.RemoveSet(arm.To), h.store.RemoveRun())
		}
		return errors.Join(err, h.store.SaveArm(arm), h.tidy())
	}
	return nil
}

// limited ends at a run's timeout, and takes with it whatever this program has started.
func (h *Host) limited(ctx context.Context, run *hoststate.Run) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	limit := run.Timeout.Duration()
	timer := time.AfterFunc(limit, func() {
		work, family := h.describeWork(os.Getpid()), h.descendants(os.Getpid())
		cancel(problem.New("the install at boot was ended after the %s of --install-timeout; it hung in %s", limit, work).
			Then("remove that cause on the host, then run this again"))
		for _, process := range family {
			_ = syscall.Kill(process.pid, syscall.SIGKILL) // it may be gone already
		}
	})
	return ctx, func() { timer.Stop(); cancel(nil) }
}

func (h *Host) installAtBoot(ctx context.Context, run *hoststate.Run) error {
	enabledBefore := h.enabledUnits()
	in := h.installerOf(run)
	in.entry.ID, in.entry.Unattended, in.armed = rand.Text(), true, !run.Changed
	packages.ForgetLocks(h.root)
	limited, stop := h.limited(ctx, run)
	err := in.do(limited, in.load, in.changePackages, in.applySettings, in.restoreConfig, in.checkBoot)
	if stop(); err != nil {
		return err
	}
	if in.set.Move.ChangesKernel() || slices.ContainsFunc(in.set.Move.Touched().Names(), release.BootCritical) {
		return in.do(ctx, in.reboot)
	}
	if err := in.do(ctx, func(context.Context) error { return in.complete(hoststate.Mended) }); err != nil {
		return err
	}
	err = h.systemd.Reload(ctx)
	// This boot's jobs were queued before these units existed.
	for _, unit := range h.enabledUnits() {
		if !slices.Contains(enabledBefore, unit) {
			err = errors.Join(err, h.systemd.Queue(ctx, unit))
		}
	}
	return err
}

// enabledUnits lists the existing units that a normal boot pulls in by links in /etc.
func (h *Host) enabledUnits() []string {
	var units []string
	for _, wanter := range []string{"multi-user.target", "network*.target", "kubelet*", "crio.service"} {
		links, _ := filepath.Glob(h.path("/etc/systemd/system/" + wanter + ".*s/*")) // .wants and .requires
		for _, link := range links {
			if _, err := os.Stat(link); err == nil {
				units = append(units, filepath.Base(link))
			}
		}
	}
	return units
}
