//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"rhel-upgrade/test/lab"
)

func inPlace(advisory string, more ...string) []string {
	return withErrata(append([]string{"--reboot=if-needed", "--advisory", advisory}, more...)...)
}

// useLibrary starts a service that loads expat's library by another name, and closes the file.
func (w *world) useLibrary(node string) {
	w.sh(node, `ln -s /usr/lib64/libsite-expat.so.1 /opt/parser.so
		systemd-run --service-type=exec --setenv=LD_PRELOAD=/opt/parser.so /usr/bin/tail -f /dev/null`)
}

// running tells a node whose services and pods were never disturbed.
func (w *world) running(node string) string {
	return w.sh(node, "systemctl show -p MainPID kubelet crio; pgrep -f 'machine-config-daemon star[t]'; crictl ps -q | sort")
}

func TestAnErratumIsInstalledWithNoReboot(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current, Nodes: 3})
	before, running := w.packages("rhel-0"), w.running("rhel-0")
	w.run(0, inPlace(ofUnzip, "plan", "--pool", "worker")...).says("rhel-0, rhel-1, rhel-2: install in place, with no drain and no reboot")
	w.run(0, inPlace(ofUnzip, "--pool", "worker")...).says(`rhel-2 +upgraded, no reboot`).neverSays("out of service")
	w.sh("rhel-0", "test /etc/ssl/certs/ca-certificates.crt -ot /etc/hostname")
	var end string
	for i := range 3 {
		w.assertUpgraded(rhel(i), 0)
		if w.gained(rhel(i), before) != "unzip-1.0-2.el8.x86_64" || w.sh(rhel(i), "unzip") != "2.el8" || len(w.history.Cordons(rhel(i))) > 0 {
			t.Errorf("%s has gained %s, with the cordons %v", rhel(i), w.gained(rhel(i), before), w.history.Cordons(rhel(i)))
		}
		// By the hosts' journals, which share a clock, no two installs overlap.
		times := strings.Fields(w.sh(rhel(i), "journalctl -q -o short-unix -u rhel-upgrade-install | cut -d' ' -f1"))
		if times[0] < end {
			t.Errorf("%s began at %s, and the one before ended at %s", rhel(i), times[0], end)
		}
		end = times[len(times)-1]
	}
	if now := w.running("rhel-0"); now != running {
		t.Errorf("these ran:\n%s\nand now:\n%s", running, now)
	}
	if e := w.assertHistory("rhel-0", "upgrade upgraded")[0]; !e.InPlace || e.OutOfServiceSeconds != 0 {
		t.Errorf("%+v", e)
	}
	w.run(0, "gate")
}

func TestAnyDoubtForcesAReboot(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	w.run(0, inPlace(ofExpat, "plan", "--node", "rhel-0")...).says("install in place")
	w.useLibrary("rhel-0")
	const inUse = "expat has /usr/lib64/libsite-expat.so.1, which is in use by tail"
	w.run(0, inPlace(ofExpat, "plan", "--node", "rhel-0")...).says("with one drain and one reboot", "Reboot as +"+inUse)
	w.run(3, inPlace(ofExpat, "--node", "rhel-0", "--reboot=never")...).says("the node needs a reboot: " + inUse)
	w.run(0, "plan", "--node", "rhel-0", "--reboot=if-needed", "--enable-repo", lab.RepoErrata+","+lab.RepoPatch).says("kernel is part of the boot", "cri-o is one of the release's node packages")
	w.run(0, inPlace(ofExpat, "--node", "rhel-0")...)
	w.assertUpgraded("rhel-0", 1)
	if e := w.assertHistory("rhel-0", "upgrade upgraded")[0]; len(e.Fixes) != 1 || e.Fixes[0].ID != ofExpat {
		t.Errorf("%+v", e)
	}
	w.assertErrataTellTheNodesApart()

	// Only the download shows that the new wget writes to a managed file.
	w.run(0, inPlace(ofWget, "--node", "rhel-1")...).says("a reboot is needed after all: wget has a scriptlet")
	w.assertUpgraded("rhel-1", 1)
	if e := w.assertHistory("rhel-1", "upgrade upgraded")[0]; fmt.Sprint(e.Restored) != "["+storageConf+"]" {
		t.Errorf("%+v", e)
	}
}

