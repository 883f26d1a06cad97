package inplace

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"rhel-upgrade/pkg/internal/host/hosttest"
	"rhel-upgrade/pkg/internal/host/inuse"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/probe"
)

func TestWhatRulesOutAnInstallInPlace(t *testing.T) {
	h := probe.At(hosttest.Tree(t, map[string]string{
		"/proc/7/comm": "tuned", "/proc/7/cmdline": "python3\x00/sbin/tuned\x00", "/usr/sbin/tuned": "", "/usr/lib64/shared.so": "", "/proc/7/fd/.keep": "",
		"/proc/7/maps": "1-2 r-xp 0 fd:00 1   /usr/libexec/platform-python3.6\n3-4 r-xp 0 fd:00 2   /usr/lib64/old one.so (deleted)\n5-6 rw-p 0 00:00 0   [heap]\n",
		"/proc/8/comm": "in-a-pod", "/proc/8/root/.keep": "",
	}), nil)
	var stat unix.Stat_t
	if unix.Stat(h.Path("/usr/lib64/shared.so"), &stat) != nil || os.Symlink("usr/sbin", h.Path("/sbin")) != nil || os.Symlink("/usr/share/magic", h.Path("/proc/7/fd/3")) != nil {
		t.Fatal("cannot prepare the host")
	}
	device := uint64(stat.Dev) //nolint:unconvert // its type depends on the platform
	pod := fmt.Sprintf("1-2 r-xp 0 %02x:%02x %d /mounted.so\n3-4 r-xp 0 00:99 5 /usr/bin/tar\n", unix.Major(device), unix.Minor(device), stat.Ino)
	if err := os.WriteFile(h.Path("/proc/8/maps"), []byte(pod), 0o600); err != nil {
		t.Fatal(err)
	}
	inUse, err := inuse.Read(h)
	if err != nil {
		t.Fatal(err)
	}
	around := surroundings{
		[]string{"/etc/chrony.conf"}, map[string]string{"/usr/bin/jq": "ovs.service"}, inUse, []packages.Trigger{{Owner: "agent", On: "/opt/plugins"}},
		map[string]string{"/usr/bin/xz": "dracut", "cpio": "dracut"}, nil,
	}
	if got := around.objection("cpio", packages.Payload{}); got != "is required by dracut" {
		t.Errorf("cpio: %q", got)
	}
	for path, want := range map[string]string{
		"/usr/bin/tar": "", "/usr/share/perl5/a.pm": "", "/usr/share/doc/python3/README": "",
		"/usr/lib64/old one.so": "in use by tuned", "/usr/sbin/tuned": "in use by tuned", "/usr/share/magic": "in use by tuned",
		"/usr/lib/python3.6/site-packages/a.py": "in use by tuned", "/usr/lib64/shared.so": "in use by in-a-pod",
		"/etc/chrony.conf": "machine config", "/usr/lib/udev/rules.d/a": "boot", "/usr/bin/jq": "ovs.service needs", "/opt/plugins/a": "script of agent",
		"/usr/bin/xz": "dracut needs", "/usr/share/agent/parser.py": "in use by tuned", "/usr/share/doc/a/example.py": "",
	} {
		if got := around.objection("p", packages.Payload{Paths: []string{path}}); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: %q, want %q", path, got, want)
		}
	}
}
