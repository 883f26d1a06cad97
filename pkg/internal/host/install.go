package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/settings"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/machineconfig"
)

// installer carries out one stored run.
type installer struct {
	*Host
	run   *agent.Run
	set   *store.Set
	t     *transaction
	began time.Time
}

// Install is the body of the transient unit: it installs the staged set and reboots.
func (h *Host) Install(ctx context.Context) error {
	run, err := h.store.Run()
	if err != nil {
		return err
	} else if run == nil || run.Phase != agent.Stopping {
		return errors.New("no install has been requested; use rhel-upgrade host upgrade")
	}
	in := &installer{Host: h, run: run}
	if err := in.do(ctx, in.load, in.stopServices, in.changePackages, in.applySettings, in.restoreConfig, in.checkBoot); err != nil {
		return err
	}
	if err := in.complete(agent.Rebooting); err != nil {
		return err
	}
	if err := h.systemd.Reboot(ctx); err != nil {
		in.fail(ctx, err)
		return err
	}
	return nil
}

// do runs steps until one fails, and then leaves the host as safe as it can be.
func (in *installer) do(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		err := step(ctx)
		if err != nil && in.run.Changed {
			in.fail(ctx, err)
		} else if err != nil {
			in.abort(ctx, in.run, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// abort ends a run that changed no package, and starts again what it stopped.
func (h *Host) abort(ctx context.Context, run *agent.Run, cause error) {
	run.Phase, run.Problem = agent.Aborted, problem.From(errors.Join(cause, h.resume(ctx)))
	if err := errors.Join(h.store.SaveRun(run), h.tidy()); err != nil {
		h.progress(err.Error())
	}
}

// fail leaves the services down, and the config in place for whoever starts them.
func (in *installer) fail(ctx context.Context, cause error) {
	if in.set != nil && in.run.Phase == agent.Installing {
		_, _ = in.applyConfig(ctx) // the cause matters more, and the next run restores again
	}
	in.run.Phase, in.run.Problem = agent.Failed, problem.From(cause)
	if err := in.store.SaveRun(in.run); err != nil {
		in.progress(err.Error())
	}
}

func (in *installer) enter(phase agent.Phase) error {
	in.progress("phase: " + string(phase))
	in.run.Phase = phase
	return in.store.SaveRun(in.run)
}

func (in *installer) load(ctx context.Context) (err error) {
	in.began = time.Now()
	if in.set, err = in.store.Set(in.run.To); err != nil {
		return err
	} else if in.set == nil {
		return problem.New("nothing is staged for %s", in.run.To).Then("run this again")
	}
	// dnf's shell would skip a damaged file and still erase what that file was to replace.
	if err := in.set.CheckFiles(); err != nil {
		return err
	}
	if in.t, err = in.transaction(ctx, agent.Job{To: in.run.To, Packages: in.set.Options}); err != nil {
		return err
	}
	if err := in.t.AwaitLock(ctx); err != nil || in.run.Changed {
		return err
	}
	return in.t.test(ctx, in.set)
}

// stopServices goes kubelet first, so that nothing starts MCD again, and MCD before the packages, so that it sees no drift.
func (in *installer) stopServices(ctx context.Context) error {
	lookAgain := func(format string, args ...any) error {
		in.run.LookAgain = true
		return problem.New(format, args...).Then("run this again")
	}
	kubelet, err := in.systemd.Service(ctx, kubeletUnit)
	if err := errors.Join(err, in.hold(ctx), in.systemd.Stop(ctx, kubeletUnit)); err != nil {
		return err
	}
	if in.run.RequireEmpty || kubelet.Active { // one that was dead may have come back since the request
		if pods, err := in.workloads(ctx); err != nil {
			return err
		} else if len(pods) > 0 {
			return lookAgain("the host still runs %s", strings.Join(pods, ", "))
		}
	}
	if stopped, err := in.stopMCD(ctx); err != nil {
		return err
	} else if !stopped {
		return lookAgain("MCD did not exit on SIGTERM, so it is in the middle of an update")
	}
	if config, err := in.expectedConfig(in.set.FallbackConfig); err != nil {
		return err
	} else if config.Name != in.run.Config {
		return lookAgain("MCD has moved the host from %s to %s", in.run.Config, config.Name)
	}
	if stopping, err := in.systemd.Stopping(ctx); err != nil {
		return err
	} else if stopping {
		return lookAgain("somebody else is rebooting the host")
	}
	return in.systemd.Stop(ctx, crioUnit)
}

func (in *installer) changePackages(ctx context.Context) (err error) {
	mending := in.run.Changed
	in.run.Changed = true
	if err := in.enter(agent.Installing); err != nil {
		in.run.Changed = mending
		return err
	}
	if request := in.t.stagedRequest(in.set); mending {
		err = in.mend(ctx)
	} else if len(request.Install)+len(request.Remove) > 0 {
		var outcome packages.Outcome
		outcome, err = in.t.Install(ctx, request)
		in.run.Warnings = outcome.Warnings
		in.run.Changed = outcome.Began
	}
	if err != nil {
		return err
	}
	// An exit status of 0 proves little.
	if in.t.Installed, err = packages.ReadInstalled(ctx); err != nil {
		return err
	}
	if left := unlisted(in.t.Installed.Pending(in.set.Changes), nil); left != "" {
		return problem.New("the transaction did not %s. %s", left, strings.Join(in.run.Warnings, " ")).
			Then("see /var/log/dnf.rpm.log on the host, remove the cause, then run this again")
	}
	return nil
}

func (in *installer) mend(ctx context.Context) error {
	if err := in.t.Mend(ctx, in.set.Changes, filesOf(in.set)); err != nil {
		return err
	}
	in.began = in.set.StagedAt // the cut install may have written the initramfs
	return in.boot.MendInitramfs(ctx, in.began)
}

func (in *installer) applySettings(ctx context.Context) error {
	if err := in.extractTrust(ctx, in.run.To); err != nil {
		in.run.Warnings = append(in.run.Warnings, err.Error())
	}
	return errors.Join(in.t.DisableModule(), settings.Host{Root: in.root, Installed: in.t.Installed}.Apply(ctx, in.t.needs.Settings))
}

func (in *installer) applyConfig(ctx context.Context) (*machineconfig.Config, error) {
	config, err := in.expectedConfig(in.set.FallbackConfig)
	if err == nil {
		_, err = machineconfig.Apply(ctx, config, machineconfig.Options{Root: in.root, Minor: int(in.run.To)})
	}
	return config, err
}

func (in *installer) restoreConfig(ctx context.Context) error {
	if err := in.enter(agent.Restoring); err != nil {
		return err
	}
	config, err := in.applyConfig(ctx)
	if err != nil {
		return fmt.Errorf("restore the machine config: %w", err)
	}
	return errors.Join(in.checkPrograms(config, in.run.To, func(calls.Program) bool { return false })...)
}

func (in *installer) checkBoot(ctx context.Context) error {
	return in.boot.CheckInitramfs(ctx, in.began)
}

// complete records the end only once the packages are on disk, or a power cut would skip the mending.
func (in *installer) complete(phase agent.Phase) error {
	unix.Sync()
	if in.run.Unattended {
		return in.forget(in.run.To)
	}
	// Or the next boot would install for it again, and remove this record as its own.
	if err := in.dropArm(in.run.To); err != nil {
		return err
	}
	in.run.BootID, in.run.Problem = in.bootID(), nil
	return errors.Join(in.enter(phase), in.tidy())
}
