package store

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/edits"
	"rhel-upgrade/pkg/internal/host/packages"
)

// Version 3 has lists of packages, where 1 and 2 had changes.
const setVersion = 3

// Set is a transaction with its files: one that is staged, or the one that undoes the last upgrade.
type Set struct {
	Version  int                  `json:"version"`
	To       release.Minor        `json:"to"`
	Patch    int                  `json:"patch,omitempty"`
	StagedAt time.Time            `json:"stagedAt"`
	Options  agent.PackageOptions `json:"options"`
	// Fixed says that stage, arm or a saved plan chose the versions. Otherwise they bind only the change whose ID is Change.
	Fixed  bool   `json:"fixed,omitempty"`
	Change string `json:"change,omitempty"`

	// Chosen is the transaction as it was first worked out. Move is what was left of it when it was last tested on the host.
	Chosen  packages.Move `json:"chosen"`
	Move    packages.Move `json:"move"`
	Files   Files         `json:"files"`
	Streams []string      `json:"streams,omitempty"`
	// Boots is the kernel that it makes the default, if any. A set that undoes another has the other's.
	Boots string `json:"boots,omitempty"`
	// Errata is what it was last known to do, and Asked is when the command AskedBy asked the repositories about that.
	// A set that undoes another has the other's.
	Errata  *agent.Errata `json:"errata,omitempty"`
	Asked   time.Time     `json:"asked,omitzero"`
	AskedBy string        `json:"askedBy,omitempty"`

	// Began is when its install did, and Edits are the config files that the admin had edited by then.
	Began time.Time    `json:"began,omitzero"`
	Edits []edits.Edit `json:"edits,omitempty"`
	// Survived has those of the packages that Move takes away which a failed attempt has left in place.
	Survived packages.List `json:"survived,omitempty"`
	// Skip has the globs of the packages that an interrupted install is finished without.
	Skip []string `json:"skip,omitempty"`
	// TrustExtracted says that update-ca-trust has succeeded since the download.
	TrustExtracted bool `json:"trustExtracted,omitempty"`
	// FallbackConfig is restored if the host has no currentconfig.
	FallbackConfig []byte `json:"fallbackConfig,omitempty"`
	// Undo is the way back, which becomes the kept set once this one is installed.
	Undo *Set `json:"undo,omitempty"`

	// Undoes is the change that a kept set goes back from. Kernel is the one that ran before that upgrade, and Record is that upgrade's.
	Undoes hoststate.ChangeRef `json:"undoes,omitzero"`
	Kernel string              `json:"kernel,omitempty"`
	Record time.Time           `json:"record,omitzero"`
	// PutBack are that upgrade's Edits.
	PutBack []edits.Edit `json:"putBack,omitempty"`
	// Stays names the packages that it leaves as they are: the boot loader, and what has to match that.
	Stays []string `json:"stays,omitempty"`
	// Used marks a kept set that has been installed. It has no files, and stays so that a second rollback finds its work done.
	Used bool `json:"used,omitempty"`
}

// Target is the release that it is staged under.
func (set *Set) Target() release.Version { return release.Version{Minor: set.To, Patch: set.Patch} }

// KernelToBoot is the one that has to run once the set has left a host with some packages. It is empty if the set has no say in that.
func (set *Set) KernelToBoot(installed packages.List, running string) string {
	if set.Move.Rollback {
		if set.Move.ChangesKernel() || set.Boots != "" {
			return set.Kernel
		}
		return ""
	}
	kernel := cmp.Or(set.Move.KernelBrought(running), set.Boots)
	if len(installed.OfKernel(kernel)) == 0 { // it has been left out
		return ""
	}
	return kernel
}

// paths lists all the files that it needs.
func (set *Set) paths() (paths []string) {
	for _, file := range set.Files {
		paths = append(paths, file.Path)
	}
	for _, edit := range slices.Concat(set.Edits, set.PutBack) {
		paths = append(paths, edit.Copy)
	}
	return paths
}

// File is one stored RPM.
type File struct {
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
	Name    string `json:"name"`
	Arch    string `json:"arch"`
	Version string `json:"version"`
	Repo    string `json:"repo,omitempty"`
}

// Package is the one that the file holds.
func (f File) Package() packages.Package {
	return packages.Package{Name: f.Name, Arch: f.Arch, Version: f.Version}
}

// Intact reports whether the file is what was staged.
func (f File) Intact() bool {
	sum, err := Checksum(f.Path)
	return err == nil && sum == f.SHA256
}

// Files are those of a set.
type Files []File

// Pick takes the first file that holds each of some packages.
func (files Files) Pick(wanted packages.List) (found Files, missing packages.List) {
	for _, p := range wanted {
		if i := slices.IndexFunc(files, func(file File) bool { return file.Package() == p }); i >= 0 {
			found = append(found, files[i])
		} else {
			missing = append(missing, p)
		}
	}
	return found, missing
}

// Intact leaves out the files that are missing or damaged.
func (files Files) Intact() Files {
	return slices.DeleteFunc(slices.Clone(files), func(file File) bool { return !file.Intact() })
}

// Check makes sure that there are none such.
func (files Files) Check() error {
	for _, file := range files {
		if !file.Intact() {
			return problem.New("the staged file %s is missing or damaged", file.Path).Then("run rhel-upgrade stage for this node to fetch it again")
		}
	}
	return nil
}

// Paths has the file of each package.
func (files Files) Paths() packages.Paths {
	paths := packages.Paths{}
	for _, file := range files {
		paths[file.Package()] = file.Path
	}
	return paths
}

// Source offers the files to dnf.
func (files Files) Source() packages.Source {
	source := packages.Source{Offline: true}
	for _, file := range files {
		source.Files = append(source.Files, packages.File{Package: file.Package(), Path: file.Path, Repo: file.Repo})
	}
	return source
}

// Bytes is the room that the files take.
func (files Files) Bytes() (total int64) {
	for _, file := range files {
		if info, err := os.Stat(file.Path); err == nil {
			total += info.Size()
		}
	}
	return total
}

// Checksum is a file's SHA-256 in hex.
func Checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
