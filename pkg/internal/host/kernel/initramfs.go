package kernel

import (
	"context"
	"fmt"
	"os"
	"time"

	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
)

// CheckInitramfs makes sure that the default kernel has an initramfs, and the running one too, as microcode_ctl rewrites that.
// It reads through those that were written after since.
func (b Boot) CheckInitramfs(ctx context.Context, since time.Time) error {
	for _, version := range b.inUse(ctx) {
		if err := b.checkInitramfs(ctx, version, since); err != nil {
			return err
		}
	}
	return nil
}

// MendInitramfs rebuilds those of the two that are unusable, and that of the kernel that is to become the default, if there is one.
func (b Boot) MendInitramfs(ctx context.Context, coming string, since time.Time) error {
	for _, version := range lists.Union(b.inUse(ctx), coming) {
		if !b.Has(version) && version == coming || b.checkInitramfs(ctx, version, since) == nil {
			continue
		}
		if _, err := command.Run(ctx, "dracut", "--force", "--kver", version); err != nil {
			return err
		}
	}
	return nil
}

// inUse has the default kernel, and then the running one if that is another in /boot.
func (b Boot) inUse(ctx context.Context) []string {
	next, running := b.Default(ctx), b.Running()
	if next == "" {
		return nil
	}
	if !b.Has(running) || running == next {
		return []string{next}
	}
	return []string{next, running}
}

func (b Boot) checkInitramfs(ctx context.Context, version string, since time.Time) error {
	file := b.initramfs(version)
	info, err := os.Stat(file)
	if err == nil && info.Size() == 0 {
		err = fmt.Errorf("%s is empty", file)
	} else if err == nil && info.ModTime().After(since) {
		_, err = command.Run(ctx, "lsinitrd", file)
	}
	if err != nil {
		return problem.New("kernel %s has no usable initramfs: %v", version, err).
			Then("do not reboot; make room in /boot, run dracut --force --kver %s on the host, then run this again", version)
	}
	return nil
}
