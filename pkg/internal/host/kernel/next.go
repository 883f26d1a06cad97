package kernel

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/problem"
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

// A kernel's package makes itself the default before it has an initramfs, and before it is on the disk.
// GRUB takes next_entry once, whatever the default is by then, and in that boot makes prev_saved_entry the default again.
var stayVariables = []string{"next_entry", "prev_saved_entry"}

// Stay has every boot take the running kernel, unless that has lost its initramfs since a time and the default kernel has one.
func (b Boot) Stay(ctx context.Context, since time.Time) error {
	entry := b.runningEntry(ctx)
	if entry == "" {
		return nil
	}
	if b.checkInitramfs(ctx, b.Running(), since) != nil && b.checkInitramfs(ctx, b.Default(ctx), since) == nil {
		return b.MoveOn(ctx)
	}
	naming, err := variablesNaming(ctx, entry)
	if err != nil || len(naming) == len(stayVariables) {
		return err
	}
	argv := []string{"grub2-editenv", "-", "set"}
	for _, name := range stayVariables {
		argv = append(argv, name+"="+entry)
	}
	_, err = command.Run(ctx, argv...)
	b.flush()
	return err
}

// MoveOn undoes that, once all that the default kernel needs is on the disk.
func (b Boot) MoveOn(ctx context.Context) error {
	entry := b.runningEntry(ctx)
	if entry == "" {
		return nil
	}
	naming, err := variablesNaming(ctx, entry)
	if len(naming) == 0 {
		return err
	}
	b.flush()
	_, err = command.Run(ctx, append([]string{"grub2-editenv", "-", "unset"}, naming...)...)
	b.flush()
	return err
}

// variablesNaming lists those of stayVariables that have an entry for their value.
func variablesNaming(ctx context.Context, entry string) (naming []string, _ error) {
	variables, err := environment(ctx)
	for _, name := range stayVariables {
		if slices.Contains(strings.Split(variables, "\n"), name+"="+entry) {
			naming = append(naming, name)
		}
	}
	return naming, err
}

// CheckLoader makes sure that GRUB can be told which kernel to take.
func (b Boot) CheckLoader(ctx context.Context) (err error) {
	if b.runningEntry(ctx) != "" {
		_, err = environment(ctx)
	}
	return err
}

func environment(ctx context.Context) (string, error) {
	output, err := command.Run(ctx, "grub2-editenv", "-", "list")
	if err != nil {
		return "", problem.New("GRUB's environment block cannot be read: %v", err).
			Then("do not reboot; make it anew on the host with grub2-editenv - create and then grub2-mkconfig, then run this again")
	}
	return output.Stdout, nil
}

// RecordBlocks is for IBM Z, whose boot loader reads no file system, and so has to be told of each new file and default.
func (b Boot) RecordBlocks(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(b.Root, "/etc/zipl.conf")); err == nil {
		if _, err := command.Run(ctx, "zipl"); err != nil {
			return problem.New("the boot loader cannot be updated: %v", err).Then("do not reboot; make zipl work on the host, then run this again")
		}
	}
	return nil
}
