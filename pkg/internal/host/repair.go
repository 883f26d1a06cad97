package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/calls"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/machineconfig"
)

func (h *Host) verify(ctx context.Context, job agent.Job) (*agent.Inspection, error) {
	config, err := h.expectedConfig(job.FallbackConfig)
	if err != nil {
		return nil, err
	}
	result, err := FindDrift(ctx, config, machineconfig.Options{Root: h.root, Minor: int(job.To)})
	return &agent.Inspection{Config: config.Name, Drift: result.Drift, Warnings: result.Warnings}, err
}

// FindDrift does not let a missing unit hide the drift that there is: beside that, it is a warning.
func FindDrift(ctx context.Context, config *machineconfig.Config, options machineconfig.Options) (machineconfig.Result, error) {
	result, err := machineconfig.Verify(ctx, config, options)
	if errors.Is(err, machineconfig.ErrUnitMissing) && len(result.Drift) > 0 {
		result.Warnings, err = append(result.Warnings, err.Error()), nil
	}
	return result, err
}

// repair restores the config on a running node. It restarts nothing.
func (h *Host) repair(ctx context.Context, job agent.Job) (*agent.Inspection, error) {
	unlock, err := h.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	config, err := h.expectedConfig(job.FallbackConfig)
	if err != nil {
		return nil, err
	}
	wrongSince := map[string]time.Time{}
	for _, path := range config.Paths() {
		wrongSince[path] = h.lastChange(path)
	}
	backup := BackupDir(time.Now())
	result, err := machineconfig.Apply(ctx, config, machineconfig.Options{Root: h.root, Minor: int(job.To), BackupDir: backup})
	if err != nil {
		return nil, err
	}
	inspection := &agent.Inspection{Config: config.Name, Drift: result.Drift, Warnings: result.Warnings}
	if _, err := os.Stat(h.path(backup)); err == nil {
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
			if service, _ := h.systemd.Service(ctx, unit); service.PID != 0 && service.Started.After(wrongSince[drift.Path]) {
				inspection.Warnings = append(inspection.Warnings,
					fmt.Sprintf("%s started while %s was wrong and still runs on that; when it suits you: systemctl restart %s", unit, drift.Path, unit))
			}
		}
	}
	if slices.ContainsFunc(result.Drift, func(d machineconfig.Drift) bool { return d.Unit != "" }) {
		err = h.systemd.Reload(ctx)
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
	if unix.Lstat(h.path(path), &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}
