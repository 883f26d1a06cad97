package commands

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/machineconfig"
)

// repair restores the config on a running node. It restarts nothing.
func (h *Host) repair(ctx context.Context, job agent.Job) (*agent.Inspection, error) {
	unlock, err := h.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	config, err := h.ExpectedConfig(job.FallbackConfig)
	if err != nil {
		return nil, err
	}
	wrongSince := map[string]time.Time{}
	for _, path := range config.Paths() {
		wrongSince[path] = h.lastChange(path)
	}
	backup := BackupDir(time.Now())
	result, err := machineconfig.Apply(ctx, config, machineconfig.Options{Root: h.Root, Minor: int(job.To), BackupDir: backup})
	if err != nil {
		return nil, err
	}
	inspection := &agent.Inspection{Config: config.Name, Drift: result.Drift, Warnings: result.Warnings}
	if _, err := os.Stat(h.Path(backup)); err == nil {
		inspection.Backup = backup
	}
	for _, drift := range result.Drift {
		if drift.Kind == machineconfig.KindMode || drift.Kind == machineconfig.KindEnablement {
			continue
		}
		readers := calls.Readers(config, drift.Path)
		if drift.Unit != "" {
			readers = []string{drift.Unit}
		}
		for _, unit := range readers {
			if service, _ := h.Systemd.Service(ctx, unit); service.PID != 0 && service.Started.After(wrongSince[drift.Path]) {
				inspection.Warnings = append(inspection.Warnings,
					fmt.Sprintf("%s started while %s was wrong and still runs on that; when it suits you: systemctl restart %s", unit, drift.Path, unit))
			}
		}
	}
	if slices.ContainsFunc(result.Drift, func(d machineconfig.Drift) bool { return d.Unit != "" }) {
		err = h.Systemd.Reload(ctx)
	}
	return inspection, err
}

// BackupDir is where a restore at that time keeps what it replaces.
func BackupDir(now time.Time) string {
	return filepath.Join(store.Dir, "replaced", now.UTC().Format("20060102T150405.000Z"))
}

// lastChange is the inode's change time, since rpm backdates the modification time. An absent file's is unknown, so zero.
func (h *Host) lastChange(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(h.Path(path), &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}

// recordRepair is for a config that has been applied by hand.
func recordRepair(by hoststate.Author, drift []machineconfig.Drift, failure error) error {
	entry := agent.Entry{Command: "repair", Author: by, Restored: agent.PathsOf(drift), Outcome: "repaired"}
	if failure != nil {
		entry.Outcome, entry.Problem = string(hoststate.Failed), problem.From(failure).Cause
	}
	return store.Store{Root: "/"}.Record(entry)
}
