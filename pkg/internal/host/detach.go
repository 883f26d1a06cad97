package host

import (
	"context"
	"errors"
	"time"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
)

var phaseText = map[hoststate.Phase]string{
	hoststate.Stopping:   "stopping the kubelet, MCD and CRI-O",
	hoststate.Installing: "installing the staged packages",
	hoststate.Restoring:  "restoring the machine config",
}

func describePhase(run *hoststate.Run) string {
	if run.InPlace && run.Phase == hoststate.Stopping {
		return "checking once more that no reboot is needed"
	}
	return phaseText[run.Phase]
}

// signOfLife keeps a long install from being taken for a silent host.
const signOfLife = time.Minute

// notBegun is a failure, such as a full disk, that came before there was any unit.
type notBegun struct{ error }

// install starts the install in a unit of its own, unless this one has been started before, and follows it.
func (h *Host) install(ctx context.Context, wanted *hoststate.Run) (*hoststate.Run, error) {
	if err := h.detach(ctx, wanted); errors.As(err, &notBegun{}) {
		wanted.Phase, wanted.Problem = hoststate.Aborted, problem.From(err)
		return wanted, nil
	} else if err != nil {
		return nil, err
	}
	for shown, shownAt := hoststate.Phase(""), time.Now(); ; {
		installing, unitErr := h.installing(ctx)
		run, err := h.store.Run()
		switch {
		case err != nil:
			return nil, err
		case run == nil && wanted.Unattended: // it has tidied up after itself
			return &hoststate.Run{Phase: hoststate.Rebooting}, nil
		case run == nil:
			return &hoststate.Run{Phase: hoststate.Aborted, LookAgain: true, Problem: problem.New("the host rebooted before the install began")}, nil
		case run.Complete() && !run.InPlace, !installing && phaseText[run.Phase] == "":
			return run, nil
		case !installing && unitErr == nil:
			run.Phase = hoststate.Failed
			run.Problem = problem.New("%s ended without a result", installUnit).Then("see journalctl -u %s on the host, then run this again", installUnit)
			if !run.Changed {
				h.abort(ctx, run, run.Problem)
			}
			return run, nil
		case phaseText[run.Phase] != "" && (run.Phase != shown || time.Since(shownAt) > signOfLife):
			shown, shownAt = run.Phase, time.Now()
			h.progress(describePhase(run))
		}
		if err := command.Pause(ctx, 4*lookInterval); err != nil {
			return nil, err
		}
	}
}

func (h *Host) detach(ctx context.Context, wanted *hoststate.Run) error {
	unlock, err := h.store.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	facts, err := h.facts(ctx)
	if err != nil {
		return err
	}
	repeated := facts.Run != nil && facts.Run.Started.Equal(wanted.Started)
	if facts.Installing || facts.Stopping || repeated || facts.BootID != wanted.BootID || facts.InEffect() {
		return nil
	}
	wanted.Phase, wanted.Changed = hoststate.Stopping, facts.Run != nil && facts.Run.Changed
	program, err := h.enableBootUnit(wanted.Timeout)
	if err == nil && wanted.Rollback && facts.Run.HalfInstalled() && !facts.Run.Rollback {
		err = h.keepUndo(facts.Run.To, wanted.Record)
	}
	if err == nil {
		err = h.store.SaveRun(wanted)
	}
	if err != nil {
		return notBegun{err}
	}
	// Not the request's context: a connection lost right now must not leave a run that nothing carries out.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err = h.systemd.Detach(ctx, installUnit, "Upgrade this node's RPMs", []string{program, "host", "install"}); err != nil {
		if installing, unknown := h.installing(ctx); !installing && unknown == nil {
			return notBegun{err}
		}
	}
	return err
}
