//go:build lab

package e2e

import (
	"fmt"
	"slices"
	"testing"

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

func TestErrataAreRolledBackWithTheRepositoriesGone(t *testing.T) {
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
	w.run(3, "rollback", "--all", "--allow-downgrade", "selinux-policy", "-o", "json").says("keeps no earlier packages").decode(&report)
	if got := fmt.Sprint(report.Nodes); got != "[{rhel-1 refused} {rhel-0 rolled-back}]" {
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
	}
	for _, step := range stepsToCut {
		for _, cut := range cuts {
			if slices.Contains([]string{"drain", "install", "reboot", "confirm"}, step.name) {
				faults = append(faults, fault{"rollback_" + cut.name + "_at_" + step.name, func(w *world) {
					before := w.packages("rhel-0")
					w.run(0, patching("--node", "rhel-0")...)
					w.check(w.StopProxy())
					w.assertRolledBack(before, cutAt(w, step, cut, "rollback", "--node", "rhel-0"))
				}})
			}
		}
	}
	return faults
}

func unitFailsAfterTheReboot(w *world) {
	for name, program := range map[string]string{"site-agent": obsoleted, "long-broken": "/usr/bin/false"} {
		w.write(w.NodePath("rhel-0", "/etc/systemd/system/"+name+".service"),
			"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart="+program+"\n[Install]\nWantedBy=multi-user.target\n", 0o644)
	}
	w.sh("rhel-0", "systemctl enable --now site-agent; systemctl enable long-broken; ! systemctl start long-broken")
	w.run(1, patching("--node", "rhel-0")...).says("Cause +site-agent.service ran before the install and has failed now", "go back with rhel-upgrade rollback --node rhel-0")
	w.assertSchedulable("rhel-0", false)
	w.run(3, "abort", "--node", "rhel-0").says("or roll it back with")
	w.run(3, "rollback", "--discard", "--node", "rhel-0").says("unfinished")
	w.eventually("the node is Ready", func() bool { return len(w.history.DaemonStarts("rhel-0")) > 1 })
	w.run(1, "--node", "rhel-0").says("site-agent.service ran before")

	w.run(0, "--node", "rhel-0", "--ignore-unit", "site-agent")
	w.run(0, "rollback", "--discard", "--node", "rhel-0").says("discarded")
	w.sh("rhel-0", "! test -e /var/lib/rhel-upgrade")
	w.assertRecovered(1)
	w.run(3, "rollback", "--node", "rhel-0").says("keeps no earlier packages")
}

func daemonSetStaysAway(w *world) {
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
      volumes: [{name: hook, hostPath: {path: `+obsoleted+`, type: File}}]
      containers: [{name: agent, image: "`+w.Images().Workload+`", imagePullPolicy: IfNotPresent, volumeMounts: [{name: hook, mountPath: /hook}]}]
`, 0o644))
	w.admin("oc", "-n", "default", "rollout", "status", "daemonset", "site-agent", "--timeout", "2m")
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
	w.run(0, "rollback", "--node", "rhel-0", "--dry-run").says(`Downgrade +systemd`)
	w.run(0, patching("--node", "rhel-0", "--no-rollback")...)
	w.run(3, "rollback", "--node", "rhel-0").says("keeps no earlier packages")
	w.sh("rhel-0", "! test -e /var/lib/rhel-upgrade")
	w.assertRecovered(2)
}
