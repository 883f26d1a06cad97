package packages

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/host/command"
)

// Command is a word of dnf's or yum's, and its operands.
type Command struct {
	Verb     string
	Operands []string
}

func (m *Manager) commonFlags() []string {
	flags := []string{"--color=never", "--setopt=debuglevel=2", "--setopt=clean_requirements_on_remove=0", "--setopt=exit_on_lock=1"}
	if m.Yum {
		// Without alwaysprompt, --assumeno may never be asked. Without copy_local, a file:// repository downloads nothing.
		flags = append(flags, "--setopt=skip_missing_names_on_install=0", "--setopt=skip_broken=0", "--setopt=autosavets=0", "--setopt=alwaysprompt=1", "--setopt=*.copy_local=1")
	} else {
		flags = append(flags, "--best", "--setopt=strict=1", "--setopt=install_weak_deps=0")
	}
	if m.Options.NoGPGCheck {
		flags = append(flags, "--nogpgcheck", "--setopt=localpkg_gpgcheck=0")
	}
	return flags
}

// OfflineFlags have dnf or yum install from files alone. The site's holds have been seen to before.
func (m *Manager) OfflineFlags() []string {
	flags := []string{"--noplugins", "--disablerepo=*", "--disableexcludes=all"}
	if !m.Options.NoGPGCheck {
		flags = append(flags, "--setopt=localpkg_gpgcheck=1")
	}
	return flags
}

// Run runs those of some commands that have operands, as one transaction. Only the shell subcommand can do so with several:
// openshift-hyperkube and openshift-kubelet may conflict only by their files, which the solver does not see.
func (m *Manager) Run(ctx context.Context, env, flags []string, commands ...Command) (command.Output, error) {
	commands = slices.DeleteFunc(commands, func(c Command) bool { return len(c.Operands) == 0 })
	argv := slices.Concat([]string{m.Program()}, m.commonFlags(), flags)
	if len(commands) == 1 {
		return command.RunWith(ctx, env, slices.Concat(argv, []string{commands[0].Verb}, commands[0].Operands)...)
	}
	script, err := os.CreateTemp(filepath.Join(m.Root, "/run"), "rhel-upgrade-transaction-")
	if err != nil {
		return command.Output{}, err
	}
	defer os.Remove(script.Name())
	defer script.Close()
	var lines []string
	for _, c := range commands {
		lines = append(lines, c.Verb+" "+shellquote.Join(c.Operands...))
	}
	if _, err := script.WriteString(strings.Join(append(lines, "run\n"), "\n")); err != nil {
		return command.Output{}, err
	}
	return command.RunWith(ctx, env, append(argv, "shell", script.Name())...)
}

var (
	errorLine    = regexp.MustCompile(`(?m)^(Error:|No match for argument|No package .* available|All matches were filtered out|Unable to find a match)`)
	badSignature = regexp.MustCompile(`(?im)^.*(Public key for .* is not (installed|trusted)|is not signed|Problem opening package|are not correct for this package|Failing package is|GPG check FAILED).*$`)
	lockHeld     = regexp.MustCompile(`(?i)already locked by|holding the yum lock|Existing lock`)
)

// FailureOf is nil if such a run went well. It reads the output too, because the shell subcommand exits 0 whatever happens.
func FailureOf(output command.Output, err error) *Failure {
	text := output.All()
	if err == nil && !errorLine.MatchString(text) {
		return nil
	}
	if lines := badSignature.FindAllString(text, 3); lines != nil {
		return &Failure{Kind: BadSignature, Detail: strings.Join(lines, "\n")}
	}
	if lockHeld.MatchString(text) {
		return &Failure{Kind: Locked, Detail: text}
	}
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() < 0 {
		return &Failure{Detail: "it was ended by " + exit.String()}
	}
	if strings.TrimSpace(output.Stderr) == "" {
		return &Failure{Detail: errors.Join(errors.New(output.Stdout), err).Error()}
	}
	return &Failure{Detail: strings.Join(slices.Concat(noSpace.FindAllString(output.Stdout, 1), scriptletFailure.FindAllString(output.Stdout, 3), []string{output.Stderr}), "\n")}
}
