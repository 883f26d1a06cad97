package packages

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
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

// DisableModule stores what `dnf module disable` would, which needs the repositories.
func (m *Manager) DisableModule() error {
	if !m.mustDisableModule() {
		return nil
	}
	return renameio.WriteFile(filepath.Join(m.Root, moduleFile), []byte(moduleDisabled), 0o644, renameio.WithTempDir(filepath.Join(m.Root, filepath.Dir(moduleFile))))
}

// asIfModuleDisabled lets the programs that run starts, and only those, see the module as disabled.
func (m *Manager) asIfModuleDisabled(run func() error) error {
	if !m.mustDisableModule() {
		return run()
	}
	return withFileReplaced(filepath.Join(m.Root, moduleFile), moduleDisabled, run)
}
