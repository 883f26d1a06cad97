package packages

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/problem"
)

const lockPatience = 30 * time.Second

var pidFiles = []string{"/var/lib/dnf/rpmdb_lock.pid", "/var/cache/dnf/metadata_lock.pid", "/var/cache/dnf/download_lock.pid", "/run/yum.pid"}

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

func (m *Manager) lockHolder() string {
	var pids []int
	for _, file := range pidFiles {
		data, _ := os.ReadFile(filepath.Join(m.Root, file))
		if pid, err := strconv.Atoi(strings.TrimSpace(string(data))); err == nil {
			pids = append(pids, pid)
		}
	}
	if file, err := os.Open(filepath.Join(m.Root, "/var/lib/rpm/.rpm.lock")); err == nil {
		defer file.Close()
		lock := unix.Flock_t{Type: unix.F_RDLCK}
		if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK {
			pids = append(pids, int(lock.Pid))
		}
	}
	for _, pid := range pids {
		if name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); err == nil {
			return fmt.Sprintf("process %d (%s)", pid, strings.TrimSpace(string(name)))
		}
	}
	return ""
}

// ForgetLocks removes the lock files that a power cut leaves, whose process ids now mean something else.
func ForgetLocks(root string) {
	for _, file := range pidFiles {
		_ = os.Remove(filepath.Join(root, file)) // most are absent
	}
}
