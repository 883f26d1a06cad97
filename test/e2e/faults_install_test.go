//go:build lab

package e2e

import (
	"fmt"
	"time"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

func installFaults() []fault {
	return []fault{
		{"scriptlet_prints_an_error", scriptletPrintsAnError}, {"install_hangs", installHangs}, {"disk_fills_in_the_install", diskFillsInTheInstall},
		{"admin_updates_in_between", adminUpdatesInBetween}, {"admin_recovers_the_node", adminRecoversTheNode}, {"kubelet_keeps_exiting", kubeletKeepsExiting},
	}
}

func scriptletPrintsAnError(w *world) {
	w.inScriptlet("post", "echo 'Error: nothing to migrate'; echo 'Error: no such group' >&2")
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func installHangs(w *world) {
	w.inScriptlet("post", "sleep 3600 || true")
	w.begin("--node", "rhel-0", "--install-timeout", "30s").reaches(`installing +installing`).endsWithin(time.Minute).exits(1).
		says(`30s of --install-timeout; it is waiting for process \d+ \(sleep\)`, "nothing was killed", "leave it cordoned")
	w.hostStatus().says(`Waits for +process \d+ \(sleep\)`)
	w.run(3, "abort", "--node", "rhel-0").says(`the host is installing, in process`)

	w.sh("rhel-0", "kill "+w.sh("rhel-0", "pgrep --full '^sleep 3600'"))
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

// shrink puts a directory on a file system of its own, with that much room left.
func (w *world) shrink(dir string, mebibytes int) {
	w.sh("rhel-0", fmt.Sprintf(`mkdir -p %[1]s; own=$(mktemp -d -p /mnt); mount -t tmpfs -o size=$(($(du -sm %[1]s | cut -f1) + %[2]d))m tmpfs $own
		cp -a %[1]s/. $own; mount --bind $own %[1]s`, dir, mebibytes))
}

func diskFillsInTheInstall(w *world) {
	w.shrink("/var/lib/rpm", 8)
	w.run(3, "--node", "rhel-0").says("not enough disk space: /var/lib/rpm")
	w.assertNeverTaken("rhel-0")
	w.sh("rhel-0", "umount /var/lib/rpm")

	w.shrink("/var/lib/rhel-upgrade", 200)
	w.shrink("/etc/containers", 1)
	stop := w.inScriptlet("post", "for dir in /var/lib/rhel-upgrade /etc/containers; do cat /dev/zero >$dir/filler; done 2>/dev/null; true")
	w.run(1, "--node", "rhel-0").says("no space left on device")
	w.sh("rhel-0", `grep '"phase": "failed"' /var/lib/rhel-upgrade/run.json; grep 'no space left' /var/lib/rhel-upgrade/run.json`)
	w.assertHeld(1)

	stop()
	w.sh("rhel-0", "rm /etc/containers/filler")
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func (w *world) failAnInstall() {
	mend := w.inScriptlet("pre", "exit 1")
	w.run(1, "--node", "rhel-0").says("failed at step install")
	mend()
}

func adminUpdatesInBetween(w *world) {
	w.failAnInstall()
	w.sh("rhel-0", "dnf -y -q upgrade --repo="+lab.RepoPatch+" openshift-clients")
	clients := w.sh("rhel-0", "rpm -q openshift-clients")
	tool := w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
	if now := w.sh("rhel-0", "rpm -q openshift-clients"); now != clients {
		w.t.Errorf("%s has gone back to %s", clients, now)
	}
	tool.says("openshift-clients has been updated to .* and stays")
}

func adminRecoversTheNode(w *world) {
	w.failAnInstall()
	w.run(0, "status").says("unfinished upgrade to 4.18 that failed: .*scriptlet failed")
	w.run(3, "abort", "--node", "rhel-0").says("not sound", "finish it with rhel-upgrade --node rhel-0")
	w.assertSchedulable("rhel-0", false)

	w.sh("rhel-0", "dnf -y -q upgrade --disablerepo="+lab.Repo419+" cri-o; rm -f /etc/rhel-upgrade.hold; systemctl start kubelet")
	w.admin("oc", "adm", "uncordon", "rhel-0")
	w.eventually("MCD has started again", func() bool { return len(w.history.DaemonStarts("rhel-0")) > 1 && observe.Ready(w.node("rhel-0")) })
	w.run(0, "status").says("RunUnfinished", "rhel-upgrade abort --node rhel-0")
	w.run(3, "--node", "rhel-1", "--wait-timeout", "2s").says("rhel-upgrade abort --node rhel-0")

	w.eventually("abort finds the node sound", func() bool { return w.begin("abort", "--node", "rhel-0").wait() == 0 })
	w.assertRecovered(0)
	w.sh("rhel-0", "grep -x /var/lib/kubelet /etc/selinux/fixfiles_exclude_dirs")

	w.run(0, "--node", "rhel-1", "--until", "drain")
	var report struct {
		Nodes []struct{ Node, Outcome string }
	}
	w.run(0, "abort", "--all", "-o", "json").decode(&report)
	if got := fmt.Sprint(report.Nodes); got != "[{rhel-0 unchanged} {rhel-1 aborted}]" {
		w.t.Errorf("abort reports %s", got)
	}
	if node := w.node("rhel-1"); node.Spec.Unschedulable || node.Annotations["rhel-upgrade/run"] != "" {
		w.t.Errorf("rhel-1 is left with %v", node.Annotations)
	}
}

func kubeletKeepsExiting(w *world) {
	const checkpoint = "/var/lib/kubelet/cpu_manager_state"
	w.inScriptlet("post", "echo nonsense >"+checkpoint)
	w.begin("--node", "rhel-0").reaches(`rhel-\d +checking`).endsWithin(2 * time.Minute).exits(1).says("kubelet.service keeps exiting: .*could not restore state from checkpoint")
	w.assertSchedulable("rhel-0", false)

	w.sh("rhel-0", "rm "+checkpoint+" "+lab.ScriptletHook+"; systemctl restart kubelet")
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}
