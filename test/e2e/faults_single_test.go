//go:build lab

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"rhel-upgrade/test/lab"
)

func singleFaults() []fault {
	return []fault{
		{"api_server_restarts", apiServerRestarts}, {"proxy_fails_and_recovers", proxyFailsAndRecovers},
		{"disk_is_full", diskIsFull}, {"dnf_lock_is_held", dnfLockIsHeld}, {"scriptlet_fails", scriptletFails},
		{"budget_blocks_the_drain", budgetBlocksTheDrain}, {"reboot_status_is_lost", rebootStatusIsLost},
		{"node_does_not_come_back", nodeDoesNotComeBack}, {"somebody_uncordons", somebodyUncordons},
		{"mco_retargets", mcoRetargets}, {"mco_retargets_during_the_install", mcoRetargetsDuringTheInstall},
		{"mco_updates_without_a_reboot", mcoUpdatesWithoutAReboot}, {"cordon_is_lifted_in_the_drain", cordonIsLiftedInTheDrain},
		{"run_from_a_dead_machine", runFromADeadMachine}, {"questions_during_a_shutdown", questionsDuringAShutdown},
		{"reboot_is_refused", rebootIsRefused},
	}
}

// once is a hook that does something the first time only.
func (w *world) once(point, body string, more ...string) []string {
	return append([]string{"--node", "rhel-0", "--hook", point + "=" + w.script("once", "[ -e \"$0.done\" ] && exit\ntouch \"$0.done\"\n"+body)}, more...)
}

func (w *world) setBudget(maxUnavailable string) {
	w.admin("oc", "-n", lab.WorkloadNamespace, "patch", "pdb", lab.WorkloadName, "--type=merge", "-p", `{"spec":{"maxUnavailable":`+maxUnavailable+`}}`)
	w.eventually("the budget is observed", func() bool {
		generations := strings.Fields(w.admin("oc", "-n", lab.WorkloadNamespace, "get", "pdb", lab.WorkloadName, "-o", "jsonpath={.metadata.generation} {.status.observedGeneration}"))
		return generations[0] == generations[1]
	})
}

func (w *world) assertBackInService() {
	w.t.Helper()
	w.assertSchedulable("rhel-0", true)
	if w.Boots("rhel-0") != 1 || w.node("rhel-0").Annotations["rhel-upgrade/run"] != "" {
		w.t.Errorf("%d boots, annotations %v", w.Boots("rhel-0"), w.node("rhel-0").Annotations)
	}
	w.sh("rhel-0", "systemctl is-active kubelet; systemctl is-active crio; kubelet --version | grep v1.30")
}

func apiServerRestarts(w *world) {
	tool := w.begin("--node", "rhel-0").reaches(`draining +waiting`)
	w.check(w.RestartAPIServer())
	tool.exits(0)
	w.assertRecovered(1)
}

func proxyFailsAndRecovers(w *world) {
	w.check(w.ThrottleProxy(10 << 20))
	tool := w.begin("--node", "rhel-0").reaches(`downloading +downloading`)
	time.Sleep(time.Second)
	w.check(w.StopProxy())
	tool.reaches("trying again")
	w.check(w.ThrottleProxy(0))
	w.check(w.StartProxy())
	tool.exits(0)
	w.assertRecovered(1)
}

