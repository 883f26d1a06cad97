package kernel

import (
	"context"
	"fmt"
	"os"
	"time"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
)

// Has reports whether a kernel is in /boot.
func (b Boot) Has(version string) bool {
	_, err := os.Stat(b.image(version))
	return err == nil
}

// CheckPresent makes sure that the host could boot a kernel again.
func (b Boot) CheckPresent(ctx context.Context, version string) error {
	if !b.Has(version) && b.Default(ctx) != "" {
		return problem.New("kernel %s, which ran before the upgrade, is no longer on the host", version).Then("install it, then run this again")
	}
	return nil
}

// Choose makes a kernel the one that boots next.
func (b Boot) Choose(ctx context.Context, version string) error {
	if next := b.Default(ctx); next == "" || next == version {
		return nil
	}
	_, err := command.Run(ctx, "grubby", "--set-default", b.image(version))
	if next := b.Default(ctx); err == nil && next != version {
		err = fmt.Errorf("it is still %s", next)
	}
	if err != nil {
		return problem.New("cannot make kernel %s the default: %v", version, err).Then("choose it in the host's boot loader, then run this again")
	}
	return nil
}

// CheckBootable makes sure that a kernel is in /boot with an initramfs. Its package's last script puts those there, and dnf exits 0 if that fails.
func (b Boot) CheckBootable(ctx context.Context, version string, since time.Time) error {
	if !b.Has(version) {
		return problem.New("kernel %s is installed, but is not in /boot", version).
			Then("see why its %%posttrans failed in /var/log/dnf.rpm.log on the host, remove the cause, then run this again")
	}
	return b.checkInitramfs(ctx, version, since)
}

// SetDefaultCommand is how an admin makes a kernel the default.
func SetDefaultCommand(version string) string { return "grubby --set-default /boot/vmlinuz-" + version }
