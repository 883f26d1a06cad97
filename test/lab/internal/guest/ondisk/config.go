// Package ondisk writes and validates a machine config by the rules of the 4.18 machine-config daemon.
// It reads Ignition spec 3 only.
package ondisk

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
)

// CurrentConfigPath holds the MachineConfig that the daemon last wrote.
const CurrentConfigPath = "/etc/machine-config-daemon/currentconfig"

const unitDir = "/etc/systemd/system"

// MachineConfig is the part of a MachineConfig that matters on a package-based node.
type MachineConfig struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Config          Ignition `json:"config"`
		FIPS            bool     `json:"fips"`
		OSImageURL      string   `json:"osImageURL"`
		KernelArguments []string `json:"kernelArguments"`
	} `json:"spec"`
	// Raw is the whole object.
	Raw []byte `json:"-"`
}

// Ignition is a spec 3 config.
type Ignition struct {
	Ignition struct {
		Version string `json:"version"`
	} `json:"ignition"`
	Storage struct {
		Files       []File `json:"files,omitempty"`
		Directories []any  `json:"directories,omitempty"`
		Links       []any  `json:"links,omitempty"`
	} `json:"storage"`
	Systemd struct {
		Units []Unit `json:"units,omitempty"`
	} `json:"systemd"`
}

// File is a managed file.
type File struct {
	Path      string `json:"path"`
	Mode      *int   `json:"mode,omitempty"`
	Overwrite bool   `json:"overwrite"`
	Contents  struct {
		Source      string `json:"source,omitempty"`
		Compression string `json:"compression,omitempty"`
	} `json:"contents"`
	Append []any `json:"append,omitempty"`
}

// Unit is a managed systemd unit.
type Unit struct {
	Name     string   `json:"name"`
	Contents string   `json:"contents,omitempty"`
	Enabled  *bool    `json:"enabled,omitempty"`
	Mask     *bool    `json:"mask,omitempty"`
	Dropins  []Dropin `json:"dropins,omitempty"`
}

// Dropin is a managed drop-in of a unit.
type Dropin struct {
	Name     string `json:"name"`
	Contents string `json:"contents"`
}

// Parse reads a MachineConfig.
func Parse(data []byte) (*MachineConfig, error) {
	config := &MachineConfig{Raw: data}
	if err := json.Unmarshal(data, config); err != nil {
		return nil, fmt.Errorf("parsing MachineConfig: %w", err)
	}
	return config, config.Spec.Config.Check()
}

// Check refuses a config that the daemon cannot read.
func (c Ignition) Check() error {
	if !slices.Contains([]string{"3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0"}, c.Ignition.Version) {
		return fmt.Errorf("parsing Ignition config failed: unknown version %q", c.Ignition.Version)
	}
	seen := map[string]bool{}
	for _, file := range c.Storage.Files {
		if seen[file.Path] {
			return fmt.Errorf("parsing Ignition config failed: duplicate entry defined for %q", file.Path)
		}
		seen[file.Path] = true
	}
	return nil
}

// Paths lists every managed file, unit and drop-in.
func (c Ignition) Paths() []string {
	var paths []string
	for _, file := range c.Storage.Files {
		paths = append(paths, file.Path)
	}
	for _, unit := range c.Systemd.Units {
		if unit.Contents != "" || unit.masked() {
			paths = append(paths, unit.path())
		}
		for _, dropin := range unit.Dropins {
			paths = append(paths, unit.dropinPath(dropin))
		}
	}
	return paths
}

func (u Unit) masked() bool               { return u.Mask != nil && *u.Mask }
func (u Unit) path() string               { return path.Join(unitDir, u.Name) }
func (u Unit) dropinPath(d Dropin) string { return path.Join(unitDir, u.Name+".d", d.Name) }

func (f File) mode() fs.FileMode {
	if f.Mode == nil {
		return 0o644
	}
	return fs.FileMode(*f.Mode)
}

func (f File) bytes() ([]byte, error) {
	if len(f.Append) > 0 {
		return nil, errors.New("append is not supported")
	}
	if f.Contents.Source == "" {
		return nil, nil
	}
	header, payload, found := strings.Cut(f.Contents.Source, ",")
	if !found || !strings.HasPrefix(header, "data:") {
		return nil, errors.New("the source is not a data URL")
	}
	text, err := url.PathUnescape(payload)
	data := []byte(text)
	if err == nil && strings.HasSuffix(header, ";base64") {
		data, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil || f.Contents.Compression == "" {
		return data, err
	}
	if f.Contents.Compression != "gzip" {
		return nil, fmt.Errorf("unsupported compression %q", f.Contents.Compression)
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
