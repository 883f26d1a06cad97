// Package inuse tells which files a host's processes use, and which of those have been replaced under them.
package inuse

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/host/probe"
)

// User is a process.
type User struct {
	Name    string
	Started time.Time
	// Orphaned says that the file it uses has gone with its package.
	Orphaned bool
}

// users keeps, for each key, the one that has run longest.
type users map[string]User

func (u users) add(key string, user User) {
	if other, has := u[key]; !has || user.Started.Before(other.Started) {
		u[key] = user
	}
}

// Usage has some process for each file that the host's processes run, map or hold open.
type Usage struct {
	root string
	// byPath is for processes that see the host's own files. replaced has those of its paths whose file has gone since.
	byPath, replaced users
	// byInode is for containers too, which may have mounted a file from the host.
	byInode map[inode]string
	// An interpreter keeps no hold on the modules or the script that it has read. interpreters go by language, and scripts by path.
	interpreters, scripts users
	// zones are the files of the time zones that processes go by, which they read once.
	zones users
	// resolved remembers the answers of Resolved.
	resolved map[string]string
}

type inode struct{ device, number uint64 }

// Read fails if any process cannot be looked into. It leaves out those that this one has started, such as dnf's interpreter.
func Read(h *probe.Host) (*Usage, error) {
	u := &Usage{
		root: h.Root, byPath: users{}, replaced: users{}, byInode: map[inode]string{},
		interpreters: users{}, scripts: users{}, zones: users{}, resolved: map[string]string{},
	}
	u.zones.add(u.Resolved("/etc/localtime"), User{Name: "the host's own clock"})
	ourRoot, rootErr := os.Stat(h.Root)
	ourMounts, _ := os.Readlink(h.Path("/proc/1/ns/mnt"))
	processes, err := h.Processes()
	if err := errors.Join(rootErr, err); err != nil {
		return nil, err
	}
	own, booted := h.Descendants(os.Getpid()), bootTime(h)
	for _, process := range processes {
		if slices.ContainsFunc(own, func(d probe.Descendant) bool { return d.PID == process.PID }) {
			continue
		}
		dir := h.Path(fmt.Sprintf("/proc/%d", process.PID))
		root, err := os.Stat(dir + "/root")
		mounts, _ := os.Readlink(dir + "/ns/mnt")
		onlyChrooted := mounts != "" && mounts == ourMounts
		inAContainer := err == nil && !os.SameFile(ourRoot, root) && !onlyChrooted
		err = u.add(process, userOf(process, booted), inAContainer)
		if ended := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH); err != nil && !ended {
			return nil, err
		}
	}
	return u, nil
}

// bootTime is closer than the whole seconds of /proc/stat.
func bootTime(h *probe.Host) time.Time {
	uptime, _, _ := strings.Cut(h.Read("/proc/uptime"), " ")
	seconds, _ := strconv.ParseFloat(uptime, 64)
	return time.Now().Add(-time.Duration(seconds * float64(time.Second)))
}

const clockTick = 10 * time.Millisecond

func userOf(process procfs.Proc, booted time.Time) User {
	name, _ := process.Comm()
	stat, _ := process.Stat() // one that has ended uses nothing
	return User{Name: cmp.Or(name, "a process"), Started: booted.Add(time.Duration(stat.Starttime) * clockTick)}
}

func (u *Usage) add(process procfs.Proc, user User, inAContainer bool) error {
	mappings, err := process.ProcMaps()
	if err != nil {
		return err
	}
	var mapped []string
	for _, mapping := range mappings {
		if filepath.IsAbs(mapping.Pathname) {
			u.byInode[inode{mapping.Dev, mapping.Inode}] = user.Name
			mapped = append(mapped, mapping.Pathname)
		}
	}
	if inAContainer {
		return nil
	}
	open, _ := process.FileDescriptorTargets()
	for _, held := range slices.Concat(mapped, open) {
		path, gone := strings.CutSuffix(held, " (deleted)")
		u.byPath.add(path, user)
		if gone {
			u.replaced.add(path, user)
		}
	}
	u.addScripts(process, user, languagesRunBy(mapped))
	u.addZone(process, user)
	return nil
}

func (u *Usage) addScripts(process procfs.Proc, user User, languages []string) {
	for _, language := range languages {
		u.interpreters.add(language, user)
	}
	arguments, _ := process.CmdLine()
	for _, argument := range arguments { // a script is among these
		if !filepath.IsAbs(argument) {
			continue
		}
		path := u.Resolved(argument)
		u.byPath.add(path, user)
		if len(languages) > 0 {
			u.scripts.add(argument, user)
			u.scripts.add(path, user)
		}
	}
}

// ZoneDir has the rules of all time zones.
const ZoneDir = "/usr/share/zoneinfo/"

func (u *Usage) addZone(process procfs.Proc, user User) {
	environment, _ := process.Environ()
	for _, variable := range environment {
		if zone, set := strings.CutPrefix(variable, "TZ="); set {
			u.zones.add(u.Resolved(ZoneDir+strings.TrimPrefix(strings.TrimPrefix(zone, ":"), ZoneDir)), user)
		}
	}
}

// Resolved is a path with no links, or else as it was given.
func (u *Usage) Resolved(path string) string {
	if known, has := u.resolved[path]; has {
		return known
	}
	u.resolved[path] = path
	if real, err := filepath.EvalSymlinks(filepath.Join(u.root, path)); err == nil {
		u.resolved[path] = filepath.Join("/", strings.TrimPrefix(real, u.root))
	}
	return u.resolved[path]
}

// User names a process that uses a file, or may, and is empty if none does.
func (u *Usage) User(path string) string {
	if user, used := u.byPath[u.Resolved(path)]; used {
		return user.Name
	}
	if user, used := u.interpreters[languageOf(path)]; used {
		return user.Name
	}
	var stat unix.Stat_t
	if unix.Stat(filepath.Join(u.root, path), &stat) != nil {
		return ""
	}
	device := uint64(stat.Dev) //nolint:unconvert // its type depends on the platform
	return u.byInode[inode{device, stat.Ino}]
}

// ZoneUser is the same for the file of a time zone.
func (u *Usage) ZoneUser(path string) string { return u.zones[u.Resolved(path)].Name }
