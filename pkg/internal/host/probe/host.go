// Package probe asks a host how it is. It changes nothing.
package probe

import (
	"os"
	"path/filepath"
	"strings"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/kernel"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/host/systemd"
)

// The units that matter to an install.
const (
	KubeletUnit = "kubelet.service"
	CRIOUnit    = "crio.service"
	InstallUnit = "rhel-upgrade-install.service"
	BootUnit    = "rhel-upgrade-boot.service"
)

// HeldUnits are those that an install keeps from starting.
var HeldUnits = []string{CRIOUnit, KubeletUnit}

// Host is this machine.
type Host struct {
	Root     string
	Store    store.Store
	Boot     kernel.Boot
	Systemd  systemd.Manager
	Progress func(string)
	// Proxied remembers, from plan to stage, the repositories that need the cluster's proxy.
	Proxied map[string]bool
}

// At is the system under a root.
func At(root string, progress func(string)) *Host {
	return &Host{Root: root, Store: store.Store{Root: root}, Boot: kernel.Boot{Root: root}, Progress: progress, Proxied: map[string]bool{}}
}

const ostreeMarker = "/run/ostree-booted"

// CheckNotCoreOS refuses a change to the system under root if it is booted from ostree.
func CheckNotCoreOS(root string) error {
	if At(root, nil).Exists(ostreeMarker) {
		return problem.New("the host is booted from ostree (CoreOS)").Then("leave it to the Machine Config Operator")
	}
	return nil
}

func (h *Host) Path(name string) string { return filepath.Join(h.Root, name) }

func (h *Host) Exists(name string) bool {
	_, err := os.Stat(h.Path(name))
	return err == nil
}

// Read returns the first of some small files that has anything in it.
func (h *Host) Read(names ...string) string {
	for _, name := range names {
		data, _ := os.ReadFile(h.Path(name))
		if text := strings.Trim(string(data), " \n\x00"); text != "" {
			return text
		}
	}
	return ""
}

// Variable reads NAME=value from a file such as os-release.
func (h *Host) Variable(file, name string) string {
	for line := range strings.Lines(h.Read(file)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), name+"="); ok {
			return strings.Trim(value, `"'`)
		}
	}
	return ""
}

func (h *Host) RHELVersion() string { return h.Variable("/etc/os-release", "VERSION_ID") }
