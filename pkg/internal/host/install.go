package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/machineconfig"
)

// installer carries out one stored run.
type installer struct {
	*Host
	run *hoststate.Run
	set *store.Set
	t   *transaction
	// move is what this attempt makes of the set.
	move  packages.Move
	began time.Time
	// armed says that the boot of an armed host has begun the run.
	armed bool
	// entry is what the history is told of this attempt.
	entry agent.Entry
}

// cleanUpTime is for making the host safe after a failure, which may be that the install's own time is up.
const cleanUpTime = 5 * time.Minute

func cleaningUp(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
}

// Install is the body of the transient unit: it installs the staged set and, unless that is in place, reboots.
func (h *Host) Install(ctx context.Context) error {
	run, err := h.store.Run()
	if err != nil {
		return err
	} else if run == nil || run.Phase != hoststate.Stopping {
		return errors.New("no install has been requested; use rhel-upgrade host upgrade")
	}
	in := h.installerOf(run)
	if run.InPlace {
		return in.do(ctx, in.load, in.checkInPlace, in.changePackages, in.settle)
	}
	return in.do(ctx, in.load, in.stopServices, in.changePackages, in.applySettings, in.restoreConfig, in.checkBoot, in.reboot)
}

func (in *installer) reboot(ctx context.Context) error {
	if err := in.complete(hoststate.Rebooting); err != nil {
		return err
	}
	return in.systemd.Reboot(ctx)
}

// do runs steps until one fails, and then leaves the host as safe as it can be.
func (in *installer) do(ctx context.Context, steps ...func(context.Context) error) (err error) {
	for _, step := range steps {
		if err = step(ctx); err != nil {
			break
		}
	}
	if err == nil {
		return nil
	} else if in.run.Hung = ctx.Err() != nil; in.run.Hung {
		err = context.Cause(ctx)
	}
	ctx, cancel := cleaningUp(ctx)
	defer cancel()
	if in.run.Changed {
		in.fail(ctx, err)
	} else {
		in.abort(ctx, in.run, err)
		in.entry.Changes = nil
	}
	in.tell(string(in.run.Phase), err)
	return err
}

// abort ends a run that changed no package, and starts again what it stopped.
func (h *Host) abort(ctx context.Context, run *hoststate.Run, cause error) {
	if !run.InPlace {
		cause = errors.Join(cause, h.resume(ctx))
	}
	set, _ := h.setOf(run)
	if err := h.moveOnToDefaultKernel(ctx, set); err != nil {
		cause = errors.Join(cause, err)
	}
	run.Phase, run.Problem = hoststate.Aborted, problem.From(cause)
	if err := errors.Join(h.store.SaveRun(run), h.tidy()); err != nil {
		h.progress(err.Error())
	}
}

// fail leaves the services held, and the config in place for whoever releases them.
func (in *installer) fail(ctx context.Context, cause error) {
	unrestored := in.set != nil && !in.run.Complete() && !in.run.InPlace
	in.run.Phase, in.run.Problem = hoststate.Failed, problem.From(cause)
	if err := errors.Join(in.store.SaveRun(in.run), in.holdAcrossBoots(ctx)); err != nil {
		in.progress(err.Error())
	}
	if unrestored {
		_, _ = in.applyConfig(ctx) // the cause matters more, and the next run restores again
	}
}

func (in *installer) enter(phase hoststate.Phase) error {
	in.progress("phase: " + string(phase))
	in.run.Phase = phase
	return in.store.SaveRun(in.run)
}

// warn is for the run's result and for the history.
func (in *installer) warn(warnings ...string) {
	in.run.Warnings, in.entry.Warnings = union(in.run.Warnings, warnings), union(in.entry.Warnings, warnings)
}

func (in *installer) lookAgain(format string, args ...any) error {
	in.run.LookAgain = true
	return problem.New(format, args...).Then("run this again")
}

func (in *installer) applySettings(ctx context.Context) error {
	if err := in.enter(hoststate.Restoring); err != nil {
		return err
	}
	if err := in.extractTrust(ctx, in.run.To); err != nil {
		in.run.Warnings = append(in.run.Warnings, err.Error())
	}
	return errors.Join(in.recordInDnf(ctx), in.t.applySettings(ctx))
}

// recordInDnf stores what dnf would have, had it taken the packages from the repositories.
func (in *installer) recordInDnf(ctx context.Context) error {
	if err := in.t.MarkDependencies(ctx, in.move); err != nil {
		in.run.Warnings = append(in.run.Warnings, "dnf takes the new dependencies for packages that you chose: "+err.Error())
	}
	return in.t.EnableStreams(in.set.Streams)
}

func (in *installer) applyConfig(ctx context.Context) (*machineconfig.Config, error) {
	config, err := in.expectedConfig(in.set.FallbackConfig)
	if err != nil {
		return nil, err
	}
	result, err := machineconfig.Apply(ctx, config, machineconfig.Options{Root: in.root, Minor: int(in.run.To)})
	in.entry.Restored = append(in.entry.Restored, agent.PathsOf(result.Drift)...)
	return config, err
}

func (in *installer) restoreConfig(ctx context.Context) error {
	config, err := in.applyConfig(ctx)
	if err != nil {
		return fmt.Errorf("restore the machine config: %w", err)
	}
	return errors.Join(in.checkPrograms(config, in.run.To, func(calls.Program) bool { return false })...)
}

func (in *installer) checkBoot(ctx context.Context) error {
	if err := in.boot.CheckInitramfs(ctx, in.began); err != nil {
		return err
	} else if err := in.boot.RecordBlocks(ctx); err != nil {
		return err
	}
	return in.moveOnToDefaultKernel(ctx, in.set)
}

// complete records the end only once the packages are on disk, or a power cut would skip the mending.
func (in *installer) complete(phase hoststate.Phase) error {
	unix.Sync()
	if err := in.turnKeptSet(); err != nil {
		return err
	}
	if !in.run.Rollback {
		in.entry.Fixes = errata.Remaining(in.set.Errata, in.set.Chosen, in.move).Fixed()
	}
	in.tell(agent.Completed, nil)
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
