package packages

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"

	"rhel-upgrade/pkg/internal/host/command"
)

// An active stream of this module hides the release's runc, podman and conmon from the solver.
const (
	containerTools = "container-tools"
	moduleFile     = "/etc/dnf/modules.d/container-tools.module"
	moduleDisabled = "[container-tools]\nname=container-tools\nstream=\nprofiles=\nstate=disabled\n"
)

var stateDisabled = regexp.MustCompile(`(?m)^state\s*=\s*disabled`)

// mustDisableModule also holds with no file for the module, whose default stream is then active.
func (m *Manager) mustDisableModule() bool {
	_, noModules := os.Stat(filepath.Join(m.Root, filepath.Dir(moduleFile)))
	data, _ := os.ReadFile(filepath.Join(m.Root, moduleFile))
	return m.NoContainerTools && noModules == nil && !stateDisabled.Match(data)
}

// Stream is the one that is enabled for a module, or empty.
func (m *Manager) Stream(name string) string {
	sections := readRepos(filepath.Join(m.Root, filepath.Dir(moduleFile), filepath.Base(name)+".module"))
	if setAside := name == containerTools && m.NoContainerTools; setAside || len(sections) == 0 || sections[0].settings["state"] != "enabled" {
		return ""
	}
	return sections[0].settings["stream"]
}

// DisableModule stores what `dnf module disable` would, which needs the repositories.
func (m *Manager) DisableModule() error {
	if !m.mustDisableModule() {
		return nil
	}
	return m.writeModule(containerTools, moduleDisabled)
}

// EnableStreams stores what dnf would have, had it taken the packages from a repository: a file says nothing of its module.
// Without it, dnf would let a later update replace those packages from outside their stream.
func (m *Manager) EnableStreams(streams []string) (err error) {
	for _, stream := range streams {
		name, stream, _ := strings.Cut(stream, ":")
		err = errors.Join(err, m.writeModule(name, fmt.Sprintf("[%s]\nname=%[1]s\nstream=%s\nprofiles=\nstate=enabled\n", name, stream)))
	}
	return err
}

func (m *Manager) writeModule(name, state string) error {
	dir := filepath.Join(m.Root, filepath.Dir(moduleFile))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file := filepath.Join(dir, filepath.Base(name)+".module")
	defer command.Relabel(dir, file)
	return renameio.WriteFile(file, []byte(state), 0o644, renameio.WithTempDir(dir))
}

// asIfModuleDisabled lets the programs that run starts, and only those, see the module as disabled.
func (m *Manager) asIfModuleDisabled(run func() error) error {
	if !m.mustDisableModule() {
		return run()
	}
	return withFileReplaced(filepath.Join(m.Root, moduleFile), moduleDisabled, run)
}
