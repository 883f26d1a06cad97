//go:build lab

package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rhel-upgrade/test/lab"
)

// The patch release takes this program away, and has an SELinux policy that Red Hat does not support going back from.
const obsoleted = "/usr/libexec/oci/hooks.d/oci-umount"

func patching(more ...string) []string {
	return append([]string{"--enable-repo", lab.RepoPatch, "--exclude", "selinux-policy*"}, more...)
}

// assertRolledBack compares the host with what w.packages gave before its upgrade.
func (w *world) assertRolledBack(before string, reboots int) {
	w.t.Helper()
	if diff := cmp.Diff(before, w.packages("rhel-0")); diff != "" {
		w.t.Errorf("rpm -qa is not as it was:\n%s", diff)
	}
	w.sh("rhel-0", "test -x "+obsoleted+"; ! test -e /usr/bin/conmonrs")
	w.assertRecovered(reboots)
}

func TestMainJobErrataAreRolledBackWithTheRepositoriesGone(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	before := w.packages("rhel-0")
	errata := []string{"--node", "rhel-0", "--enable-repo", lab.RepoErrata + "," + lab.RepoPatch}
	withdrawn := append(slices.Clone(errata), "--dry-run", "--disable-repo", lab.RepoBase)
	w.run(0, withdrawn...).says("no rollback will be possible: no enabled repository still offers")
	w.run(3, append(withdrawn, "--require-rollback")...).says("no rollback would be possible")
	w.run(3, append(errata, "--dry-run", "--rollback-on-failure")...).says(`Rollback +possible; the earlier packages take \d+\.\d MiB`, "--allow-downgrade selinux-policy")
	w.run(0, append(errata, "--require-rollback")...)
	w.sh("rhel-0", "rpm -q conmon-rs kernel-4.18.0-553.30.1.el8_10 && ! rpm -q oci-umount")
	patched := w.packages("rhel-0")

	w.check(w.StopProxy())
	w.sh("rhel-0", "rm -r /etc/yum.repos.d/* /var/cache/dnf")
	w.hostStatus().says(`Rollback +possible`)
	w.run(3, "rollback", "--node", "rhel-0").says("would downgrade selinux-policy, which Red Hat does not support")
	w.onTerminal("n", "rhel-upgrade rollback --node rhel-0 --allow-downgrade selinux-policy").exits(3).says("roll back, with one drain", `Downgrade +cri-o`, `Erase +kernel`, "not confirmed")
	if w.packages("rhel-0") != patched || len(w.history.Cordons("rhel-0")) != 1 {
		t.Fatal("the node was taken without consent")
	}

	var report struct {
		Nodes []struct{ Node, Outcome string }
	}
	w.run(3, "rollback", "--node", "rhel-1").says("keeps no earlier packages")
	w.run(0, "rollback", "--all", "--allow-downgrade", "selinux-policy", "-o", "json").decode(&report)
	if got := fmt.Sprint(report.Nodes); got != "[{rhel-1 unchanged} {rhel-0 rolled-back}]" {
		t.Errorf("rollback reports %s", got)
	}
	w.assertRolledBack(before, 2)
	w.run(0, "verify", "--node", "rhel-0")
	w.run(0, "gate")

	w.run(0, "rollback", "--node", "rhel-0").says("unchanged")
	w.assertRolledBack(before, 2)
}

// patchFaults start from an up-to-date cluster.
func patchFaults() []fault {
	faults := []fault{
		{"unit_fails_after_the_reboot", unitFailsAfterTheReboot}, {"daemonset_stays_away", daemonSetStaysAway},
		{"failed_install_goes_back", failedInstallGoesBack}, {"way_back_is_forgone", wayBackIsForgone},
		{"second_attempt_fails_too", secondAttemptFailsToo}, {"packages_change_after_staging", packagesChangeAfterStaging},
		{"rollback_fails_and_the_cluster_moves_on", rollbackFailsAndTheClusterMovesOn}, {"units_are_slow_or_crash", unitsAreSlowOrCrash},
	}
	for _, step := range stepsToCut {
		for _, cut := range cuts {
			if slices.Contains([]string{"drain", "install", "reboot", "confirm"}, step.name) {
				faults = append(faults, fault{"rollback_" + cut.name + "_at_" + step.name, func(w *world) {
					before := w.packages("rhel-0")
					w.run(0, patching("--node", "rhel-0")...)
					w.admin("oc", "-n", lab.WorkloadNamespace, "scale", "deployment", lab.WorkloadName, "--replicas=6")
					w.admin("oc", "-n", lab.WorkloadNamespace, "rollout", "status", "deployment", lab.WorkloadName)
					w.check(w.StopProxy())
					reboots := cutAt(w, step, cut, "rollback", "--node", "rhel-0")
					if cut.name == "power_cut" && step.name == "install" {
						reboots++ // the boot that finishes the install is still on the new kernel
					}
					w.assertRolledBack(before, reboots)
				}})
			}
		}
	}
	return faults
}

