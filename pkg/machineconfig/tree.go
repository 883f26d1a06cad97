package machineconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// tree confines paths to a root. A "name" is a path as seen from inside the
// root; a "place" is where that is on this machine.
type tree struct{ root string }

func openTree(root string) (*tree, error) {
	place, err := filepath.Abs(cmp.Or(root, "/"))
	if err == nil {
		place, err = filepath.EvalSymlinks(place)
	}
	if err == nil {
		_, err = os.Stat(place + "/.")
	}
	if err != nil {
		return nil, fmt.Errorf("the root must be a directory that exists: %w", err)
	}
	return &tree{root: place}, nil
}

func (t *tree) live() bool { return t.root == "/" }

func (t *tree) nameOf(place string) string { return path.Join("/", strings.TrimPrefix(place, t.root)) }

// resolve follows every link in name.
func (t *tree) resolve(name string) (place string, err error) {
	return securejoin.SecureJoin(t.root, name)
}

// locate follows every link in name but the last element.
func (t *tree) locate(name string) (place string, err error) {
	dir, err := t.resolve(path.Dir(name))
	return filepath.Join(dir, path.Base(name)), err
}

// follow gives the name that name leads to, or "" if its links form a loop.
func (t *tree) follow(name string) (string, error) {
	place, err := t.resolve(name)
	if errors.Is(err, syscall.ELOOP) {
		return "", nil
	}
	return t.nameOf(place), err
}

// lstat gives a nil info if nothing is there.
func (t *tree) lstat(name string) (place string, info fs.FileInfo, err error) {
	if place, err = t.locate(name); err == nil {
		info, err = os.Lstat(place)
	}
	if securejoin.IsNotExist(err) {
		return place, nil, nil
	}
	return place, info, err
}

// stat is lstat of what name leads to. A loop is described as the link that it is.
func (t *tree) stat(name string) (fs.FileInfo, error) {
	target, err := t.follow(name)
	if err != nil {
		return nil, err
	}
	if target == devNull { // a tree has no /dev of its own
		target = name
	}
	_, info, err := t.lstat(cmp.Or(target, name))
	return info, err
}

// read gives nil if name does not lead to a regular file.
func (t *tree) read(name string) ([]byte, error) {
	if info, err := t.stat(name); err != nil || info == nil || !info.Mode().IsRegular() {
		return nil, err
	}
	place, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(place)
}

// list gives nothing if name does not lead to a directory.
func (t *tree) list(name string) ([]fs.DirEntry, error) {
	if info, err := t.stat(name); err != nil || info == nil || !info.IsDir() {
		return nil, err
	}
	place, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	return os.ReadDir(place)
}
