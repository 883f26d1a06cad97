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

// ContainerTools is a module whose active stream hides the release's runc, podman and conmon from the solver.
const ContainerTools = "container-tools"

const modulesDir = "/etc/dnf/modules.d"

func (m *Manager) DisableContainerTools() error {
	if !m.NoContainerTools || !m.HasContainerTools() {
		return nil
	}
	return m.writeModule(ContainerTools, "", "disabled")
}

var disabled = regexp.MustCompile(`(?m)^state\s*=\s*disabled`)

// HasContainerTools reports whether the host has modules, and has not disabled that one.
func (m *Manager) HasContainerTools() bool {
	_, noModules := os.Stat(filepath.Join(m.Root, modulesDir))
	state, _ := os.ReadFile(m.moduleFile(ContainerTools))
	return noModules == nil && !disabled.Match(state)
}

// decided matches the state of a module for which the admin has chosen since the packages were staged.
var decided = regexp.MustCompile(`(?m)^state\s*=\s*(enabled|disabled)`)

// EnableStreams stores what dnf would have, had it taken the packages from a repository: a file says nothing of its module.
// Without it, dnf would let a later update replace those packages from outside their stream.
func (m *Manager) EnableStreams(streams []string) (err error) {
	for _, stream := range streams {
		name, stream, _ := strings.Cut(stream, ":")
		if state, _ := os.ReadFile(m.moduleFile(name)); !decided.Match(state) {
			err = errors.Join(err, m.writeModule(name, stream, "enabled"))
		}
	}
	return err
}

func (m *Manager) moduleFile(name string) string {
	return filepath.Join(m.Root, modulesDir, filepath.Base(name)+".module")
}

func (m *Manager) writeModule(name, stream, state string) error {
	dir := filepath.Join(m.Root, modulesDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file := m.moduleFile(name)
	defer command.Relabel(dir, file)
	text := fmt.Sprintf("[%s]\nname=%[1]s\nstream=%s\nprofiles=\nstate=%s\n", name, stream, state)
	return renameio.WriteFile(file, []byte(text), 0o644, renameio.WithTempDir(dir))
}
