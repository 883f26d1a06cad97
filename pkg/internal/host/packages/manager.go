package packages

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/command"
)

// Manager runs transactions with dnf, or with yum on RHEL 7.
type Manager struct {
	Root      string
	Yum       bool
	Options   agent.PackageOptions
	Proxy     agent.Proxy
	Installed Installed
	Progress  func(string)
	// NoContainerTools leaves out the module, and any repository, of that name.
	NoContainerTools bool
	// Proxied are the repositories that only the cluster's proxy reaches.
	Proxied []string
	// Pinned names the packages that cannot be left as they are.
	Pinned []string
	// Avoid has globs for builds that are taken only if the transaction cannot do without.
	Avoid []string

	refreshed bool
}

// Request is what one transaction should bring and take away.
type Request struct{ Install, Reinstall, Downgrade, Remove []string }

// commands has a word of dnf's and its operands for each part of the request.
func (r Request) commands() (commands [][]string) {
	for _, part := range []struct {
		verb     string
		operands []string
	}{{"install", r.Install}, {"reinstall", r.Reinstall}, {"downgrade", r.Downgrade}, {"remove", r.Remove}} {
		if len(part.operands) > 0 {
			commands = append(commands, append([]string{part.verb}, part.operands...))
		}
	}
	return commands
}

// Empty reports whether the request asks for nothing.
func (r Request) Empty() bool { return len(r.commands()) == 0 }

var errorLine = regexp.MustCompile(`(?m)^(Error:|No match for argument|No package .* available|All matches were filtered out|Unable to find a match)`)

func (m *Manager) program() string {
	if m.Yum {
		return "yum"
	}
	return "dnf"
}

func (m *Manager) commonFlags() []string {
	flags := []string{"--color=never", "--setopt=debuglevel=2", "--setopt=clean_requirements_on_remove=0", "--setopt=exit_on_lock=1"}
	if m.Yum {
		// Without alwaysprompt, --assumeno may never be asked. Without copy_local, a file:// repository downloads nothing.
		flags = append(flags, "--setopt=skip_missing_names_on_install=0", "--setopt=skip_broken=0", "--setopt=autosavets=0", "--setopt=alwaysprompt=1", "--setopt=*.copy_local=1")
	} else {
		flags = append(flags, "--best", "--allowerasing", "--setopt=strict=1")
	}
	if m.Options.NoGPGCheck {
		flags = append(flags, "--nogpgcheck", "--setopt=localpkg_gpgcheck=0")
	}
	return flags
}

// run does a request. The shell subcommand is the only way to have several parts in one transaction:
// openshift-hyperkube and openshift-kubelet may conflict only by their files, which the solver does not see.
func (m *Manager) run(ctx context.Context, env, flags []string, request Request) (command.Output, error) {
	if !m.Yum { // dnf takes files only in its first command, and its install goes to an older one too
		request.Install, request.Downgrade = slices.Concat(request.Install, request.Downgrade), nil
	}
	argv, commands := slices.Concat([]string{m.program()}, m.commonFlags(), flags), request.commands()
	if len(commands) == 1 {
		return command.RunWith(ctx, env, append(argv, commands[0]...)...)
	}
	script, err := os.CreateTemp("/run", "rhel-upgrade-transaction-")
	if err != nil {
		return command.Output{}, err
	}
	defer os.Remove(script.Name())
	defer script.Close()
	var lines []string
	for _, words := range commands {
		lines = append(lines, shellquote.Join(words...))
	}
	if _, err := script.WriteString(strings.Join(append(lines, "run\n"), "\n")); err != nil {
		return command.Output{}, err
	}
	return command.RunWith(ctx, env, append(argv, "shell", script.Name())...)
}

// failed also reads the output, because the shell subcommand exits 0 whatever happens.
// It is not for a transaction that runs scriptlets, which may print anything.
func failed(output command.Output, err error) bool {
	return err != nil || errorLine.MatchString(output.All())
}
