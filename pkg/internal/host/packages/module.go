package packages

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
)

// An enabled stream of this module hides the release's runc, podman and conmon from the solver.
const (
	containerTools = "container-tools"
	moduleFile     = "/etc/dnf/modules.d/container-tools.module"
	moduleDisabled = "[container-tools]\nname=container-tools\nstream=\nprofiles=\nstate=disabled\n"
)

var moduleEnabled = regexp.MustCompile(`(?m)^state\s*=\s*enabled`)

// ModuleEnabled reports whether a container-tools stream is enabled.
func (m *Manager) ModuleEnabled() bool {
	data, _ := os.ReadFile(filepath.Join(m.Root, moduleFile))
	return moduleEnabled.Match(data)
}

// DisableModule stores what `dnf module disable` would, which needs the repositories.
func (m *Manager) DisableModule() error {
	if !m.ModuleEnabled() {
		return nil
	}
	return renameio.WriteFile(filepath.Join(m.Root, moduleFile), []byte(moduleDisabled), 0o644, renameio.WithTempDir(filepath.Join(m.Root, filepath.Dir(moduleFile))))
}

// asIfModuleDisabled lets the programs that run starts, and only those, see the module as disabled.
func (m *Manager) asIfModuleDisabled(run func() error) error {
	if !m.ModuleEnabled() {
		return run()
	}
	return withFileReplaced(filepath.Join(m.Root, moduleFile), moduleDisabled, run)
}
