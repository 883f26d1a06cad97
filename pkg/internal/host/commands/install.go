package commands

import (
	"context"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/probe"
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

// install starts the install in a unit of its own, and follows it. A request that names no boot only follows.
func (h *Host) install(ctx context.Context, wanted *hoststate.Run) (*hoststate.Run, error) {
	if ended, err := h.request(ctx, wanted); ended != nil || err != nil {
		return ended, err
	}
	var shown hoststate.Phase
	var shownAt time.Time
	for {
		run, over, err := install.Follow(ctx, h.machine())
		if over || err != nil {
			return run, err
		}
		if !run.Ended() && (run.Phase != shown || time.Since(shownAt) > signOfLife) {
			shown, shownAt = run.Phase, time.Now()
			h.Progress(describePhase(run))
		}
		if err := command.Pause(ctx, 4*probe.LookInterval); err != nil {
			return nil, err
		}
	}
}

// request takes the lock even to follow, so as not to find another's record before its unit has begun.
func (h *Host) request(ctx context.Context, wanted *hoststate.Run) (ended *hoststate.Run, _ error) {
	unlock, err := h.Store.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if wanted.BootID == "" {
		return nil, nil
	}
	return install.Request(ctx, h.machine(), *wanted)
}
