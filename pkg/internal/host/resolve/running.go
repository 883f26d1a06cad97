package resolve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/inuse"
	"rhel-upgrade/pkg/internal/host/kernel"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Running is the host as it is now, for the judging of errata.
func (t *Transaction) Running(ctx context.Context) (errata.Host, error) {
	if t.running != nil {
		return *t.running, nil
	}
	now := errata.Host{Installed: t.Installed}
	if t.host.Boot.Default(ctx) != "" {
		now.Kernel = t.host.Boot.Running()
	}
	var outdatedErr, stayErr error
	now.Outdated, outdatedErr = t.outdated(ctx)
	now.KernelStays, stayErr = t.kernelStays(ctx, now.Kernel)
	if err := errors.Join(outdatedErr, stayErr); err != nil {
		return now, fmt.Errorf("find out which packages run: %w", err)
	}
	t.running = &now
	return now, nil
}

func (t *Transaction) outdated(ctx context.Context) (map[string]errata.OldCode, error) {
	usage, err := inuse.Read(t.host)
	if err != nil {
		return nil, err
	}
	users, err := usage.Outdated(ctx)
	if err != nil || len(users) == 0 {
		return nil, err
	}
	started := map[string]time.Time{}
	for name, user := range users {
		started[name] = user.Started
	}
	var versions map[string]string
	if t.Online {
		versions, _ = t.session.VersionsAt(ctx, started) // without them, any version may run
	}
	outdated := map[string]errata.OldCode{}
	for name, user := range users {
		outdated[name] = errata.OldCode{Reason: user.Name + " was started before " + name + " was updated", Version: versions[name]}
		if user.Orphaned { // the history of this name says nothing of what runs
			outdated[name] = errata.OldCode{Reason: user.Name + " uses a file of an erased package, which " + name + " may have replaced"}
		}
	}
	return outdated, nil
}

// kernelStays says why no run would boot the newest kernel that the host has.
func (t *Transaction) kernelStays(ctx context.Context, running string) (errata.Stay, error) {
	newest, parts := t.Installed.NewestKernel(running)
	if running == "" || newest == "" || newest == running && t.host.Boot.Default(ctx) == running {
		return errata.Stay{}, nil
	}
	hold, err := t.holdOnKernel(ctx, parts)
	history, historyErr := t.host.Store.History(time.Time{})
	if err := errors.Join(err, historyErr); err != nil {
		return errata.Stay{}, err
	}
	switch {
	case hold != "":
		return errata.Stay{Obstacle: agent.Held, Reason: hold}, nil
	case t.host.Boot.Default(ctx) == newest:
	case slices.ContainsFunc(history.Entries, func(e agent.Entry) bool { return e.KernelLeft == newest }):
		return errata.Stay{Obstacle: agent.Held, Reason: newest + " was rolled back, and " + kernel.SetDefaultCommand(newest) + " would have it again"}, nil
	case !t.host.Boot.Has(newest):
		return errata.Stay{Obstacle: agent.NotBootable, Reason: newest + " is installed, but is not in /boot"}, nil
	}
	return errata.Stay{}, nil
}

func (t *Transaction) holdOnKernel(ctx context.Context, parts packages.List) (string, error) {
	var holds packages.Holds
	var err error
	if t.session != nil {
		holds, err = t.session.Holds(ctx, parts.Names())
	}
	for _, p := range parts {
		if packages.MatchesAny(t.Options.Exclude, p.Name) {
			return "--exclude names " + p.Name, nil
		} else if holds[p] != "" {
			return p.Name + " is " + holds[p], nil
		}
	}
	return "", err
}
