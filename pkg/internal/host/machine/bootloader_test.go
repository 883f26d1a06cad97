package machine

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/hosttest"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/machineconfig"
)

func machineWith(t *testing.T, files map[string]string) *Machine {
	return New(probe.At(hosttest.Tree(t, files), func(string) {}))
}

var newKernel = packages.Move{After: packages.ParseList("kernel-core x86_64 4.18.0-2"), Kernels: []string{"kernel-core"}}

const (
	staying = "next_entry=running prev_saved_entry=running"
	// editenv keeps our two variables, and cannot read them while its file is missing.
	editenv = `#!/bin/sh
action=$2; shift 2
case $action in
set) printf '%s\n' "$@" >$0.env;;
unset) : >$0.env;;
list) test -e $0.env && while read -r line; do echo $line; done <$0.env;;
esac`
)

// withGRUB runs kernel 1, and has kernel 2 for its default. The run's set brings that.
func withGRUB(t *testing.T, run hoststate.Run) (m *Machine, environment func() string) {
	m = machineWith(t, map[string]string{
		"bin/grubby":        "#!/bin/sh\ncase $1 in --info) echo id=running;; *) echo /boot/vmlinuz-2;; esac\n",
		"bin/grub2-editenv": editenv, "bin/grub2-editenv.env": "",
		"bin/lsinitrd":   "#!/bin/sh\nread -r text <$1; [ $text = whole ]\n",
		"boot/vmlinuz-1": "k", "boot/initramfs-1.img": "whole\n", "boot/vmlinuz-2": "k", "boot/initramfs-2.img": "whole\n",

		"proc/sys/kernel/osrelease":     "1",
		machineconfig.CurrentConfigPath: `{"metadata":{"name":"a"},"spec":{"config":{"ignition":{"version":"3.4.0"}}}}`,
	})
	t.Setenv("PATH", m.Path("/bin"))
	set := &store.Set{To: 18, Move: newKernel}
	save := m.Store.SaveSet
	if run.Rollback {
		save = m.Store.Keep
	}
	if err := errors.Join(save(set), m.Store.SaveRun(&run)); err != nil {
		t.Fatal(err)
	}
	return m, func() string { return strings.Join(strings.Fields(m.Host.Read("/bin/grub2-editenv.env")), " ") }
}

var halfInstalled = install.Footprint{Hold: install.HoldEveryBoot, StayOnKernel: true}

func TestAnInstallOfAnotherKernelStaysOnTheRunningOneUntilItIsOver(t *testing.T) {
	for _, run := range []hoststate.Run{{To: 18}, {To: 18, Rollback: true}} {
		m, environment := withGRUB(t, run)
		if err := m.Converge(t.Context(), halfInstalled); err != nil || environment() != staying {
			t.Errorf("half installed: %q, %v", environment(), err)
		}
		if err := m.Converge(t.Context(), install.Footprint{}); err != nil || environment() != "" {
			t.Errorf("afterwards: %q, %v", environment(), err)
		}
	}
}

func TestTheRunningKernelsInitramfsIsCheckedToo(t *testing.T) {
	m, environment := withGRUB(t, hoststate.Run{To: 18})
	err := errors.Join(m.Converge(t.Context(), halfInstalled), os.WriteFile(m.Path("/boot/initramfs-1.img"), []byte("half\n"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	if err := m.Boot.CheckInitramfs(t.Context(), time.Time{}); err == nil || !strings.Contains(err.Error(), "kernel 1 has no usable initramfs") {
		t.Error(err)
	}
	if err := m.Converge(t.Context(), halfInstalled); err != nil || environment() != "" {
		t.Errorf("the next boot would take the kernel that cannot start: %q, %v", environment(), err)
	}
}

func TestAnUnreadableGRUBEnvironmentIsFoundByThePlan(t *testing.T) {
	m, _ := withGRUB(t, hoststate.Run{To: 18})
	check := func() error { return errors.Join(m.CheckBeforeDownload(t.Context(), newKernel, 0)...) }
	if err := errors.Join(check(), os.Remove(m.Path("/bin/grub2-editenv.env"))); err != nil {
		t.Fatal(err)
	}
	if err := check(); err == nil || !strings.Contains(problem.From(err).Next, "grub2-editenv") {
		t.Error(err)
	}
}

func TestZiplRecordsTheNewFilesOrTheRebootIsStopped(t *testing.T) {
	for script, boots := range map[string]bool{"exit 0": true, "exit 1": false} {
		m, _ := withGRUB(t, hoststate.Run{To: 18})
		m.set, m.t = &store.Set{}, &resolve.Transaction{Manager: resolve.ManagerOf(m.Host)}
		err := errors.Join(os.WriteFile(m.Path("/etc/zipl.conf"), nil, 0o600), os.WriteFile(m.Path("/bin/zipl"), []byte("#!/bin/sh\n"+script), 0o755))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := m.Do(t.Context(), install.CheckBoot, hoststate.Run{}); (err == nil) != boots {
			t.Errorf("%s: %v", script, err)
		}
	}
}
