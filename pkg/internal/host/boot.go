package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// Boot is the body of the boot-time unit, which runs before CRI-O and the kubelet. It mends an install that
// was cut, or installs what the host is armed for. If it fails, the boot goes on.
func (h *Host) Boot(ctx context.Context) error {
	run, runErr := h.store.Run()
	arm, armErr := h.store.Arm()
	if err := errors.Join(runErr, armErr); err != nil {
		return err
	}
	if run != nil && run.Phase == agent.Stopping && !run.Changed {
		run.Phase, run.LookAgain, run.Problem = agent.Aborted, true, problem.New("the host went down before the install began")
		if err := h.store.SaveRun(run); err != nil {
			return err
		}
	}
	if run.Cut() {
		return h.installAtBoot(ctx, run)
	}
	if !arm.Waiting() {
		return h.tidy()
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
	run = &agent.Run{To: arm.To, BootID: h.bootID(), Started: time.Now().UTC(), Config: config.Name, Unattended: true}
	if err := h.installAtBoot(ctx, run); err != nil {
		arm.Problem = problem.From(err)
		if !run.Changed { // the upgrade that follows should resolve afresh
			err = errors.Join(err, h.store.RemoveSet(arm.To), h.store.RemoveRun())
		}
		return errors.Join(err, h.store.SaveArm(arm), h.tidy())
	}
	return nil
}

func (h *Host) installAtBoot(ctx context.Context, run *agent.Run) error {
	enabledBefore := h.enabledUnits()
	in := &installer{Host: h, run: run}
	packages.ForgetLocks(h.root)
	if err := in.do(ctx, in.load, in.changePackages, in.applySettings, in.restoreConfig, in.checkBoot); err != nil {
		return err
	}
	if slices.ContainsFunc(in.set.Changes, func(c agent.Change) bool { return release.BootCritical(c.Name) }) {
		if err := in.complete(agent.Rebooting); err != nil {
			return err
		}
		return h.systemd.Reboot(ctx)
	}
	err := errors.Join(in.complete(agent.Mended), h.systemd.Reload(ctx))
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
