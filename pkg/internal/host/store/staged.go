package store

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	// Tested is the fingerprint of the RPM database that the transaction was last tested on.
	Tested string `json:"tested"`
	// TrustExtracted says that update-ca-trust has succeeded since the download.
	TrustExtracted bool `json:"trustExtracted,omitempty"`
	// FallbackConfig is restored if the host has no currentconfig.
	FallbackConfig []byte `json:"fallbackConfig,omitempty"`
}

// File is one staged RPM.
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

// SaveSet makes a set count as staged, once its files are on disk.
func (s Store) SaveSet(set *Set) error {
	set.Version = formatVersion
	for _, file := range set.Files {
		if err := Sync(file.Path); err != nil {
			return err
		}
	}
	return save(filepath.Join(s.SetDir(set.To), "set.json"), set)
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
func (s Store) RemoveSet(to release.Minor) error { return os.RemoveAll(s.SetDir(to)) }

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
