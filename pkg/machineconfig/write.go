package machineconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const dirMode fs.FileMode = 0o755

// writer changes a machine.
type writer struct {
	*machine
	// written has the places that need an SELinux label.
	written []string
}

// attributes are those of a file to be written. A zero modified means now.
type attributes struct {
	mode     fs.FileMode
	uid, gid int
	modified time.Time
}

func (w *writer) write(file File) error {
	uid, userErr := w.lookUpID(file.user, "/etc/passwd")
	gid, groupErr := w.lookUpID(file.group, "/etc/group")
	if err := errors.Join(userErr, groupErr); err != nil {
		return err
	}
	place, err := w.prepare(file.Path)
	if err != nil {
		return err
	}
	return w.put(place, bytes.NewReader(file.Contents), attributes{mode: file.Mode, uid: uid, gid: gid})
}

func (w *writer) symlink(name, target string) error {
	place, err := w.prepare(name)
	if err != nil {
		return err
	}
	return w.putLink(place, target)
}

func (w *writer) remove(name string) error {
	place, err := w.prepare(name)
	if err != nil {
		return err
	}
	if err := os.Remove(place); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return syncParent(place)
}

// prepare backs up what is at name, and leaves its place ready to be renamed over.
func (w *writer) prepare(name string) (place string, err error) {
	place, info, err := w.lstat(name)
	switch {
	case err != nil:
		return "", err
	case info == nil:
		return place, w.makeDir(filepath.Dir(place), dirMode)
	case !info.IsDir():
		return place, w.backUp(name, place, info)
	case os.Remove(place) == nil: // it was empty
		return place, nil
	}
	return place, w.moveAside(place)
}

// makeDir gives new directories the exact mode, whatever the umask.
func (w *writer) makeDir(place string, mode fs.FileMode) error {
	info, err := os.Lstat(place)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		err = w.moveAside(place)
	default:
		err = w.makeDir(filepath.Dir(place), mode)
	}
	if err != nil {
		return err
	}
	if err := os.Mkdir(place, mode); err != nil {
		return err
	}
	w.written = append(w.written, place)
	return errors.Join(os.Chmod(place, mode), syncParent(place))
}

// moveAside keeps a directory that is in a file's way, or a file that is in a directory's.
func (w *writer) moveAside(place string) error {
	aside := unusedPlace(filepath.Join(filepath.Dir(place), "."+filepath.Base(place)+".displaced"))
	if err := os.Rename(place, aside); err != nil {
		return err
	}
	w.warn("%s was in the way and is now %s", w.nameOf(place), w.nameOf(aside))
	return nil
}

func unusedPlace(place string) string {
	for candidate, n := place, 1; ; candidate, n = place+"."+strconv.Itoa(n), n+1 {
		if _, err := os.Lstat(candidate); err != nil {
			return candidate
		}
	}
}

func (w *writer) put(place string, contents io.Reader, a attributes) error {
	// In the same directory, so that the rename is atomic and the SELinux label is inherited.
	pending, err := renameio.TempFile(filepath.Dir(place), place)
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err := io.Copy(pending, contents); err != nil {
		return err
	}
	// An ordinary user cannot give files away, and may still fill a tree.
	if err := pending.Chown(a.uid, a.gid); err != nil && w.live() {
		return err
	}
	if err := errors.Join(pending.Chmod(a.mode), os.Chtimes(pending.Name(), time.Time{}, a.modified)); err != nil {
		return err
	}
	if err := pending.CloseAtomicallyReplace(); err != nil {
		return err
	}
	w.written = append(w.written, place)
	return syncParent(place)
}

func (w *writer) putLink(place, target string) error {
	if err := renameio.Symlink(target, place); err != nil {
		return err
	}
	w.written = append(w.written, place)
	return syncParent(place)
}

func syncParent(place string) error {
	dir, err := os.Open(filepath.Dir(place))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// lookUpID reads the tree's own passwd or group file, which have the ID in the same column.
func (w *writer) lookUpID(o owner, database string) (int, error) {
	if o.ID != nil {
		return *o.ID, nil
	}
	if o.Name == "" || o.Name == "root" {
		return 0, nil
	}
	text, err := w.read(database)
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && fields[0] == o.Name {
			return strconv.Atoi(fields[2])
		}
	}
	if w.live() {
		return 0, fmt.Errorf("its owner %q is not in %s", o.Name, database)
	}
	w.warn("the tree's %s does not have %q, so root owns its files", database, o.Name)
	return 0, nil
}
