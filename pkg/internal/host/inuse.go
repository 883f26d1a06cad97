package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// usage has the name of some process for each file that the host's processes run, map or hold open.
type usage struct {
	root string
	// byPath is for processes that see the host's own files, also if theirs has since been replaced.
	byPath map[string]string
	// byInode is for containers too, which may have mounted a file from the host.
	byInode map[string]string
	// interpreters keep no hold on the modules that they have loaded.
	interpreters map[string]string
}

var (
	mapping     = regexp.MustCompile(`(?m)^\S+ \S+ \S+ (\S+ \d+) +(/.*?)(?: \(deleted\))?$`)
	interpreter = regexp.MustCompile(`^/usr/(?:s?bin|libexec)/(?:platform-)?(python|perl|ruby|lua|node|php|tcl)[\w.]*$`)
	moduleOf    = regexp.MustCompile(`^/usr/(?:lib|lib64|share)/(python|perl|ruby|lua|node|php|tcl)[\w.]*/`)
)

// filesInUse fails if any process cannot be looked into.
func (h *Host) filesInUse() (*usage, error) {
	u := &usage{h.root, map[string]string{}, map[string]string{}, map[string]string{}}
	ours, err := os.Stat(h.root)
	if err != nil {
		return nil, err
	}
	for _, pid := range h.pids() {
		proc := fmt.Sprintf("/proc/%d/", pid)
		maps, err := os.ReadFile(h.path(proc + "maps"))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
			continue
		} else if err != nil {
			return nil, err
		}
		name := h.read(proc + "comm")
		var paths []string
		for _, match := range mapping.FindAllStringSubmatch(string(maps), -1) {
			u.byInode[match[1]], paths = name, append(paths, match[2])
		}
		if theirs, err := os.Stat(h.path(proc + "root")); err == nil && !os.SameFile(ours, theirs) {
			continue
		}
		open, _ := filepath.Glob(h.path(proc + "fd/*"))
		for _, link := range open {
			target, _ := os.Readlink(link)
			paths = append(paths, strings.TrimSuffix(target, " (deleted)"))
		}
		for argument := range strings.SplitSeq(h.read(proc+"cmdline"), "\x00") { // a script is among these
			if filepath.IsAbs(argument) {
				paths = append(paths, u.resolved(argument))
			}
		}
		for _, path := range paths {
			if u.byPath[path] = name; interpreter.MatchString(path) {
				u.interpreters[interpreter.FindStringSubmatch(path)[1]] = name
			}
		}
	}
	return u, nil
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
	return u.byInode[fmt.Sprintf("%02x:%02x %d", unix.Major(device), unix.Minor(device), stat.Ino)]
}
