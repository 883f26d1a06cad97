//go:build vm

package vmtest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/test/lab/vm"
)

// The guest has one processor, so at a real-time priority nothing else runs from the event to the kill.
const tripwire = `echo -1 >/proc/sys/kernel/sched_rt_runtime_us; mkdir -p /var/lib/rhel-upgrade/staged; sync
cat >/run/tripwire <<'END'
inotifywait -m -r -e create,modify,moved_to,delete --format '%%e %%w%%f' /var/lib/rhel-upgrade /var/lib/rpm /etc /usr/bin /usr/libexec/oci /boot 2>/run/watching |
	{ grep -m %d -E '%s' >/run/seen; echo '<0>` + vm.CutPower + `' >/dev/kmsg; while :; do :; done; }
END
setsid chrt --fifo 99 sh /run/tripwire >/dev/null 2>&1 </dev/null &
until grep -qs established /run/watching; do sleep 1; done`

func (m *machine) cutPowerAt(count int, event, command string) {
	m.t.Helper()
	m.resetAt(count, event, command)
	m.settle("")
}

// resetAt returns as the next boot begins.
func (m *machine) resetAt(count int, event, command string) {
	m.t.Helper()
	m.sh(fmt.Sprintf(tripwire, count, event))
	said, _ := m.try(command)
	m.awaitReset(time.Minute, said)
}

func (m *machine) awaitReset(limit time.Duration, said string) {
	m.t.Helper()
	select {
	case <-m.Off():
	case <-time.After(limit):
		m.t.Fatalf("that moment never came: %s", said)
	}
	m.check(m.PowerOn())
}

func (m *machine) onScriptlet(command string) {
	m.sh("printf '#!/bin/sh\\n" + command + "\\n' >/etc/lab/scriptlet-hook; chmod +x /etc/lab/scriptlet-hook")
}

// markBuilding has dracut leave a file as it begins. By then a real host has written out the new default by itself.
const markBuilding = "echo 'fsfreeze -f /boot; fsfreeze -u /boot; touch /etc/building' >/etc/dracut.conf.d/moment.conf"

func TestAPowerCutLosesWrites(t *testing.T) {
	m := startCurrent(t)
	m.cutPowerAt(1, "CREATE /etc/last", "echo a >/etc/loose; echo b >/etc/synced; sync /etc/synced; touch /etc/last")
	m.is("cat /etc/loose /etc/synced", "b")
}

func TestPowerCuts(t *testing.T) {
	for _, cut := range []struct {
		name, command string
		count         int
		event         string
		// changed says that a package may have by then, so that only the new set will do.
		changed bool
	}{
		{"while the initramfs is built", patch, 1, `CREATE /etc/building`, true},
		{"while the initramfs is written", patch, 1, `MODIFY /boot/initramfs`, true},
		{"in the download", patchButKernel, 1, `MODIFY .*partial/.*rpm`, false},
		{"while the staged set is recorded", patchButKernel, 1, `MODIFY .*set.json`, false},
		{"once it is", patchButKernel, 1, `MOVED_TO .*set.json`, false},
		{"when the boot-time unit is enabled", patchButKernel, 1, `CREATE .*wants/rhel-upgrade-boot`, false},
		{"while the run is recorded", patchButKernel, 1, `MODIFY .*run.json`, false},
		{"while the services stop", patchButKernel, 2, `MOVED_TO .*rhel-upgrade-hold.conf`, false},
		{"while the change is recorded", patchButKernel, 2, `MOVED_TO .*run.json`, false},
		{"before rpm", patchButKernel, 1, `MOVED_TO /etc/rhel-upgrade.hold`, true},
		{"while rpm writes a program", patchButKernel, 3, `MODIFY /usr/bin/crio;`, true},
		{"when rpm has replaced it", patchButKernel, 1, `MOVED_TO /usr/bin/crio$`, true},
		{"while rpm writes its database", patchButKernel, 20, `MODIFY /var/lib/rpm/rpmdb.sqlite-wal`, true},
		{"while rpm erases", patchButKernel, 1, `DELETE .*oci-umount`, true},
		{"while the config is restored", patchButKernel, 1, `MODIFY /etc/containers/\.storage.conf`, true},
		{"while the way back is recorded", patchButKernel, 1, `MODIFY .*rollback.json`, true},
		{"when the hold is lifted", patchButKernel, 1, `DELETE /etc/rhel-upgrade.hold`, true},
		{"just before the reboot", patchButKernel, 2, `DELETE .*rhel-upgrade-hold.conf`, true},
	} {
		t.Run(cut.name, func(t *testing.T) {
			m := startCurrent(t)
			m.onScriptlet("echo >>/etc/containers/storage.conf") // rpm itself leaves that file alone within a release
			m.sh(markBuilding)
			m.cutPowerAt(cut.count, cut.event, cut.command)
			packages, whole := m.sh(listPackages), map[string]string{patch: current.patched, patchButKernel: current.patchedButKernel}[cut.command]
			if packages != whole && (cut.changed || packages != current.before) {
				t.Errorf("the host has neither set:\n%s", packages)
			}
			m.assertSound()
			// Nothing that the cut left may stand in a later run's way.
			if said := m.sh(cut.command + " --dry-run"); strings.Contains(said, "cri-o") == (packages == whole) {
				t.Error(said)
			}
		})
	}
}

func TestAPowerCutThatCannotBeMadeGoodHoldsTheKubelet(t *testing.T) {
	m := startCurrent(t)
	m.onScriptlet("test -e /run/tripwire")
	m.cutPowerAt(1, `MOVED_TO /usr/bin/crio$`, patchButKernel)
	m.is("systemctl is-active kubelet crio || :", "inactive\ninactive")
	if said := m.sh("rhel-upgrade host status"); !strings.Contains(said, "scriptlet failed") {
		t.Error(said)
	}
}

// resetOnce cuts the power in the next boot, before the product has run.
const resetOnce = `touch /root/reset-once
cat >/etc/systemd/system/reset-once.service <<'END'
[Unit]
DefaultDependencies=no
After=local-fs.target
Before=rhel-upgrade-boot.service
ConditionPathExists=/root/reset-once
[Service]
Type=oneshot
ExecStart=/bin/sh -c "rm /root/reset-once; sync; echo '<0>` + vm.CutPower + `' >/dev/kmsg; sleep infinity"
[Install]
WantedBy=sysinit.target
END
systemctl -q enable reset-once`

func TestASecondResetStillBootsTheOldKernel(t *testing.T) {
	m := startCurrent(t)
	first := m.sh("uname -r")
	m.sh(markBuilding + "\n" + resetOnce)
	m.resetAt(1, `CREATE /etc/building`, patch)
	m.awaitReset(patience, "the boot went on")
	m.settle("")
	if m.sh("uname -r") == first {
		t.Error("the new kernel was never booted")
	}
	m.is(listPackages, current.patched)
	m.assertSound()
}
