package kernel

import (
	"context"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/host/command"
)

// RHEL 8's grubby gives an entry's ID after its title, and RHEL 7's only the title.
var entryName = regexp.MustCompile(`(?m)^(?:title|id)="?(.*?)"?$`)

// runningEntry is empty on a host whose boot loader is not GRUB.
func (b Boot) runningEntry(ctx context.Context) string {
	output, err := command.Run(ctx, "grubby", "--info", b.image(b.Running()))
	first, _, _ := strings.Cut(output.Stdout, "\nindex=")
	names := entryName.FindAllStringSubmatch(first, -1)
	if err != nil || names == nil || !command.Exists("grub2-editenv") {
		return ""
	}
	return names[len(names)-1][1]
}

// Stay has the next boot take the running kernel, whichever is the default by then.
// A kernel's package makes itself the default before it has an initramfs, and before it is on the disk.
func (b Boot) Stay(ctx context.Context) (err error) {
	if entry := b.runningEntry(ctx); entry != "" {
		_, err = command.Run(ctx, "grub2-editenv", "-", "set", "next_entry="+entry)
		unix.Sync()
	}
	return err
}

// MoveOn undoes that, once all that the default kernel needs is on the disk.
func (b Boot) MoveOn(ctx context.Context) error {
	entry := b.runningEntry(ctx)
	if entry == "" {
		return nil
	}
	output, err := command.Run(ctx, "grub2-editenv", "-", "list")
	if strings.Contains(output.Stdout, "next_entry="+entry+"\n") {
		unix.Sync()
		_, err = command.Run(ctx, "grub2-editenv", "-", "unset", "next_entry")
	}
	return err
}
