package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/host/command"
)

// Recover clears up after a transaction that was cut short. RHEL 7 and 8 sync each index of the database on its own,
// so it can be wrong with no command complaining. yum's journal would have every later plan refuse.
func Recover(ctx context.Context, root string) error {
	journals, _ := filepath.Glob(filepath.Join(root, "/var/lib/yum/transaction-*"))
	var err error
	for _, journal := range journals {
		err = errors.Join(err, os.Remove(journal))
	}
	return errors.Join(err, rebuild(ctx))
}

// rebuild tries it on a copy first, as rpm drops in silence any package whose header lacks a field that it expects.
func rebuild(ctx context.Context) error {
	dir, copied, discard, err := copyDatabase(ctx)
	if err != nil {
		return err
	}
	defer discard()
	if _, err := command.Run(ctx, "rpm", "--dbpath", copied, "--rebuilddb"); err != nil {
		return err
	}
	before, _ := ReadInstalled(ctx) // what cannot be read is lost already
	after, err := command.Run(ctx, "rpm", "--dbpath", copied, "-qa", "--qf", QueryFormat)
	if lost := before.Without(ParseList(after.Stdout)); err != nil || len(lost) > 0 {
		return cmp.Or(err, fmt.Errorf("rpm would lose its record of %s", strings.Join(lost.Names(), ", ")))
	}
	if _, err := command.Run(ctx, "rpm", "--rebuilddb"); err != nil {
		return err
	}
	command.Relabel("-R", dir) // it was built under another name
	unix.Sync()
	return nil
}

func copyDatabase(ctx context.Context) (dir, copied string, discard func(), _ error) {
	output, err := command.Run(ctx, "rpm", "--eval", "%{_dbpath}")
	if err != nil {
		return "", "", nil, err
	}
	scratch, err := os.MkdirTemp("/var/tmp", "rhel-upgrade-")
	if err != nil {
		return "", "", nil, err
	}
	dir, copied, discard = strings.TrimSpace(output.Stdout), filepath.Join(scratch, "rpm"), func() { _ = os.RemoveAll(scratch) }
	_, err = command.Run(ctx, "cp", "-a", dir+"/.", copied)
	// Berkeley DB's shared memory belongs to the original.
	regions, _ := filepath.Glob(filepath.Join(copied, "__db.*"))
	for _, region := range regions {
		err = errors.Join(err, os.Remove(region))
	}
	if err != nil {
		discard()
	}
	return dir, copied, discard, err
}

// Pretend calls look with a database in which a move has been made. Only the programs that look starts see that, and no file changes.
func Pretend(ctx context.Context, move Move, files Paths, look func() error) error {
	dir, copied, discard, err := copyDatabase(ctx)
	if err != nil {
		return err
	}
	defer discard()
	return command.WithMount(copied, dir, func() error {
		if err := force(ctx, move, files, "--justdb", "--noscripts", "--notriggers", "--nosignature"); err != nil {
			return err
		}
		return look()
	})
}

var unsatisfied = regexp.MustCompile(`(?m)^\s+(.* (?:is needed by|conflicts with) .*)$`)

// BrokenDependencies lists those of the installed packages.
func BrokenDependencies(ctx context.Context) (broken []string, _ error) {
	output, err := command.Run(ctx, "rpm", "--verify", "--all", "--nofiles", "--noscripts")
	for _, match := range unsatisfied.FindAllStringSubmatch(output.Stdout, -1) {
		broken = append(broken, strings.ReplaceAll(match[1], "(installed) ", ""))
	}
	if len(broken) > 0 {
		return broken, nil
	}
	return nil, err
}
