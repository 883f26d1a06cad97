//go:build lab

package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"rhel-upgrade/test/lab"
)

func TestASickCanaryStopsThePool(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current, MaxUnavailable: 2})
	w.addDaemonSet("/etc/hostname")
	before := w.packages("rhel-1")
	patch := withErrata("--pool", "worker", "--advisory", ofUnzip, "--soak")
	tool := w.begin(append(patch, "10m")...).reaches("watching this canary")
	w.sh("rhel-0", "crictl stop $(crictl ps -q --name agent)")
	tool.exits(1).says("rhel-0: failed at step soak", "crash in pod site-agent", "go back with rhel-upgrade rollback --node rhel-0", "rhel-1: not started")
	if w.packages("rhel-1") != before || len(w.history.Cordons("rhel-1")) > 0 {
		t.Fatal("another node was started")
	}

	w.admin("oc", "-n", "default", "delete", "pod", "--field-selector", "spec.nodeName=rhel-0")
	const soak = 10 * time.Second
	again := time.Now()
	w.run(0, append(patch, soak.String())...).says(`rhel-0 +watching`)
	if waited := w.history.Cordons("rhel-1")[0].Start.Sub(again); waited < soak {
		t.Errorf("the second run took the next node after %s", waited)
	}
	for i := range 2 {
		w.assertUpgraded(rhel(i), 1)
		if w.node(rhel(i)).Annotations["rhel-upgrade/watch"] != "" {
			t.Errorf("%s still owes a soak", rhel(i))
		}
	}
}

func TestWorkloadsRecoverBeforeTheNextNode(t *testing.T) {
	w := start(t, lab.Options{})
	restricted := w.kubeconfigOfTheRole(w.read(manifests + "rbac.yaml"))
	w.deploy("ledger", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [rhel-0]}]}]}}}")
	w.admin("oc", "patch", "node", "rhel-0", "-p", `{"spec":{"taints":[{"key":"site","effect":"NoSchedule"}]}}`)
	upgrade := []string{restricted, "--pool", "worker", "--wait-for-workloads"}
	w.run(1, append(upgrade, "--wait-timeout", "10s")...).says(`its workloads are not: ReplicaSet workload/ledger-\w+ \(0 of 1 pods Ready\)`)
	w.assertSchedulable("rhel-0", true)
	w.assertNeverTaken("rhel-1")

	// With the optional rights, a workload that has been scaled down is not waited for.
	tool := w.begin(append(upgrade, "--until", "claim")...).reaches("waiting for ReplicaSet workload/ledger")
	w.inWorkload("scale", "deployment", "ledger", "--replicas=0")
	w.admin("oc", "apply", "-f", manifests+"rbac-optional.yaml")
	tool.exits(0).says("rhel-1: stopped after step claim")
}

func TestStopReachesARunFromAnotherProcess(t *testing.T) {
	w := start(t, lab.Options{Nodes: 3})
	w.run(0, "stop", "--all").says("No run is at work on rhel-0, rhel-1, rhel-2")
	reached, release := w.stallInstall()
	tool := w.begin("--pool", "worker", "--reason", "CHG-9")
	reached()
	const who = `upgrade on rhel-0, rhel-1, rhel-2, by system:admin, from root@admin, since 20.*\s*.*pid \d+.*reason: CHG-9`
	w.run(0, "status").says("Running: " + who)
	w.assertMetrics(`rhel_upgrade_run_alive{node="rhel-0"} 1`, `rhel_upgrade_run_age_seconds{node="rhel-0",pool="worker"}`)
	w.run(0, w.kubeconfigOfTheRole(w.read(manifests+"rbac.yaml")), "stop", "--pool", "worker", "--reason", "storage is slow").says("Reached: " + who)
	release()
	tool.exits(3).says("rhel-2: stopped by system:serviceaccount:rhel-upgrade:rhel-upgrade, from .*: storage is slow")
	w.assertUpgraded("rhel-0", 1)
	w.assertSchedulable("rhel-0", true)
	w.assertNeverTaken("rhel-1")
	w.assertNeverTaken("rhel-2")

	// A later run goes ahead. One that is frozen looks as one that died on another machine does.
	tool = w.begin("--node", "rhel-1").reaches(`rhel-1 +installing`)
	tool.signal(syscall.SIGSTOP)
	defer tool.signal(syscall.SIGKILL)
	w.run(0, "stop", "--node", "rhel-1").says("Abandoned: upgrade on rhel-1").never("Reached")
	w.eventually("status has given the run up", func() bool {
		time.Sleep(2 * time.Second)
		return strings.Contains(w.admin("rhel-upgrade", "status"), "Abandoned: upgrade on rhel-1, by system:admin")
	})
	w.assertMetrics(`rhel_upgrade_run_alive{node="rhel-1"} 0`, `rhel_upgrade_kubelet_skew_minors{node="rhel-2",os="rhel",pool="worker"} 1`,
		`rhel_upgrade_gate_passed{pool="master"} 1`, `rhel_upgrade_gate_passed{pool="worker"} 0`, `rhel_upgrade_findings{code="NodeCordoned",severity="blocker"} 1`)
}

func (w *world) assertMetrics(samples ...string) {
	w.t.Helper()
	metrics := w.admin("sh", "-ec", "rhel-upgrade status -o prometheus >~/metrics; promtool check metrics <~/metrics; cat ~/metrics")
	for _, sample := range samples {
		if !strings.Contains(metrics, "\n"+sample) {
			w.t.Errorf("no %s in\n%s", sample, metrics)
		}
	}
}

func TestAnsibleFinishesANodeAndHeedsAStop(t *testing.T) {
	w := start(t, lab.Options{})
	upgrade := []string{"-i", w.inventory(w.hookVariables()[3]), playbooks + "upgrade.yml"}
	reached, release := w.stallInstall()
	play := w.beginPlay(upgrade...)
	reached()
	w.run(0, "stop", "--all").says("Reached: upgrade on rhel-0")
	release()
	play.exits(2).says("worker-1.*stopped by system:admin")
	w.assertUpgraded("rhel-0", 1)
	w.assertNeverTaken("rhel-1")

	play = w.beginPlay(append(upgrade, "-e", "rhel_upgrade_args=--soak=10m")...).reaches("watching this canary")
	w.run(0, "stop", "--all")
	play.exits(2)
	w.run(0, "status").says("Abandoned: upgrade on rhel-1")
	if log := w.read(w.home("hooks.log")); strings.Count(log, "post_upgrade worker-0") != 1 || strings.Count(log, "post_upgrade worker-1") != 1 {
		t.Errorf("the hooks saw\n%s", log)
	}
}
