package store

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/release"
)

const stagedDir = "staged"

// SetDir holds a release's staged set.
func (s Store) SetDir(to release.Version) string { return s.path(stagedDir, to.String()) }

func (s Store) setFile(to release.Version) string { return filepath.Join(s.SetDir(to), "set.json") }

// Set returns what is staged for a release, or nil.
func (s Store) Set(to release.Version) (*Set, error) {
	set, err := s.loadSet(s.setFile(to), false)
	if set != nil && set.Version < setVersion {
		set.Fixed = !s.leftByARun(set)
	}
	return set, err
}

// DownloadDir holds files until they have passed their checks.
func (s Store) DownloadDir(to release.Version) string { return s.SetDir(to) + ".partial" }

// SaveSet replaces a release's staged set in one step. The files of the old one stay until then.
func (s Store) SaveSet(set *Set) error {
	set.Version = setVersion
	dir := s.SetDir(set.Target())
	if err := adopt(set.Files, dir); err != nil {
		return err
	}
	if set.Undo != nil {
		if err := adopt(set.Undo.Files, s.path(earlierDir)); err != nil {
			return err
		}
	}
	if err := errors.Join(s.save(s.setFile(set.Target()), set), Sync(filepath.Dir(dir)), Sync(s.path())); err != nil {
		return err
	}
	return errors.Join(prune(filepath.Join(dir, "*.rpm"), set.paths()), s.pruneEarlier())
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

// prune removes the files that match a pattern, but for some.
func prune(pattern string, wanted []string) error {
	paths, err := filepath.Glob(pattern)
	for _, path := range paths {
		if !slices.Contains(wanted, path) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

func (s Store) Staged() (versions []release.Version) {
	entries, _ := os.ReadDir(s.path(stagedDir)) // absent when nothing is staged
	for _, entry := range entries {
		if version, err := release.ParseVersion(entry.Name()); err == nil {
			versions = append(versions, version)
		}
	}
	return versions
}

// RemoveSet deletes a release's staged files.
func (s Store) RemoveSet(to release.Version) error {
	return errors.Join(os.RemoveAll(s.SetDir(to)), os.RemoveAll(s.DownloadDir(to)), s.pruneEarlier())
}
