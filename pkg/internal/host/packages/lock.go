package packages

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
)

const lockPatience = 30 * time.Second

var pidFiles = []string{
	"/var/lib/dnf/rpmdb_lock.pid", "/var/cache/dnf/metadata_lock.pid", "/var/cache/dnf/download_lock.pid", "/var/log/log_lock.pid", "/run/yum.pid",
}

// AwaitLock waits a while for another package manager to finish.
func (m *Manager) AwaitLock(ctx context.Context) error {
	start := time.Now()
	for announced := false; ; announced = true {
		holder := m.lockHolder()
		if holder == "" {
			return nil
		}
		if time.Since(start) > lockPatience {
			return problem.New("%s holds the package manager's lock", holder).Then("let it finish, then run this again")
		}
		if !announced {
			m.Progress("waiting for " + holder + ", which holds the package manager's lock")
		}
		if err := command.Pause(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

// lockHolder removes the lock files that no longer mean anything, as dnf would believe them.
func (m *Manager) lockHolder() string {
	processes, err := procfs.NewFS(filepath.Join(m.Root, "/proc"))
	if err != nil {
		return ""
	}
	for _, name := range pidFiles {
		file := filepath.Join(m.Root, name)
		data, _ := os.ReadFile(file)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(data)))
		process, running := statOf(processes, pid)
		switch {
		case !running:
		case reusesTheID(process, file):
			_ = os.Remove(file) // if that fails, dnf names the process
		default:
			return describe(process)
		}
	}
	if file, err := os.Open(filepath.Join(m.Root, "/var/lib/rpm/.rpm.lock")); err == nil {
		defer file.Close()
		lock := unix.Flock_t{Type: unix.F_RDLCK}
		if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK {
			if process, running := statOf(processes, int(lock.Pid)); running {
				return describe(process)
			}
		}
	}
	return ""
}

func statOf(processes procfs.FS, pid int) (stat procfs.ProcStat, running bool) {
	process, err := processes.Proc(pid)
	if err == nil {
		stat, err = process.Stat()
	}
	return stat, err == nil
}

func describe(process procfs.ProcStat) string {
	return fmt.Sprintf("process %d (%s)", process.PID, process.Comm)
}

// reusesTheID reports whether a process began after a lock file was written, and so cannot have written it.
// A clock that has been set forward makes it look so too, which is why a package manager is always believed.
func reusesTheID(process procfs.ProcStat, file string) bool {
	if strings.Contains(process.Comm, "dnf") || strings.Contains(process.Comm, "yum") {
		return false
	}
	info, statErr := os.Stat(file)
	started, startErr := process.StartTime()
	const rounding = time.Second // of the time of the boot
	return statErr == nil && startErr == nil && time.UnixMilli(int64(started*1000)).After(info.ModTime().Add(rounding))
}

// ForgetLocks removes the lock files that a power cut leaves, whose process ids now mean something else.
func ForgetLocks(root string) {
	for _, file := range pidFiles {
		_ = os.Remove(filepath.Join(root, file)) // most are absent
	}
}