const oneShot = "Type=oneshot\nRemainAfterExit=yes\nExecStart="

func (w *world) addUnit(name, service string) {
	w.write(w.NodePath("rhel-0", "/etc/systemd/system/"+name+".service"), "[Service]\n"+service+"\n[Install]\nWantedBy=multi-user.target\n", 0o644)
	w.sh("rhel-0", "systemctl enable "+name+"; systemctl start "+name+" || true")
}

func unitFailsAfterTheReboot(w *world) {
	w.addUnit("site-agent", oneShot+obsoleted)
	w.addUnit("long-broken", oneShot+"/usr/bin/false")
	w.run(1, patching("--node", "rhel-0")...).says("Cause +site-agent.service ran before the install and has failed now", "go back with rhel-upgrade rollback --node rhel-0")
	w.assertSchedulable("rhel-0", false)
	w.run(3, "abort", "--node", "rhel-0").says("or roll it back with")
	w.run(3, "rollback", "--discard", "--node", "rhel-0").says("unfinished")
	w.eventually("the node is Ready", func() bool { return len(w.history.DaemonStarts("rhel-0")) > 1 })
	w.run(1, "--node", "rhel-0").says("site-agent.service ran before")

	w.run(0, "--node", "rhel-0", "--ignore-unit", "site-agent")
	w.run(0, "rollback", "--discard", "--node", "rhel-0").says("discarded")
	w.assertKeepsOnlyItsHistory("rhel-0")
	w.assertRecovered(1)
	w.run(3, "rollback", "--node", "rhel-0").says("keeps no earlier packages")
}

// addDaemonSet gives every RHEL node a pod, which cannot start without a file of the host's.
func (w *world) addDaemonSet(needs string) {
	w.admin("oc", "create", "-f", w.write(w.home("set.yaml"), `
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: site-agent, namespace: default}
spec:
  selector: {matchLabels: {app: site-agent}}
  template:
    metadata: {labels: {app: site-agent}}
    spec:
      nodeSelector: {node.openshift.io/os_id: rhel}
      automountServiceAccountToken: false
      dnsPolicy: Default
      volumes: [{name: hook, hostPath: {path: `+needs+`, type: File}}]
      containers: [{name: agent, image: "`+w.Images().Workload+`", imagePullPolicy: IfNotPresent, volumeMounts: [{name: hook, mountPath: /hook}]}]
`, 0o644))
	w.admin("oc", "-n", "default", "rollout", "status", "daemonset", "site-agent", "--timeout", "2m")
}

func daemonSetStaysAway(w *world) {
	w.addDaemonSet(obsoleted)
	before, other := w.packages("rhel-0"), w.packages("rhel-1")
	w.run(1, patching("--all", "--rollback-on-failure", "--reboot-timeout", "1m")...).
		says("still waiting for pod site-agent-.* of DaemonSet default/site-agent", "rhel-0 +failed, rolled back", "rhel-1: not started")
	w.assertRolledBack(before, 2)
	w.admin("oc", "-n", "default", "wait", "pod", "--all", "--for=condition=Ready", "--timeout=0")
	if w.packages("rhel-1") != other || len(w.history.Cordons("rhel-1")) > 0 {
		w.t.Error("another node was started")
	}
}

func failedInstallGoesBack(w *world) {
	before := w.packages("rhel-0")
	w.inScriptlet("pre", "rm $0; exit 1")
	var report struct {
		Nodes []struct {
			Outcome, Step, State string
			RolledBack           bool
		}
	}
	w.run(1, patching("--node", "rhel-0", "--rollback-on-failure", "-o", "json")...).says("scriptlet failed").decode(&report)
	if got := fmt.Sprint(report.Nodes); got != "[{failed install in service true}]" {
		w.t.Errorf("the run reports %s", got)
	}
	w.assertRolledBack(before, 1)
}

