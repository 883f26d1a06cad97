package host

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// stopServices goes kubelet first, so that nothing starts MCD again, and MCD before the packages, so that it sees no drift.
func (in *installer) stopServices(ctx context.Context) error {
	kubelet, err := in.systemd.Service(ctx, kubeletUnit)
	if err := errors.Join(err, in.hold(ctx), in.systemd.Stop(ctx, kubeletUnit)); err != nil {
		return err
	}
	if in.run.RequireEmpty || kubelet.Active { // one that was dead may have come back since the request
		if pods, err := in.workloads(ctx); err != nil {
			return err
		} else if pods = slices.DeleteFunc(pods, func(pod string) bool { return slices.Contains(in.run.Staying, pod) }); len(pods) > 0 {
			return in.lookAgain("the host still runs %s", strings.Join(pods, ", "))
		}
	}
	if stopped, err := in.stopMCD(ctx); err != nil {
		return err
	} else if !stopped {
		return in.lookAgain("MCD did not exit on SIGTERM, so it is in the middle of an update")
	}
	if config, err := in.expectedConfig(in.set.FallbackConfig); err != nil {
		return err
	} else if config.Name != in.run.Config {
		return in.lookAgain("MCD has moved the host from %s to %s", in.run.Config, config.Name)
	}
	if stopping, err := in.systemd.Stopping(ctx); err != nil {
		return err
	} else if stopping {
		return in.lookAgain("somebody else is rebooting the host")
	}
	return in.systemd.Stop(ctx, crioUnit)
}
