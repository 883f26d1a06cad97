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
}

// Request is what one transaction should bring and take away.
type Request struct{ Install, Remove []string }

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
		flags = append(flags, "--setopt=skip_missing_names_on_install=0", "--setopt=skip_broken=0", "--setopt=autosavets=0")
	} else {
		flags = append(flags, "--best", "--allowerasing", "--setopt=strict=1")
	}
	if m.Options.NoGPGCheck {
		flags = append(flags, "--nogpgcheck", "--setopt=localpkg_gpgcheck=0")
	}
	return flags
}

// run does a request. Removals go through the shell subcommand, the only way to have both in one
// transaction: openshift-hyperkube and openshift-kubelet may conflict only by their files, which the solver does not see.
func (m *Manager) run(ctx context.Context, env, flags []string, request Request) (command.Output, error) {
	argv := slices.Concat([]string{m.program()}, m.commonFlags(), flags)
	if len(request.Remove) == 0 {
		return command.RunWith(ctx, env, slices.Concat(argv, []string{"install"}, request.Install)...)
	}
	script, err := os.CreateTemp("/run", "rhel-upgrade-transaction-")
	if err != nil {
		return command.Output{}, err
	}
	defer os.Remove(script.Name())
	defer script.Close()
	lines := []string{"remove " + shellquote.Join(request.Remove...), "run\n"}
	if len(request.Install) > 0 {
		lines = slices.Insert(lines, 0, "install "+shellquote.Join(request.Install...))
	}
	if _, err := script.WriteString(strings.Join(lines, "\n")); err != nil {
		return command.Output{}, err
	}
	return command.RunWith(ctx, env, append(argv, "shell", script.Name())...)
}

// failed also reads the output, because the shell subcommand exits 0 whatever happens.
func failed(output command.Output, err error) bool {
	return err != nil || errorLine.MatchString(output.All())
}