// inPlaceFaults start from an up-to-date cluster.
func inPlaceFaults() []fault {
	return []fault{
		{"in_place_program_starts_late", programStartsLate}, {"in_place_install_fails", inPlaceInstallFails},
		{"in_place_kill", func(w *world) { cutInPlace(w, 0, func(tool *process) { tool.signal(syscall.SIGKILL) }) }},
		{"in_place_power_cut", func(w *world) {
			w.excuseBoot("rhel-0")
			cutInPlace(w, 1, func(*process) {
				w.check(w.PowerOff("rhel-0"))
				w.write(w.NodePath("rhel-0", "/usr/bin/unzip"), "", 0o755)
				w.check(w.PowerOn("rhel-0"))
			})
		}},
	}
}

// aroundDnf has a node's dnf do something more when it installs for good.
func (w *world) aroundDnf(node, body string) {
	w.write(w.NodePath(node, "/usr/local/bin/dnf"), "#!/bin/sh\nif [ -e /etc/rhel-upgrade.hold ] && mkdir /root/once; then\n"+body+"\nfi\nexec /usr/bin/dnf \"$@\"\n", 0o755)
}

func cutInPlace(w *world, reboots int, inject func(*process)) {
	w.aroundDnf("rhel-0", "sleep 5")
	tool := w.begin(inPlace(ofUnzip, "--node", "rhel-0")...)
	w.eventually("dnf runs", func() bool { return exists(w.NodePath("rhel-0", "/root/once")) })
	inject(tool)
	if tool.wait() != 0 {
		w.run(0, inPlace(ofUnzip, "--node", "rhel-0")...)
	}
	w.assertRecovered(reboots)
	if w.sh("rhel-0", "unzip") != "2.el8" || len(w.history.Cordons("rhel-0")) > 0 {
		w.t.Errorf("unzip is not whole, or the node was cordoned: %v", w.history.Cordons("rhel-0"))
	}
	if entries := w.entries("rhel-0"); len(entries) != 1+reboots || entries[reboots].Unattended != (reboots > 0) {
		w.t.Errorf("the history has %+v", entries)
	}
}

func programStartsLate(w *world) {
	w.admin("oc", "adm", "cordon", lab.CoreOSNode)
	tool := w.begin(inPlace(ofExpat, "--node", "rhel-0")...).reaches("waiting for its turn")
	w.useLibrary("rhel-0")
	w.admin("oc", "adm", "uncordon", lab.CoreOSNode)
	tool.exits(0).says("a reboot is needed after all: expat has")
	w.assertRecovered(1)
}

func inPlaceInstallFails(w *world) {
	before := w.packages("rhel-1")
	w.aroundDnf("rhel-0", "echo Running transaction; echo half >/usr/bin/unzip; exit 1")
	w.run(1, inPlace(ofUnzip, "--pool", "worker")...).says("rhel-1: not started, because of rhel-0", "leave it cordoned")
	w.assertSchedulable("rhel-0", false)
	if w.packages("rhel-1") != before {
		w.t.Error("the next node was changed")
	}
	w.run(0, inPlace(ofUnzip, "--pool", "worker")...)
	w.assertRecovered(1)
	w.assertUpgraded("rhel-1", 0)
	if e := w.assertHistory("rhel-0", "upgrade failed", "upgrade upgraded")[0]; !strings.Contains(e.Problem, "dnf failed") || len(e.Changes) != 1 {
		w.t.Errorf("%+v", e)
	}
}