func diskIsFull(w *world) {
	w.sh("rhel-0", "mkdir -m 700 /var/lib/rhel-upgrade; mount -t tmpfs -o size=8m,mode=700 tmpfs /var/lib/rhel-upgrade")
	w.run(3, "--node", "rhel-0").says("not enough disk space")
	w.assertNeverTaken("rhel-0")
	w.sh("rhel-0", "umount /var/lib/rhel-upgrade")

	// And full only after the checks, where the packages go.
	fill := `ssh rhel-0 'mount -t tmpfs -o size=2g tmpfs /mnt; cp -a /usr/bin/. /mnt; mount -o remount,size=$(($(du -sk /mnt | cut -f1) + 4096))k /mnt; mount --bind /mnt /usr/bin'`
	w.run(1, w.once("pre-upgrade", fill)...).says("not enough disk space")
	w.eventually("the kubelet runs again", func() bool {
		return w.OnNode(w.t.Context(), "rhel-0", "systemctl", "is-active", "kubelet").Run() == nil
	})
	w.assertBackInService()
	w.sh("rhel-0", "mount -o remount,size=2g /mnt")
	w.sh("rhel-0", "umount -l /usr/bin")
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func dnfLockIsHeld(w *world) {
	hold := `ssh rhel-0 "systemd-run --unit=other-dnf sh -c 'echo \$\$\$\$ >/var/lib/dnf/rpmdb_lock.pid; exec sleep 600'"`
	w.run(1, w.once("pre-upgrade", hold)...).says(`process \d+ \(sleep\) holds the package manager's lock`)
	w.assertBackInService()
	tool := w.begin("--node", "rhel-0").reaches(`planning +waiting for process`)
	w.assertSchedulable("rhel-0", true)
	w.sh("rhel-0", "systemctl stop other-dnf")
	tool.exits(0)
	w.assertRecovered(1)
}

func scriptletFails(w *world) {
	hook := w.write(w.NodePath("rhel-0", lab.ScriptletHook), "#!/bin/sh\nexit 1\n", 0o755)
	evidence := filepath.Join(w.Home(), "evidence")
	w.run(1, "--node", "rhel-0", "--evidence-dir", evidence).says("failed at step install", "scriptlet failed", "leave it cordoned")
	w.assertSchedulable("rhel-0", false)
	if w.Boots("rhel-0") != 1 {
		w.t.Error("a half-installed node was rebooted")
	}
	for _, name := range []string{"snapshot.json", "kubelet.log", "crio.log", "dnf.log"} {
		files, _ := filepath.Glob(filepath.Join(evidence, "rhel-0-*", name))
		if len(files) != 1 {
			w.t.Fatalf("the evidence has %d of %s", len(files), name)
		}
		if name == "snapshot.json" {
			w.run(3, "gate", "--from", files[0]).says("NodeCordoned")
		}
	}
	w.check(os.Remove(hook))
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func budgetBlocksTheDrain(w *world) {
	w.setBudget("0")
	w.run(3, "--node", "rhel-0").says("Budget workload/web allows no eviction")
	w.assertNeverTaken("rhel-0")
	w.run(1, "--node", "rhel-0", "--try-blocked-drain", "--drain-timeout", "2s").says(`drain ran out of time.*pod workload/web-.*budget web`)
	w.assertBackInService()
	if w.history.Serving("rhel-0") != 2 {
		w.t.Error("a pod was evicted against its budget")
	}
	tool := w.begin("--node", "rhel-0", "--try-blocked-drain").reaches(`draining +waiting`)
	w.setBudget("1")
	tool.exits(0)
	w.assertRecovered(1)
}

func rebootStatusIsLost(w *world) {
	w.check(w.SetSlowStop("rhel-0", false))
	reached, release := w.stallInstall()
	tool := w.begin("--node", "rhel-0")
	reached()
	w.check(w.CutSSH("rhel-0", true))
	release()
	w.eventually("the host has rebooted unseen", func() bool { return w.Boots("rhel-0") == 2 })
	w.check(w.CutSSH("rhel-0", false))
	tool.exits(0)
	w.assertRecovered(1)
}

// A run meets the end of systemd only by chance, so this asks the host side without a pause, for as long as it lives.
func questionsDuringAShutdown(w *world) {
	const askAndReboot = `: >/root/answers
		(yes '{"op":"facts"}' | /root/tool host agent & until grep -q result /root/answers; do sleep 0.1; done; systemctl reboot) >>/root/answers 2>&1 &`
	w.copyToolToHost()
	for boot := 2; boot <= 6; boot++ {
		w.excuseBoot("rhel-0")
		w.sh("rhel-0", askAndReboot)
		w.eventually("the host has booted", func() bool { return w.Boots("rhel-0") == boot && w.unitIs("active", "multi-user.target") })
		w.awaitReportOfThisBoot("rhel-0")
		if _, failure, failed := strings.Cut(w.read(w.NodePath("rhel-0", "/root/answers")), `{"problem":`); failed {
			w.t.Errorf("the shutdown was reported as a failure: %.200s", failure)
		}
	}
}

func nodeDoesNotComeBack(w *world) {
	w.check(w.HoldBoot("rhel-0", true))
	w.run(1, "--all", "--reboot-timeout", "5s").says("did not come back", "rhel-1: not started")
	w.assertSchedulable("rhel-0", false)
	w.assertNeverTaken("rhel-1")
	w.check(w.HoldBoot("rhel-0", false))
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func rebootIsRefused(w *world) {
	w.sh("rhel-0", "systemctl -q mask --runtime reboot.target")
	w.run(1, "--node", "rhel-0").says("refused the reboot").neverSays("did not come back")
	w.assertSchedulable("rhel-0", false)
	w.sh("rhel-0", "systemctl is-enabled rhel-upgrade-boot; systemctl -q unmask --runtime reboot.target")
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func somebodyUncordons(w *world) {
	const refill = `oc adm uncordon rhel-0; oc -n workload scale deployment web --replicas=6; oc -n workload rollout status deployment web`
	w.run(0, w.once("pre-upgrade", refill)...)
	if cordons := w.history.Cordons("rhel-0"); len(cordons) != 2 || cordons[1].Drained.IsZero() {
		w.t.Errorf("the node was not cordoned and drained again: %v", cordons)
	}
	w.assertRecovered(1)
}

func cordonIsLiftedInTheDrain(w *world) {
	w.setBudget("0")
	tool := w.begin("--node", "rhel-0", "--try-blocked-drain").reaches(`draining +waiting`)
	w.admin("oc", "adm", "uncordon", "rhel-0")
	w.eventually("the node is cordoned again", func() bool { return len(w.history.Cordons("rhel-0")) == 2 })
	w.setBudget("1")
	tool.exits(0)
	w.assertRecovered(1)
}

// retargetTo does what an MCO up to 4.12 may: it picks a node although that is cordoned.
func (w *world) retargetTo(render func(pool string) (string, error)) string {
	w.patchPool(`{"paused":true}`)
	config, err := render("worker")
	w.check(err)
	w.admin("oc", "annotate", "node", "rhel-0", "--overwrite", "machineconfiguration.openshift.io/desiredConfig="+config)
	return config
}

func (w *world) assertAtConfig(config string, reboots int) {
	w.assertRecovered(reboots)
	if got := w.node("rhel-0").Annotations["machineconfiguration.openshift.io/currentConfig"]; got != config {
		w.t.Errorf("the node is at %s, want %s", got, config)
	}
}

func mcoRetargets(w *world) {
	tool, goOn := w.beginHeldAt("pre-upgrade")
	config := w.retargetTo(w.Retarget)
	goOn()
	tool.exits(0)
	w.assertAtConfig(config, 2) // the MCO's reboot and ours
}

func mcoRetargetsDuringTheInstall(w *world) {
	reached, release := w.stallInstall()
	tool := w.begin("--node", "rhel-0")
	reached()
	config := w.retargetTo(w.Retarget)
	release()
	tool.exits(0)
	w.assertAtConfig(config, 2) // the MCO's reboot and ours
}

// The Lease of a run on another machine says nothing of whether it lives, so the next run waits for it to expire.
func runFromADeadMachine(w *world) {
	tool := w.beginProgram(nil, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "rhel-upgrade", "--node", "rhel-0").reaches(`draining +waiting`)
	tool.signal(os.Kill)
	tool.wait()
	w.run(0, "--node", "rhel-0").says("which is working on this node")
	w.assertRecovered(1)
}
