// Package edits looks after the config files that a site has edited, which rpm moves aside when their packages change.
package edits

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
)

// What rpm adds to the name of the site's file, of the package's, and of a file that no package owned.
const (
	Saved    = ".rpmsave"
	New      = ".rpmnew"
	Original = ".rpmorig"
)

// Edit is a config file that is not as its package has it.
type Edit struct {
	Package string `json:"package"`
	Path    string `json:"path"`
	Copy    string `json:"copy"`
}

// configFile is one as a package has it.
type configFile struct{ owner, digest, path string }

// configFiles takes packages as rpm names them, or -p and the paths of RPM files.
func configFiles(ctx context.Context, operands ...string) (files []configFile, _ error) {
	if len(operands) == 0 || slices.Equal(operands, []string{"-p"}) {
		return nil, nil
	}
	const format = `[%{FILEFLAGS:fflags}\t%{=NAME}\t%{FILEDIGESTS}\t%{FILENAMES}\n]`
	output, err := command.Run(ctx, append([]string{"rpm", "-q", "--nosignature", "--qf", format}, operands...)...)
	for line := range strings.Lines(output.Stdout) {
		// c is %config. A %ghost, which rpm never writes, has no digest.
		if f := strings.SplitN(strings.TrimRight(line, "\n"), "\t", 4); len(f) == 4 && strings.Contains(f[0], "c") && strings.Trim(f[2], "0") != "" {
			files = append(files, configFile{f[1], f[2], f[3]})
		}
	}
	return files, err
}

// The length of a digest says which kind it is.
var digests = map[int]func() hash.Hash{32: md5.New, 64: sha256.New, 128: sha512.New}

// asPackaged reports whether one of some packages has that text at that path.
func asPackaged(files []configFile, path string, text []byte) bool {
	return slices.ContainsFunc(files, func(file configFile) bool {
		if file.path != path || digests[len(file.digest)] == nil {
			return false
		}
		digest := digests[len(file.digest)]()
		digest.Write(text)
		return fmt.Sprintf("%x", digest.Sum(nil)) == file.digest
	})
}

// Keep copies into a directory the files that rpm may move aside when some installed packages go and some RPM files come.
func Keep(ctx context.Context, going packages.List, coming []string, dir string) (kept []Edit, _ error) {
	old, oldErr := configFiles(ctx, going.ForRPM()...)
	incoming, err := configFiles(ctx, append([]string{"-p"}, coming...)...)
	if err := errors.Join(oldErr, err); err != nil {
		return nil, err
	}
	for _, file := range slices.Concat(old, incoming) {
		text, unreadable := os.ReadFile(file.path)
		if unreadable != nil || asPackaged(old, file.path, text) || has(kept, file.path) {
			continue
		}
		edit := Edit{Package: file.owner, Path: file.path}
		if edit.Copy, err = keepCopy(ctx, file.path, dir); err != nil {
			return nil, err
		}
		kept = append(kept, edit)
	}
	return kept, nil
}

// keepCopy names the copy by its path and text, so that it never takes the place of another.
func keepCopy(ctx context.Context, path, dir string) (string, error) {
	text, err := os.ReadFile(path)
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return "", err
	}
	target := filepath.Join(dir, fmt.Sprintf("%x.edit", sha256.Sum256(append([]byte(path+"\x00"), text...))))
	return target, copyFile(ctx, path, target)
}

// copyFile keeps the owner, mode and label, and has the whole file on the disk before it takes its name.
func copyFile(ctx context.Context, source, target string) error {
	partial := target + ".rhel-upgrade"
	defer os.Remove(partial)
	if _, err := command.Run(ctx, "cp", "--archive", "--no-target-directory", "--", source, partial); err != nil {
		return err
	}
	if file, err := os.Open(partial); err == nil { // a link may lead nowhere from here
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return os.Rename(partial, target)
}

func has(list []Edit, path string) bool {
	return slices.ContainsFunc(list, func(edit Edit) bool { return edit.Path == path })
}

// Join adds the later edits of other files.
func Join(earlier, later []Edit) []Edit {
	return slices.Concat(earlier, slices.DeleteFunc(slices.Clone(later), func(edit Edit) bool { return has(earlier, edit.Path) }))
}

// KeepSaved is Keep for the files that rpm has moved aside since a time, of the packages in some RPM files.
func KeepSaved(ctx context.Context, coming []string, since time.Time, dir string) (kept []Edit, _ error) {
	incoming, err := configFiles(ctx, append([]string{"-p"}, coming...)...)
	for _, file := range incoming {
		if err == nil && changedSince(file.path+Saved, since) {
			edit := Edit{Package: file.owner, Path: file.path}
			edit.Copy, err = keepCopy(ctx, file.path+Saved, dir)
			kept = append(kept, edit)
		}
	}
	return kept, err
}

// changedSince counts a renaming too.
func changedSince(path string, since time.Time) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && !time.Unix(stat.Ctim.Unix()).Before(since)
}

// PutBack restores some edits, now that some packages are back. A file that has been edited anew, and that rpm has left, stays.
func PutBack(ctx context.Context, list []Edit, back packages.List) (restored []string, _ error) {
	packaged, err := configFiles(ctx, back.ForRPM()...)
	if err != nil {
		return nil, err
	}
	for _, edit := range list {
		if text, err := os.ReadFile(edit.Path); err == nil && !asPackaged(packaged, edit.Path, text) {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(edit.Path), 0o755), copyFile(ctx, edit.Copy, edit.Path)); err != nil {
			return restored, fmt.Errorf("put back your %s: %w", edit.Path, err)
		}
		restored = append(restored, edit.Path)
	}
	return restored, nil
}

// Rescue is for an install that was interrupted. rpm may then have taken a half-written file for an edit, and saved that over the real one.
func Rescue(ctx context.Context, list []Edit) (err error) {
	for _, edit := range list {
		wanted, unreadable := os.ReadFile(edit.Copy)
		survives := slices.ContainsFunc([]string{"", Saved, Original}, func(suffix string) bool {
			text, err := os.ReadFile(edit.Path + suffix)
			return err == nil && string(text) == string(wanted)
		})
		if unreadable == nil && !survives {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(edit.Path), 0o755))
			_, copyErr := command.Run(ctx, "cp", "--archive", "--backup=numbered", "--no-target-directory", "--", edit.Copy, edit.Path+Saved)
			err = errors.Join(err, copyErr)
		}
	}
	return err
}

// SetAside lists the files that rpm has left since a time, beside some edits and the config files of some installed packages.
func SetAside(ctx context.Context, list []Edit, installed packages.List, since time.Time) (found []string, _ error) {
	files, err := configFiles(ctx, installed.ForRPM()...)
	for _, edit := range list {
		files = append(files, configFile{path: edit.Path})
	}
	for _, file := range files {
		for _, suffix := range []string{Saved, New, Original} {
			if changedSince(file.path+suffix, since) {
				found = append(found, file.path+suffix)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found))), err
}
