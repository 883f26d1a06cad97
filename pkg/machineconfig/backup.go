package machineconfig

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// When a file leaves the config, MCD restores its "orig" copy, or deletes it if it has a "noorig" marker.
const (
	origDir   = "/etc/machine-config-daemon/orig"
	noOrigDir = "/etc/machine-config-daemon/noorig"
)

// recordOriginal does MCD's bookkeeping for a file that has none yet.
func (w *writer) recordOriginal(name string, packaged bool) error {
	orig, marker := path.Join(origDir, name+".mcdorig"), path.Join(noOrigDir, name+".mcdnoorig")
	for _, record := range []string{orig, marker} {
		if _, info, err := w.lstat(record); err != nil || info != nil {
			return err
		}
	}
	place, info, err := w.lstat(name)
	if err != nil {
		return err
	}
	if !packaged && strings.HasPrefix(name, "/etc/") {
		twin, err := w.stat("/usr" + name)
		if err != nil {
			return err
		}
		packaged = twin != nil
	}
	if info == nil || !packaged || !copyable(info) {
		return w.write(File{Path: marker, Mode: defaultMode})
	}
	to, err := w.prepare(orig)
	if err != nil {
		return err
	}
	kept := attributes{mode: info.Mode(), modified: info.ModTime()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		kept.uid, kept.gid = int(stat.Uid), int(stat.Gid)
	}
	return w.copy(place, to, info, kept)
}

// backUp never overwrites an earlier backup.
func (w *writer) backUp(name, place string, info fs.FileInfo) error {
	if w.options.BackupDir == "" || !copyable(info) {
		return nil
	}
	to, err := w.locate(path.Join("/", w.options.BackupDir, name))
	if err == nil {
		err = w.makeBackupDir(filepath.Dir(to))
	}
	if err == nil {
		err = w.copy(place, unusedPlace(to), info, attributes{mode: 0o600, modified: info.ModTime()})
	}
	if err != nil {
		return fmt.Errorf("keeping a copy in %s: %w", w.options.BackupDir, err)
	}
	return nil
}

// makeBackupDir closes BackupDir and what is below it, but not shared parents such as /var/lib.
func (w *writer) makeBackupDir(place string) error {
	top, err := w.resolve(w.options.BackupDir)
	if err != nil {
		return err
	}
	if top != w.root {
		if err := w.makeDir(filepath.Dir(top), dirMode); err != nil {
			return err
		}
	}
	return w.makeDir(place, 0o700)
}

func copyable(info fs.FileInfo) bool {
	return info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink
}

func (w *writer) copy(from, to string, info fs.FileInfo, a attributes) error {
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return w.putLink(to, target)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return w.put(to, source, a)
}
