package machineconfig

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"rhel-upgrade/pkg/internal/common/redact"
)

const (
	devNull   = "/dev/null"
	diffLimit = 256 << 10
)

// compare gives the Kind, Detail and Diff of a path. The Kind is empty if the path is right.
func (t *tree) compare(w want) (Drift, error) {
	if w.shape == maskLink || w.shape == noMaskLink {
		return t.compareMask(w)
	}
	if w.shape == emptyOrAbsent {
		// MCD follows links for this one test, so a dangling link is absent.
		if info, err := t.stat(w.Path); err != nil || info == nil {
			return Drift{}, err
		}
	}
	place, info, err := t.lstat(w.Path)
	switch {
	case err != nil:
		return Drift{}, err
	case info == nil:
		return Drift{Kind: KindMissing, Detail: "is missing"}, nil
	case w.shape == anyFile:
		return Drift{}, nil
	case !info.Mode().IsRegular():
		return Drift{Kind: KindType, Detail: "is " + typeName(info.Mode()) + ", not a regular file"}, nil
	}

	var found []byte
	read := info.Size() == int64(len(w.Contents)) || info.Size() <= diffLimit
	if read {
		if found, err = os.ReadFile(place); err != nil {
			return Drift{}, err
		}
	}
	modes := fmt.Sprintf("mode is %04o, not %04o", unixMode(info.Mode()), unixMode(w.Mode))
	if read && bytes.Equal(found, w.Contents) {
		if info.Mode() == w.Mode {
			return Drift{}, nil
		}
		return Drift{Kind: KindMode, Detail: modes}, nil
	}
	drift := Drift{Kind: KindContent, Detail: "contents differ"}
	if info.Mode() != w.Mode {
		drift.Detail += ", and " + modes
	}
	if worldReadable := info.Mode()&w.Mode&0o004 != 0; worldReadable && read && shortText(found) && shortText(w.Contents) {
		drift.Diff = redact.String(udiff.Unified(w.Path+" (config)", w.Path+" (disk)", string(w.Contents), string(found)))
	}
	return drift, nil
}

func (t *tree) compareMask(w want) (Drift, error) {
	target, err := t.follow(w.Path)
	switch masked := target == devNull; {
	case err != nil:
		return Drift{}, err
	case w.shape == maskLink && !masked:
		return Drift{Kind: KindMask, Detail: "should be masked and is not"}, nil
	case w.shape == noMaskLink && masked:
		return Drift{Kind: KindMask, Detail: "is masked and should not be"}, nil
	}
	return Drift{}, nil
}

func shortText(contents []byte) bool {
	return len(contents) <= diffLimit && utf8.Valid(contents) && bytes.IndexByte(contents, 0) < 0
}

func typeName(mode fs.FileMode) string {
	switch mode.Type() {
	case fs.ModeSymlink:
		return "a symbolic link"
	case fs.ModeDir:
		return "a directory"
	}
	return "a special file"
}

// unixMode is the number that chmod takes.
func unixMode(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for flag, bit := range map[fs.FileMode]uint32{fs.ModeSetuid: 0o4000, fs.ModeSetgid: 0o2000, fs.ModeSticky: 0o1000} {
		if mode&flag != 0 {
			bits |= bit
		}
	}
	return bits
}
