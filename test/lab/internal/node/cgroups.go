package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchy is one mounted cgroup hierarchy, and this process's place in it.
type hierarchy struct {
	mount, fsType, options, own string
}

// unified reports whether this machine has cgroup v2 alone.
func unified() bool {
	_, err := os.Stat(filepath.Join(cgroupRoot, "cgroup.controllers"))
	return err == nil
}

// CheckCgroups refuses a container whose top cgroup could pass on no controller. A machine's own root has no type, and no such rule.
func CheckCgroups() error {
	_, notInContainer := os.Stat(filepath.Join(cgroupRoot, "cgroup.type"))
	if processes, _ := os.ReadFile(filepath.Join(cgroupRoot, "cgroup.procs")); notInContainer == nil && len(processes) > 0 {
		return errors.New("the lab needs the controllers of " + cgroupRoot + "; move this container's processes into a cgroup below it")
	}
	return nil
}

func hierarchies() ([]hierarchy, error) {
	if unified() { // where a cgroup that has processes, as ours has, can pass on no controller
		return []hierarchy{{mount: cgroupRoot, fsType: "cgroup2", own: "/"}}, nil
	}
	data, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var all []hierarchy
	for line := range strings.Lines(string(data)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		h := hierarchy{mount: fields[1], fsType: "cgroup", options: fields[1], own: fields[2]}
		if name, named := strings.CutPrefix(h.options, "name="); named {
			h.mount, h.options = name, "none,"+h.options
		} else if h.options == "" {
			h.mount, h.fsType = "unified", "cgroup2"
		}
		h.mount = filepath.Join(cgroupRoot, h.mount)
		if _, err := os.Stat(filepath.Join(h.mount, "cgroup.procs")); err == nil {
			all = append(all, h)
		}
	}
	return all, nil
}

// Cgroups are the directories of one cgroup in every hierarchy.
type Cgroups []string

// ChildCgroups names a child of this process's cgroup, or under v2 of the root, without making it.
func ChildCgroups(name string) (Cgroups, error) {
	all, err := hierarchies()
	var dirs Cgroups
	for _, h := range all {
		// In a container the mount may already be this process's own cgroup.
		if _, err := os.Stat(filepath.Join(h.mount, h.own)); err != nil {
			h.own = "/"
		}
		dirs = append(dirs, filepath.Join(h.mount, h.own, name))
	}
	return dirs, err
}

// Child names a cgroup below this one.
func (c Cgroups) Child(name string) Cgroups {
	child := make(Cgroups, len(c))
	for i, dir := range c {
		child[i] = filepath.Join(dir, name)
	}
	return child
}

// Create makes the cgroup.
func (c Cgroups) Create() error {
	for _, dir := range c {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return fmt.Errorf("the lab needs to make cgroups: %w", err)
		}
		if unified() {
			return passOnControllers(filepath.Dir(dir))
		} else if !strings.HasPrefix(dir, cgroupRoot+"/cpuset/") {
			continue
		}
		for _, name := range []string{"cpuset.cpus", "cpuset.mems"} {
			inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), name))
			if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), inherited, 0)); err != nil {
				return err
			}
		}
	}
	return nil
}

func passOnControllers(dir string) error {
	controllers, err := os.ReadFile(filepath.Join(dir, "cgroup.controllers"))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "cgroup.subtree_control"), []byte("+"+strings.Join(strings.Fields(string(controllers)), " +")), 0)
	}
	if err != nil {
		return fmt.Errorf("the lab needs the cgroup controllers of %s: %w", dir, err)
	}
	return nil
}

func (c Cgroups) add(pid int) error {
	for _, dir := range c {
		if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), fmt.Append(nil, pid), 0); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes the cgroup and those below it, waiting for their processes to finish dying.
func (c Cgroups) Remove() error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		var errs []error
		for _, dir := range c.walk() {
			if err := os.Remove(dir); !errors.Is(err, fs.ErrNotExist) {
				errs = append(errs, err)
			}
		}
		if err := errors.Join(errs...); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Thaw lets frozen processes run, and so die: runc freezes a container for a moment while it changes it.
func (c Cgroups) Thaw() {
	for _, dir := range c.walk() {
		if strings.HasPrefix(dir, cgroupRoot+"/freezer/") {
			_ = os.WriteFile(filepath.Join(dir, "freezer.state"), []byte("THAWED"), 0)
		}
	}
}

// walk lists the directories, children first.
func (c Cgroups) walk() []string {
	var dirs []string
	for _, root := range c {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}
	slices.Reverse(dirs)
	return dirs
}
