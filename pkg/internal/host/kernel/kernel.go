// Package kernel checks that a host will get through its next boot.
package kernel

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Boot is the /boot of the system under Root.
type Boot struct{ Root string }

// Default is the version of the kernel that boots next. It is empty on a host that boots no kernel of its own.
func (b Boot) Default(ctx context.Context) string {
	if output, err := command.Run(ctx, "grubby", "--default-kernel"); err == nil {
		if _, version, ok := strings.Cut(strings.TrimSpace(output.Stdout), "vmlinuz-"); ok {
			return version
		}
	}
	newest := ""
	images, _ := filepath.Glob(filepath.Join(b.Root, "/boot/vmlinuz-[1-9]*")) // leaves out 0-rescue
	for _, image := range images {
		if version := strings.TrimPrefix(filepath.Base(image), "vmlinuz-"); newest == "" || packages.Newer(version, newest) {
			newest = version
		}
	}
	return newest
}

// Running is the version of the running kernel.
func (b Boot) Running() string {
	data, _ := os.ReadFile(filepath.Join(b.Root, "/proc/sys/kernel/osrelease"))
	return strings.TrimSpace(string(data))
}

func (b Boot) image(version string) string { return filepath.Join(b.Root, "/boot/vmlinuz-"+version) }

func (b Boot) initramfs(version string) string {
	return filepath.Join(b.Root, "/boot/initramfs-"+version+".img")
}

// room is what a kernel takes in /boot. kdump adds an initramfs of its own at the kernel's first boot.
func (b Boot) room(version string) (bytes int64) {
	for _, file := range []string{b.image(version), b.initramfs(version), b.initramfs(version + "kdump")} {
		if info, err := os.Stat(file); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

// CheckSpace makes sure that /boot can take one more kernel, once some are retired. rpm cannot: it does not know how large the initramfs will be.
func (b Boot) CheckSpace(ctx context.Context, retired []string) error {
	needed := max(b.room(b.Default(ctx)), b.room(b.Running())) * 5 / 4
	for _, version := range retired {
		needed -= b.room(version)
	}
	return CheckFree(filepath.Join(b.Root, "/boot"), max(needed, 0), "a new kernel and its initramfs")
}

// CheckFree makes sure that a directory's file system has room.
func CheckFree(dir string, needed int64, purpose string) error {
	if needed == 0 {
		return nil
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return fmt.Errorf("measure the free space in %s: %w", dir, err)
	}
	if free := float64(stat.Bavail) * float64(stat.Bsize); free < float64(needed) {
		return problem.New("not enough disk space: %s has %.0f MiB free, and %.0f MiB is needed for %s", dir, free/(1<<20), float64(needed)/(1<<20), purpose).
			Then("free some space on the host, then run this again")
	}
	return nil
}
