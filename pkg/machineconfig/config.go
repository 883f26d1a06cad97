// Package machineconfig compares a machine with an OpenShift MachineConfig by
// the rules of the machine-config daemon (MCD), and restores what differs.
package machineconfig

import (
	"io/fs"
	"path"
	"slices"
)

// CurrentConfigPath holds the MachineConfig that MCD validates the machine against.
const CurrentConfigPath = "/etc/machine-config-daemon/currentconfig"

const (
	unitDir                 = "/etc/systemd/system"
	defaultMode fs.FileMode = 0o644
)

// Config is what a MachineConfig or an Ignition config wants on disk. It holds
// secrets, the pull secret among them.
type Config struct {
	// These are empty for a bare Ignition config.
	Name              string
	Release           string // from 4.7
	ControllerVersion string
	OSImageURL        string
	FIPS              bool

	Files []File
	Units []Unit

	// MCD validates Ignition 2.2 by other rules than 3.x.
	spec2 bool
}

// File is a managed file.
type File struct {
	Path string
	// Mode is the config's number as it stands, which is how MCD compares it.
	Mode fs.FileMode
	// Contents are decoded and inflated.
	Contents []byte

	user, group owner
	// gzipped is the source before inflating, or nil if it was not compressed.
	gzipped []byte
}

// owner is a user or a group. The ID beats the name, and neither means root.
type owner struct {
	ID   *int
	Name string
}

// Unit is a systemd unit. Without Contents, the unit file comes from a package.
type Unit struct {
	Name     string
	Contents []byte
	// Enabled and Mask are nil if the config does not say.
	Enabled *bool
	Mask    *bool
	Dropins []Dropin
}

// Dropin is a drop-in of a unit.
type Dropin struct {
	Name     string
	Contents []byte
}

func (u Unit) path() string               { return path.Join(unitDir, u.Name) }
func (u Unit) dropinPath(d Dropin) string { return path.Join(unitDir, u.Name+".d", d.Name) }
func (u Unit) masked() bool               { return u.Mask != nil && *u.Mask }

// Paths lists every managed file, unit file and drop-in, sorted.
func (c *Config) Paths() []string {
	var paths []string
	for _, file := range c.Files {
		paths = append(paths, file.Path)
	}
	for _, unit := range c.Units {
		if len(unit.Contents) > 0 || unit.masked() {
			paths = append(paths, unit.path())
		}
		for _, dropin := range unit.Dropins {
			paths = append(paths, unit.dropinPath(dropin))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
