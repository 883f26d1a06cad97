package packages

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/command"
)

// check-update exits with this when it lists any.
const updatesFound = 100

// yum goes on in the next line after a long name or version.
var updateRow = regexp.MustCompile(`(?m)^([\w][\w.+-]*)\.(\w+)\s+(\d\S*-\S+|\S+-\d\S*)\s+\S+ *$`)

// Updates has dnf or yum choose what the options ask to be patched, leaving out builds that match some globs. It refreshes the metadata.
func (m *Manager) Updates(ctx context.Context, without []string) ([]Package, error) {
	patching := m.Options.Patching
	flags := append(m.refreshFlags(), "--assumeno", "--exclude="+strings.Join(slices.Concat(m.Avoid, without), ","))
	// Their filters add to one another, so --security would undo any narrowing.
	if patching.Security && !patching.Narrowed() {
		flags = append(flags, "--security")
	}
	for flag, values := range map[string][]string{"--sec-severity=": patching.Severities, "--advisory=": patching.Advisories, "--cve=": patching.CVEs} {
		for _, value := range values {
			flags = append(flags, flag+value)
		}
	}
	output, err := m.reachRepos(ctx, flags, func(env, flags []string) (command.Output, error) {
		output, err := command.RunWith(ctx, env, slices.Concat([]string{m.program()}, m.commonFlags(), flags, []string{"check-update"})...)
		if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == updatesFound {
			if err = nil; parseUpdates(output.Stdout) == nil {
				err = errors.New("its list of updates cannot be read")
			}
		}
		return output, err
	})
	if err != nil {
		return nil, m.diagnose(ctx, output, err)
	}
	m.refreshed = true
	return parseUpdates(output.Stdout), nil
}

func parseUpdates(output string) (updates []Package) {
	for _, row := range updateRow.FindAllStringSubmatch(output, -1) {
		if p := (Package{row[1], row[2], row[3]}); p.Arch != "src" && !slices.Contains(updates, p) {
			updates = append(updates, p)
		}
	}
	return updates
}
