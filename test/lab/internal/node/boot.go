package node

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// Boot runs as process 1 of a node's new namespaces, and becomes its systemd.
// It starts once standard input ends, when the supervisor has given it a link and cgroups.
func Boot(dir site.Dir, name string) error {
	if os.Getpid() != 1 {
		return errors.New("a node boots only in namespaces of its own; use `lab up`")
	}
	runtime.LockOSThread() // the cgroup namespace and the capabilities belong to this thread
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	cgroups, err := hierarchies()
	if err != nil {
		return err
	}
	// /proc is still that of the outer machine.
	outerPID, err := os.Readlink("/proc/self")
	if err != nil {
		return err
	}
	pidFile, err := os.Create(dir.NodePIDFile(name))
	if err != nil {
		return err
	}
	m := &mounter{root: dir.NodeRoot(name)}
	return run.Steps(
		func() error { return unix.Unshare(unix.CLONE_NEWCGROUP) },
		func() error { return unix.Sethostname([]byte(name)) },
		func() error {
			return run.Input([]string{
				"link set lo up", "address add " + site.NodeIP(name) + "/24 dev eth0", "link set eth0 up",
				"route add " + site.ServicesNetwork + " via " + site.GatewayIP,
			}, "ip", "-batch", "-")
		},
		func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") },
		func() error { m.dev(); m.proc(); m.sys(cgroups); return m.err },
		func() error { return os.Chdir(m.root) },
		func() error { return unix.PivotRoot(".", ".") },
		func() error { return unix.Unmount(".", unix.MNT_DETACH) },
		func() error { return os.Chdir("/") },
		func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") },
		dropCapabilities,
		func() error { _, err := pidFile.WriteString(outerPID); return err },
		func() error { return unix.Exec("/sbin/init", []string{"/sbin/init"}, []string{"container=lab"}) },
	)
}

// mounter builds a node's mounts, and keeps the first error.
type mounter struct {
	root string
	err  error
}

func (m *mounter) mount(source, target, fsType string, flags uintptr, options string) {
	if m.err != nil {
		return
	}
	if fsType != "" {
		_ = os.MkdirAll(m.root+target, 0o755)
	}
	if err := unix.Mount(source, m.root+target, fsType, flags, options); err != nil {
		m.err = fmt.Errorf("mounting %s: %w", target, err)
	}
}

func (m *mounter) write(tree run.Tree) {
	if m.err == nil {
		m.err = tree.Write(m.root)
	}
}

func (m *mounter) has(path string) bool {
	_, err := os.Stat(m.root + path)
	return err == nil
}

// cover shows the node an ordinary file in place of one of the kernel's.
func (m *mounter) cover(path, text string) {
	stand := "/run/lab/" + filepath.Base(path)
	m.write(run.Tree{stand: {Text: text + "\n"}})
	m.mount(m.root+stand, path, "", unix.MS_BIND, "")
}

func (m *mounter) readOnly(path string) {
	m.mount("", path, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
}

func (m *mounter) dev() {
	m.mount("tmpfs", "/run", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	m.mount("tmpfs", "/dev", "tmpfs", unix.MS_NOSUID, "mode=755")
	for _, name := range strings.Fields("null zero full random urandom tty") {
		var device unix.Stat_t
		path := "/dev/" + name
		if m.err == nil {
			m.err = errors.Join(unix.Stat(path, &device), unix.Mknod(m.root+path, unix.S_IFCHR, int(device.Rdev)), os.Chmod(m.root+path, 0o666))
		}
	}
	m.mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID, "newinstance,ptmxmode=666,mode=620,gid=5")
	m.mount("tmpfs", "/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777")
	m.write(run.Tree{"/dev/ptmx": {Link: "pts/ptmx"}, "/dev/kmsg": {Link: "null"}})
}

func (m *mounter) proc() {
	m.mount("proc", "/proc", "proc", 0, "")
	m.mount(m.root+"/proc/sys/net", "/proc/sys/net", "", unix.MS_BIND, "")
	for _, path := range strings.Fields("/proc/sys /proc/irq /proc/bus /proc/fs /proc/sysrq-trigger") {
		if m.has(path) {
			m.mount(m.root+path, path, "", unix.MS_BIND|unix.MS_REC, "")
			m.readOnly(path)
		}
	}
	// The kubelet insists on these values.
	for name, value := range map[string]string{
		"kernel/panic": "10", "kernel/panic_on_oops": "1", "vm/overcommit_memory": "1", "vm/panic_on_oom": "0",
		"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
		"kernel/random/boot_id": uuid.NewString(),
	} {
		m.cover("/proc/sys/"+name, value)
	}
}

func (m *mounter) sys(cgroups []hierarchy) {
	m.mount("sysfs", "/sys", "sysfs", unix.MS_RDONLY, "")
	// Without the real machine's UUID, the kubelet reports /etc/machine-id, which differs by node.
	if m.has("/sys/devices/virtual/dmi") {
		m.mount("tmpfs", "/sys/devices/virtual/dmi", "tmpfs", unix.MS_RDONLY, "")
	}
	if unified() {
		m.mount("cgroup2", cgroupRoot, "cgroup2", 0, "")
		return
	}
	m.mount("tmpfs", cgroupRoot, "tmpfs", 0, "mode=755")
	for _, h := range cgroups {
		m.mount(h.fsType, h.mount, h.fsType, 0, h.options)
	}
	m.mount("", cgroupRoot, "", unix.MS_REMOUNT|unix.MS_RDONLY, "mode=755")
}

func dropCapabilities() error {
	for _, capability := range []uintptr{
		unix.CAP_SYS_MODULE, unix.CAP_SYS_TIME, unix.CAP_SYS_RAWIO, unix.CAP_SYSLOG, unix.CAP_WAKE_ALARM,
		unix.CAP_AUDIT_CONTROL, unix.CAP_AUDIT_READ,
	} {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return fmt.Errorf("dropping capability %d: %w", capability, err)
		}
	}
	return nil
}
