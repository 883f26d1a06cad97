package packages

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/systemd"
)

// Outcome is what a transaction's output says. Only the exit status and the database say whether it succeeded.
type Outcome struct {
	// Began is false only if dnf is known to have given up before rpm's turn.
	Began    bool
	Warnings []string
	// Complaint is the likely cause, if it did not succeed.
	Complaint error
}

// Paths has the file of each package.
type Paths map[Package]string

// Of lists those of some packages.
func (p Paths) Of(list List) []string {
	return list.each(func(wanted Package) string { return p[wanted] })
}

// Install has dnf make exactly a move, from files and with no network.
func (m *Manager) Install(ctx context.Context, move Move, files Paths) (Outcome, error) {
	flags := append(m.OfflineFlags(), "--assumeyes", "--setopt=installonly_limit=0")
	var output command.Output
	err := systemd.WithoutJobs(func() (err error) {
		output, err = m.Run(ctx, nil, flags, Command{"install", files.Of(move.Added())}, Command{"remove", Exactly(move.Changes()).Remove})
		return err
	})
	exit, exited := errors.AsType[*exec.ExitError](err)
	killed := exited && exit.ExitCode() < 0 || ctx.Err() != nil // so it may not have flushed its output
	outcome := Outcome{
		Began:    killed || strings.Contains(output.Stdout, "Running transaction\n"),
		Warnings: scriptletFailure.FindAllString(output.All(), -1),
	}
	if failure := FailureOf(output, err); failure != nil {
		outcome.Complaint = m.Explain(failure)
	}
	if err != nil {
		return outcome, outcome.Complaint
	}
	return outcome, nil
}

// MarkDependencies undoes dnf's taking every file for the admin's own choice, which autoremove would never clean up.
func (m *Manager) MarkDependencies(ctx context.Context, move Move) error {
	brought := move.Added().Where(func(p Package) bool { return move.Origins[p].Dependency })
	if len(brought) == 0 || m.Yum {
		return nil
	}
	_, err := command.Run(ctx, slices.Concat([]string{"dnf", "--setopt=exit_on_lock=1"}, m.OfflineFlags(), []string{"mark", "remove"}, brought.Specs())...)
	return err
}

// Force makes a move whatever state its packages are in. dnf cannot: it believes the database, which may be ahead of the disk.
func Force(ctx context.Context, move Move, files Paths) error {
	return systemd.WithoutJobs(func() error { return force(ctx, move, files) })
}

func force(ctx context.Context, move Move, files Paths, flags ...string) error {
	erase := func(list List) error {
		installed, err := ReadInstalled(ctx)
		if err != nil {
			return err
		}
		return rpm(ctx, list.Where(installed.Has).ForRPM(), append(flags, "--erase"))
	}
	// A retired kernel goes first, as /boot may have room for the new one only then.
	if err := erase(move.Removed().Where(move.IsSideBySide)); err != nil {
		return err
	}
	beside := move.Added().Where(move.IsSideBySide)
	if err := rpm(ctx, files.Of(move.Added().Without(beside)), append(flags, "--upgrade", "--force")); err != nil {
		return err
	}
	if err := rpm(ctx, files.Of(beside), append(flags, "--install", "--force")); err != nil {
		return err
	}
	return erase(move.Removed())
}

// rpm skips dependencies, which were checked for the set as a whole when it was staged.
func rpm(ctx context.Context, operands, flags []string) error {
	if len(operands) == 0 {
		return nil
	}
	output, err := command.Run(ctx, slices.Concat([]string{"rpm", "--nodeps"}, flags, operands)...)
	if known := knownInstallFailure(output.All()); err != nil && known != nil {
		return known
	}
	return err
}
