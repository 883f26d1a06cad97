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
	output, err := m.offline(ctx, request, "--setopt=tsflags=test")
	if failed(output, err) || !strings.Contains(output.All(), "Transaction test succeeded") {
		return nil, m.diagnose(ctx, output, err)
	}
	changes, _, err := parseTable(output.All(), m.Installed)
	return changes, err
}

// Outcome is what became of a transaction, whether or not it succeeded.
type Outcome struct {
	Began    bool
	Warnings []string
}

// Install runs the transaction from RPM files, with no network.
func (m *Manager) Install(ctx context.Context, request Request) (Outcome, error) {
	output, err := m.offline(ctx, request)
	exit, exited := errors.AsType[*exec.ExitError](err)
	outcome := Outcome{
		// One that was killed may not have flushed its output.
		Began:    err == nil && !failed(output, nil) || exited && exit.ExitCode() < 0 || strings.Contains(output.Stdout, "Running transaction\n"),
		Warnings: scriptletFailure.FindAllString(output.All(), -1),
	}
	if failed(output, err) {
		return outcome, m.diagnose(ctx, output, err)
	}
	return outcome, nil
}

// Mend completes a transaction that was cut. dnf cannot: it believes the database, whose packages may be half written.
// files has the RPM file of each incoming package by name and architecture.
func (m *Manager) Mend(ctx context.Context, changes []agent.Change, files map[Package]string) error {
	var erase, upgrade, kernels []string
	for _, c := range changes {
		switch file := files[Package{c.Name, c.Arch, c.To}]; {
		case c.Action == agent.Erase:
			erase = append(erase, Package{c.Name, c.Arch, c.From}.String())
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
	var leftovers []string
	for _, p := range installed {
		outdated := slices.ContainsFunc(changes, func(c agent.Change) bool {
			return c.Action != agent.Erase && !release.IsKernel(c.Name) && c.Name == p.Name && c.Arch == p.Arch && c.To != p.Version
		})
		if outdated || slices.Contains(erase, p.String()) {
			leftovers = append(leftovers, p.String())
		}
	}
	return rpm(ctx, leftovers, "--erase")
}

// rpm skips dependencies, which were checked for the set as a whole when it was staged.
func rpm(ctx context.Context, operands []string, flags ...string) error {
	if len(operands) == 0 {
		return nil
	}
	_, err := command.RunWith(ctx, scriptletEnv, slices.Concat([]string{"rpm", "--nodeps"}, flags, operands)...)
	return err
}
