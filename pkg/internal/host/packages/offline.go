package packages

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/release"
)

// systemctl ignores start, stop and restart under this, so scriptlets leave the services to the reboot.
// At boot a restart would otherwise wait for a unit that is itself waiting for us.
var scriptletEnv = []string{"SYSTEMD_OFFLINE=1"}

var scriptletFailure = regexp.MustCompile(`(?m)^.*scriptlet failed.*$`)

func (m *Manager) offline(ctx context.Context, request Request, flags ...string) (command.Output, error) {
	flags = append(flags, "--assumeyes", "--noplugins", "--disablerepo=*", "--disableexcludes=all")
	if !m.Options.NoGPGCheck {
		flags = append(flags, "--setopt=localpkg_gpgcheck=1")
	}
	return m.run(ctx, scriptletEnv, flags, request)
}

// Test checks the signatures of RPM files, and the transaction they make, without running it.
func (m *Manager) Test(ctx context.Context, request Request) ([]agent.Change, error) {
	flags := []string{"--setopt=tsflags=test"}
	if !m.Yum && slices.ContainsFunc(request.Remove, isKernelSpec) { // a rollback erases the running kernel only after its reboot
		flags = append(flags, "--setopt=protect_running_kernel=0")
	}
	output, err := m.offline(ctx, request, flags...)
	if failed(output, err) || !strings.Contains(output.All(), "Transaction test succeeded") {
		return nil, m.diagnose(ctx, output, err)
	}
	changes, _, err := parseTable(output.All(), m.Installed)
	return changes, err
}

func isKernelSpec(spec string) bool { return strings.HasPrefix(spec, "kernel") }

// Outcome is what a transaction's output says. Only the exit status and the database say whether it succeeded.
type Outcome struct {
	// Began is false only if dnf is known to have given up before rpm's turn.
	Began    bool
	Warnings []string
	// Complaint is the likely cause, if it did not succeed.
	Complaint error
}

// Install runs the transaction from RPM files, with no network.
func (m *Manager) Install(ctx context.Context, request Request) (Outcome, error) {
	output, err := m.offline(ctx, request)
	exit, exited := errors.AsType[*exec.ExitError](err)
	outcome := Outcome{
		// One that was killed may not have flushed its output.
		Began:    exited && exit.ExitCode() < 0 || ctx.Err() != nil || strings.Contains(output.Stdout, "Running transaction\n"),
		Warnings: scriptletFailure.FindAllString(output.All(), -1),
	}
	if failed(output, err) {
		outcome.Complaint = m.diagnose(ctx, output, err)
	}
	if err != nil {
		return outcome, outcome.Complaint
	}
	return outcome, nil
}

// MarkDependencies undoes dnf's taking every file for the admin's own choice, which autoremove would never clean up.
func (m *Manager) MarkDependencies(ctx context.Context, changes []agent.Change) error {
	brought := Needed(slices.DeleteFunc(slices.Clone(changes), func(c agent.Change) bool { return !c.Dependency }))
	if len(brought) == 0 || m.Yum {
		return nil
	}
	_, err := command.Run(ctx, append([]string{"dnf", "--noplugins", "--disablerepo=*", "--disableexcludes=all", "--setopt=exit_on_lock=1", "mark", "remove"}, specs(brought)...)...)
	return err
}

// Force makes changes whatever state their packages are in. dnf cannot: it believes the database, which may be ahead of the disk.
func Force(ctx context.Context, changes []agent.Change, files map[Package]string) error {
	var upgrade, kernels []string
	for _, c := range changes {
		switch file := files[Incoming(c)]; {
		case c.Action == agent.Erase:
		case release.IsKernel(c.Name):
			kernels = append(kernels, file)
		default:
			upgrade = append(upgrade, file)
		}
	}
	if err := rpm(ctx, upgrade, "--upgrade", "--force"); err != nil {
		return err
	}
	if err := rpm(ctx, kernels, "--install", "--force"); err != nil {
		return err
	}
	installed, err := ReadInstalled(ctx)
	if err != nil {
		return err
	}
	return rpm(ctx, specs(installed.Leftovers(changes)), "--erase")
}

// rpm skips dependencies, which were checked for the set as a whole when it was staged.
func rpm(ctx context.Context, operands []string, flags ...string) error {
	if len(operands) == 0 {
		return nil
	}
	output, err := command.RunWith(ctx, scriptletEnv, slices.Concat([]string{"rpm", "--nodeps"}, flags, operands)...)
	if known := knownInstallFailure(output.All()); err != nil && known != nil {
		return known
	}
	return err
}
