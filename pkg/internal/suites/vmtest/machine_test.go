//go:build vm

package vmtest

import (
	"cmp"
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/test/lab/vm"
)

// Emulation is some twenty times slower than a real machine.
const patience = 20 * time.Minute

type machine struct {
	*vm.Guest
	t *testing.T
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func switchOn(t *testing.T, guest *vm.Guest) *machine {
	m := &machine{guest, t}
	t.Cleanup(func() {
		if t.Failed() {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			journal, _ := m.Command(ctx, "journalctl -q -n 40 -u 'rhel-upgrade*' -u kubelet; dmesg | grep avc | tail -5; cat /var/lib/rhel-upgrade/run.json").CombinedOutput()
			t.Logf("the console ends:\n%s\n\nthe journal ends:\n%s", m.Console(), journal)
		}
		m.PowerOff()
	})
	m.check(m.PowerOn())
	m.settle("")
	return m
}

// shortDir is where the path of QEMU's socket fits.
func shortDir(t *testing.T) string {
	dir := must(os.MkdirTemp("", "vm-"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// try gives up when the power goes.
func (m *machine) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	go func(off <-chan struct{}) {
		select {
		case <-off:
			cancel()
		case <-ctx.Done():
		}
	}(m.Off())
	output, err := m.Command(ctx, script).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (m *machine) sh(script string) string {
	m.t.Helper()
	output, err := m.try(script)
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return output
}

func (m *machine) is(script, want string) {
	m.t.Helper()
	if got := m.sh(script); got != want {
		m.t.Errorf("%s gives\n%s\nand not\n%s", script, got, want)
	}
}

const bootID = "cat /proc/sys/kernel/random/boot_id"

// settle waits for a boot other than one, with nothing left to start.
func (m *machine) settle(earlierBoot string) {
	m.t.Helper()
	for end := time.Now().Add(patience); ; time.Sleep(3 * time.Second) {
		said, _ := m.try(`test "$(` + bootID + `)" != '` + earlierBoot + `'; systemctl is-system-running --wait || :; systemctl list-jobs --no-legend`)
		console := m.Console()
		switch {
		case said == "running" || said == "degraded":
			return
		case strings.Contains(console, "Kernel panic") || strings.Contains(console, "grub>"):
			m.t.Fatal("the guest cannot boot")
		case time.Now().After(end):
			m.t.Fatal("the guest has not come up: " + cmp.Or(said, "no answer"))
		}
	}
}

// rebootsBy runs what ends in a reboot, and waits for that.
func (m *machine) rebootsBy(action func()) {
	m.t.Helper()
	boot := m.sh(bootID)
	action()
	m.settle(boot)
}

func (m *machine) reboot() {
	m.t.Helper()
	m.rebootsBy(func() { _, _ = m.try("systemctl reboot") })
}

const listPackages = "rpm -qa --qf '%{NAME}-%{VERSION}-%{RELEASE}\\n' | sort"

// assertSound asks rpm and systemd, and compares the config's files with what MCD would.
func (m *machine) assertSound() {
	m.t.Helper()
	// The config and the ipsec setting own the packages' configuration files.
	m.is("rpm -Va --noconfig || echo it failed; dnf --noplugins -q check duplicates", "")
	m.is("systemctl is-active kubelet crio; getenforce; ls /etc/systemd/system/*.d/rhel-upgrade* /etc/rhel-upgrade.hold 2>/dev/null || :", "active\nactive\nEnforcing")
	m.assertConfigWhole()
}
