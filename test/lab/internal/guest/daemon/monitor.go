package daemon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"slices"
	"syscall"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

// monitor watches the directories of a set of paths.
type monitor struct {
	inotify *os.File
	stopped chan struct{}
}

func (d *daemon) startMonitor(config *ondisk.MachineConfig) (err error) {
	if d.monitor != nil {
		return nil
	}
	d.monitor, err = watch(config.Spec.Config.Paths(), func() {
		if drift := d.disk.Validate(config.Spec.Config); drift != nil {
			logf("%v", drift)
			d.api.event("Warning", "ConfigDriftDetected", "%v", drift)
			d.degrade(drift)
		}
	})
	if err == nil {
		d.api.event("Normal", MonitorStarted, "Config Drift Monitor started, watching against %s", config.Metadata.Name)
	}
	return err
}

func (d *daemon) stopMonitor() {
	if d.monitor != nil {
		d.monitor.stop()
		d.monitor = nil
		d.api.event("Normal", "ConfigDriftMonitorStopped", "Config Drift Monitor stopped")
	}
}

// watch calls touched after anything happens to one of the paths.
func watch(paths []string, touched func()) (*monitor, error) {
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	if err != nil {
		return nil, err
	}
	m := &monitor{inotify: os.NewFile(uintptr(fd), "inotify"), stopped: make(chan struct{})}
	dirs := map[uint32]string{}
	for _, managed := range paths {
		const changes = syscall.IN_CREATE | syscall.IN_MODIFY | syscall.IN_ATTRIB | syscall.IN_DELETE | syscall.IN_MOVE
		id, err := syscall.InotifyAddWatch(fd, path.Dir(managed), changes)
		if err == nil {
			dirs[uint32(id)] = path.Dir(managed)
		} else if !errors.Is(err, syscall.ENOENT) {
			return nil, errors.Join(err, m.inotify.Close())
		}
	}
	go func() {
		defer close(m.stopped)
		buffer := make([]byte, 64<<10)
		for {
			n, err := m.inotify.Read(buffer)
			if err != nil {
				return
			}
			if slices.ContainsFunc(eventPaths(buffer[:n], dirs), func(p string) bool { return slices.Contains(paths, p) }) {
				touched()
			}
		}
	}()
	return m, nil
}

func (m *monitor) stop() {
	_ = m.inotify.Close()
	<-m.stopped
}

// eventPaths decodes a run of struct inotify_event: wd, mask, cookie, len, name.
func eventPaths(events []byte, dirs map[uint32]string) []string {
	var paths []string
	for len(events) >= syscall.SizeofInotifyEvent {
		end := syscall.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := bytes.TrimRight(events[syscall.SizeofInotifyEvent:end], "\x00")
		paths = append(paths, path.Join(dirs[binary.NativeEndian.Uint32(events)], string(name)))
		events = events[end:]
	}
	return paths
}
