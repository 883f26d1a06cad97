package inplace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"rhel-upgrade/pkg/internal/host/probe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// usage has the name of some process for each file that the host's processes run, map or hold open.
type usage struct {
	root string
	// byPath is for processes that see the host's own files, also if theirs has since been replaced.
	byPath map[string]string
	// byInode is for containers too, which may have mounted a file from the host.
	byInode map[inode]string
	// interpreters keep no hold on the modules that they have loaded.
	interpreters map[string]string
}

type inode struct{ device, number uint64 }

var (
	interpreter = regexp.MustCompile(`^/usr/(?:s?bin|libexec)/(?:platform-)?(python|perl|ruby|lua|node|php|tcl)[\w.]*$`)
	moduleOf    = regexp.MustCompile(`^/usr/(?:lib|lib64|share)/(python|perl|ruby|lua|node|php|tcl)[\w.]*/`)
)

// filesInUse fails if any process cannot be looked into.
func filesInUse(h *probe.Host) (*usage, error) {
	u := &usage{root: h.Root, byPath: map[string]string{}, byInode: map[inode]string{}, interpreters: map[string]string{}}
	ours, rootErr := os.Stat(h.Root)
	processes, err := h.Processes()
	if err := errors.Join(rootErr, err); err != nil {
		return nil, err
	}
	for _, process := range processes {
		theirs, err := os.Stat(h.Path(fmt.Sprintf("/proc/%d/root", process.PID)))
		inAContainer := err == nil && !os.SameFile(ours, theirs)
		err = u.add(process, inAContainer)
		if ended := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH); err != nil && !ended {
			return nil, err
		}
	}
	return u, nil
}

func (u *usage) add(process procfs.Proc, inAContainer bool) error {
	mappings, err := process.ProcMaps()
	if err != nil {
		return err
	}
	name, _ := process.Comm()
	name = cmp.Or(name, "a process")
	var paths []string
	for _, mapping := range mappings {
		if filepath.IsAbs(mapping.Pathname) {
			u.byInode[inode{mapping.Dev, mapping.Inode}] = name
			paths = append(paths, mapping.Pathname)
		}
	}
	if inAContainer {
		return nil
	}
	open, _ := process.FileDescriptorTargets()
	paths = append(paths, open...)
	arguments, _ := process.CmdLine()
	for _, argument := range arguments { // a script is among these
		if filepath.IsAbs(argument) {
			paths = append(paths, u.resolved(argument))
		}
	}
	for _, path := range paths {
		path = strings.TrimSuffix(path, " (deleted)")
		u.byPath[path] = name
		if language := interpreter.FindStringSubmatch(path); language != nil {
			u.interpreters[language[1]] = name
		}
	}
	return nil
}

func (u *usage) resolved(path string) string {
	real, err := filepath.EvalSymlinks(filepath.Join(u.root, path))
	if err != nil {
		return path
	}
	return filepath.Join("/", strings.TrimPrefix(real, u.root))
}

// user names a process that uses a file, or may, and is empty if none does.
func (u *usage) user(path string) string {
	var stat unix.Stat_t
	if name := u.byPath[u.resolved(path)]; name != "" {
		return name
	} else if language := moduleOf.FindStringSubmatch(path); language != nil && u.interpreters[language[1]] != "" {
		return u.interpreters[language[1]]
	} else if unix.Stat(filepath.Join(u.root, path), &stat) != nil {
		return ""
	}
	device := uint64(stat.Dev) //nolint:unconvert // its type depends on the platform
	return u.byInode[inode{device, stat.Ino}]
}