// What the upgrade before kept would lead to a mixture that the host has never had.
func wayBackIsForgone(w *world) {
	w.run(0, "--node", "rhel-0", "--enable-repo", lab.RepoErrata)
	w.run(0, "rollback", "--node", "rhel-0", "--dry-run").says(`Downgrade +systemd`, `Undoes +change \w{12}, of \d{4}`)
	w.run(0, append([]string{"stage"}, patching("--node", "rhel-0")...)...)
	w.run(3, "rollback", "--all", "--dry-run").says("the latest upgrade is only staged on this node")
	w.run(0, "rollback", "--node", "rhel-0", "--dry-run").says("stage or arm it again")
	w.run(0, patching("--node", "rhel-0", "--no-rollback")...)
	w.run(3, "rollback", "--node", "rhel-0").says("keeps no earlier packages")
	w.assertKeepsOnlyItsHistory("rhel-0")
	w.assertRecovered(2)
}

func secondAttemptFailsToo(w *world) {
	w.addUnit("site-agent", oneShot+obsoleted)
	before := w.packages("rhel-0")
	w.run(1, patching("--node", "rhel-0")...)
	w.run(1, "--node", "rhel-0", "--enable-repo", lab.RepoErrata).says("site-agent.service ran before")
	w.sh("rhel-0", "rpm -q tar-1.30-10.el8_10")
	w.run(0, "rollback", "--node", "rhel-0")
	w.assertRolledBack(before, 3)

	w.sh("rhel-0", "systemctl stop kubelet")
	w.excuseBoot("rhel-0")
	w.run(0, "rollback", "--node", "rhel-0", "--reboot-timeout", "1m")
	w.assertRolledBack(before, 4)
}

func packagesChangeAfterStaging(w *world) {
	tool, goOn := w.beginHeldAt("pre-cordon", patching()...)
	w.sh("rhel-0", "dnf -y -q upgrade --repo="+lab.RepoPatch+" openshift-clients")
	before := w.packages("rhel-0")
	goOn()
	tool.exits(0)
	w.run(0, "rollback", "--node", "rhel-0")
	w.assertRolledBack(before, 2)
}

func rollbackFailsAndTheClusterMovesOn(w *world) {
	w.run(0, patching("--node", "rhel-0")...)
	w.inScriptlet("pre", "exit 1")
	w.run(1, "rollback", "--node", "rhel-0").says("scriptlet failed")
	w.run(3, "--node", "rhel-0").says("finish it with rhel-upgrade rollback")
	w.setRelease("4.19.1")
	w.run(0, "rollback", "--node", "rhel-0", "--exclude", "cri-o,conmon-rs,oci-umount").says("unfinished install of 4.18 comes first")
	w.sh("rhel-0", "rpm -q cri-o-1.31.5-3.rhaos4.18.el8; rpm -q openshift-clients | grep 202502260000")
	w.assertUpgraded("rhel-0", 2)
	w.assertSchedulable("rhel-0", true)
}

// The drop-in is like the one that the operator gives a kubelet on bare metal.
func unitsAreSlowOrCrash(w *world) {
	w.write(w.NodePath("rhel-0", "/etc/systemd/system/kubelet.service.d/wait.conf"),
		"[Service]\nRestartSec=3\nExecCondition=/bin/sh -c 'test -e /run/dns-is-set-up || exit 255'\n", 0o644)
	w.addUnit("site-agent", "Restart=always\nRestartSec=1\nExecStart=/bin/sh -c '"+obsoleted+" && sleep infinity; sleep 8; exit 1'")
	tool := w.begin(patching("--node", "rhel-0")...).reaches(`rhel-\d +checking`)
	time.Sleep(40 * time.Second) // longer than a kubelet that keeps exiting is given
	w.sh("rhel-0", "touch /run/dns-is-set-up")
	tool.reaches("waiting for site-agent.service to start")
	time.Sleep(15 * time.Second)
	w.assertSchedulable("rhel-0", false)

	w.sh("rhel-0", "mkdir -p $(dirname "+obsoleted+"); ln -s /usr/bin/true "+obsoleted)
	tool.exits(0)
	w.assertRecovered(1)
}
