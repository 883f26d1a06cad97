package store

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

const stagedDir = "staged"

// Set is a transaction that is downloaded and tested.
type Set struct {
	Version  int                  `json:"version"`
	To       release.Minor        `json:"to"`
	StagedAt time.Time            `json:"stagedAt"`
	Options  agent.PackageOptions `json:"options"`
	Changes  []agent.Change       `json:"changes"`
	Files    []File               `json:"files"`
	Streams  []string             `json:"streams,omitempty"`
	Errata   *agent.Errata        `json:"errata,omitempty"`
	// Tested is the fingerprint of the RPM database that the transaction was last tested on.
	Tested string `json:"tested"`
	// TrustExtracted says that update-ca-trust has succeeded since the download.
	TrustExtracted bool `json:"trustExtracted,omitempty"`
	// FallbackConfig is restored if the host has no currentconfig.
	FallbackConfig []byte `json:"fallbackConfig,omitempty"`
	// Undo is the way back, which becomes the kept set once this one is installed.
	Undo *Set `json:"undo,omitempty"`

	// Kernel is the one that ran before the upgrade that a kept set undoes, and Record is that upgrade's.
	Kernel string    `json:"kernel,omitempty"`
	Record time.Time `json:"record,omitzero"`
	// Used marks a kept set that has been installed. It has no files, and stays so that a second rollback finds its work done.
	Used bool `json:"used,omitempty"`
}

// File is one stored RPM.
type File struct {
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
	Name    string `json:"name"`
	Arch    string `json:"arch"`
	Version string `json:"version"`
}

// SetDir holds a release's staged set.
func (s Store) SetDir(to release.Minor) string { return s.path(stagedDir, to.String()) }

// Set returns what is staged for a release, or nil.
func (s Store) Set(to release.Minor) (*Set, error) {
	return load[Set](filepath.Join(s.SetDir(to), "set.json"))
}

// DownloadDir holds files until they have passed their checks.
func (s Store) DownloadDir(to release.Minor) string { return s.SetDir(to) + ".partial" }

// SaveSet replaces a release's staged set in one step. The files of the old one stay until then.
func (s Store) SaveSet(set *Set) error {
	set.Version = formatVersion
	dir := s.SetDir(set.To)
	if err := adopt(set.Files, dir); err != nil {
		return err
	}
	if set.Undo != nil {
		if err := adopt(set.Undo.Files, s.path(earlierDir)); err != nil {
			return err
		}
	}
	if err := errors.Join(s.save(filepath.Join(dir, "set.json"), set), Sync(filepath.Dir(dir)), Sync(s.path())); err != nil {
		return err
	}
	return errors.Join(prune(dir, set.Files), s.pruneEarlier())
}

// adopt moves files into a directory, and never over one with other contents.
func adopt(files []File, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for i, file := range files {
		target := filepath.Join(dir, filepath.Base(file.Path))
		if target == file.Path {
			continue
		} else if sum, err := Checksum(target); err == nil && sum != file.SHA256 {
			target = strings.TrimSuffix(target, ".rpm") + "." + file.SHA256[:12] + ".rpm"
		}
		if err := cmp.Or(Sync(file.Path), os.Rename(file.Path, target)); err != nil {
			return err
		}
		files[i].Path = target
	}
	return Sync(dir)
}

// prune removes a directory's RPMs but for some.
func prune(dir string, wanted []File) error {
	paths, err := filepath.Glob(filepath.Join(dir, "*.rpm"))
	for _, path := range paths {
		if !slices.ContainsFunc(wanted, func(file File) bool { return file.Path == path }) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// Staged lists the releases that have a directory of staged files.
func (s Store) Staged() []release.Minor {
	var minors []release.Minor
	entries, _ := os.ReadDir(s.path(stagedDir)) // absent when nothing is staged
	for _, entry := range entries {
		if minor, err := release.ParseMinor(entry.Name()); err == nil {
			minors = append(minors, minor)
		}
	}
	return minors
}

// RemoveSet deletes a release's staged files.
func (s Store) RemoveSet(to release.Minor) error {
	return errors.Join(os.RemoveAll(s.SetDir(to)), os.RemoveAll(s.DownloadDir(to)), s.pruneEarlier())
}

// Bytes is the room that the set's files take.
func (set *Set) Bytes() (total int64) {
	for _, file := range set.Files {
		if info, err := os.Stat(file.Path); err == nil {
			total += info.Size()
		}
	}
	return total
}

// CheckFiles makes sure that the files are what was staged.
func (set *Set) CheckFiles() error {
	for _, file := range set.Files {
		if sum, err := Checksum(file.Path); err != nil || sum != file.SHA256 {
			return problem.New("the staged file %s is missing or damaged", file.Path).Then("run rhel-upgrade stage for this node to fetch it again")
		}
	}
	return nil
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
