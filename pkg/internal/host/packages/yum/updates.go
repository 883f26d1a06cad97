package yum

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/host/packages"
)

// check-update exits with this when it lists any.
const updatesFound = 100

// yum goes on in the next line after a long name or version.
var updateRow = regexp.MustCompile(`(?m)^([\w][\w.+-]*)\.(\w+)\s+(\S+-\S+)\s+\S+ *$`)

// updates has yum choose those that a request asks for.
func (s *session) updates(ctx context.Context, request packages.Request) (updates packages.List, _ error) {
	patching := request.Upgrade
	if !patching.Chosen() {
		return nil, nil
	}
	flags := []string{"--assumeno", "--exclude=" + strings.Join(slices.Concat(request.Hide, request.Avoid, request.PassOver), ",")}
	// The filters add to one another, so --security would undo any narrowing.
	if patching.Security && !patching.Narrowed() {
		flags = append(flags, "--security")
	}
	for flag, values := range map[string][]string{"--sec-severity=": patching.Severities, "--advisory=": patching.Advisories, "--cve=": patching.CVEs} {
		for _, value := range values {
			flags = append(flags, flag+value)
		}
	}
	err := s.persist(ctx, func() error {
		output, err := s.run(ctx, flags, packages.Command{Verb: "check-update", Operands: []string{"*"}})
		if exit, exited := errors.AsType[*exec.ExitError](err); !exited || exit.ExitCode() != updatesFound {
			return failureOf(output, err)
		}
		updates = parseUpdates(output.Stdout)
		if updates == nil {
			return &packages.Failure{Detail: "its list of updates cannot be read"}
		}
		return nil
	})
	return updates, err
}

func parseUpdates(output string) (updates packages.List) {
	for _, row := range updateRow.FindAllStringSubmatch(output, -1) {
		if p := (packages.Package{Name: row[1], Arch: row[2], Version: row[3]}); p.Arch != "src" && !updates.Has(p) {
			updates = append(updates, p)
		}
	}
	return updates
}
