//go:build lab

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

func TestMainJobGateSaysNoUntilTheKubeletsAreUpgraded(t *testing.T) {
	w := start(t, lab.Options{})
	if updated := w.admin("oc", "get", "machineconfigpool", "worker", "-o", `jsonpath={.status.conditions[?(@.type=="Updated")].status}`); updated != "True" {
		t.Fatalf("the pool's Updated condition is %q", updated)
	}
	w.assertTheOperatorsKernelArgumentsAreNotReported()
	w.run(3, "gate").says("KubeletBehind")
	w.run(3, "gate", "--wait", "1s").says(`waiting for: KubeletBehind \(rhel-0, rhel-1\)`)
	w.run(0, "gate", "--pool", "master")
	saved := filepath.Join(w.Home(), "snapshot.json")
	live := w.run(0, "-o", "json", "status", "--save", saved).stdout.String()
	if offline := w.run(3, "gate", "--from", saved, "-o", "json").stdout.String(); offline != live {
		t.Errorf("the saved snapshot gives\n%s\nand the cluster\n%s", offline, live)
	}

	waiting, watching := w.begin("gate", "--wait", "5m").reaches("waiting for"), w.begin("status", "--watch")
	w.check(w.RestartAPIServer())
	w.run(0, "--all")
	waiting.exits(0)
	w.run(0, "gate")
	w.eventually("status --watch shows the pass", func() bool { return strings.Contains(watching.stdout.String(), "Passed") })
	watching.signal(os.Interrupt)
	watching.exits(0).says("Not passed", "Cordoned")
	if most := w.history.MostUnavailable(); most != 1 {
		t.Errorf("%d nodes were unavailable at once", most)
	}
}

// It only reads, so it shares the lab of the gate's test.
func (w *world) assertTheOperatorsKernelArgumentsAreNotReported() {
	config := w.node("rhel-0").Annotations["machineconfiguration.openshift.io/currentConfig"]
	if arguments := w.admin("oc", "get", "machineconfig", config, "-o", "jsonpath={.spec.kernelArguments}"); !strings.Contains(arguments, "cgroup_no_v1") {
		w.t.Fatalf("the config has none of the operator's: %s", arguments)
	}
	saved := w.home("snapshot.json")
	if said := w.run(0, "status", "--save", saved).stdout.String() + w.run(0, "status", "--from", saved).stdout.String(); strings.Contains(said, "ConfigIgnoredOnRHEL") {
		w.t.Error("the operator's own arguments were reported")
	}
}

func TestMainJobVerifyNamesTheDriftAndRepairMendsItWithoutAReboot(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Drift})
	wrong := w.read(w.NodePath("rhel-0", storageConf))
	w.sh("rhel-0", "echo >>/var/lib/kubelet/config.json; sed -i 's/^NO_PROXY=/&x,/' /etc/mco/proxy.env; systemctl restart crio")
	w.run(3, "gate").says("NodeConfigDrift", "rhel-upgrade repair --node rhel-0")
	found := w.run(3, "verify", "--pool", "worker").says(
		"rhel-0: 3 differences", `storage\.conf.*containers-common`, `\+# As packaged`, "config.json", "proxyuser:xxxxx@", "rhel-1: matches")
	if strings.Contains(found.stdout.String(), `"auths"`) {
		t.Error("verify showed the pull secret")
	}
	w.assertNoTraces("rhel-0")

	boot := w.node("rhel-0").Status.NodeInfo.BootID
	w.run(0, "repair", "--node", "rhel-0").says(`crio\.service started while /etc/containers/storage\.conf was wrong`)
	if node := w.node("rhel-0"); node.Annotations[mcoState] != "Done" || node.Status.NodeInfo.BootID != boot || w.Boots("rhel-0") != 1 || len(w.history.Cordons("rhel-0")) > 0 {
		t.Errorf("after the repair: %v, %d boots", node.Annotations, w.Boots("rhel-0"))
	}
	if kept := w.sh("rhel-0", "cat /var/lib/rhel-upgrade/replaced/*"+storageConf); kept != strings.TrimSpace(wrong) {
		t.Errorf("the copy is %q", kept)
	}
	w.run(0, "verify", "--all")
	w.run(0, "gate")

	// An upgrade that finds only drift mends it in place too.
	w.sh("rhel-0", "echo >>"+storageConf)
	w.eventually("MCD is Degraded again", func() bool { return w.node("rhel-0").Annotations[mcoState] == "Degraded" })
	w.run(0, "--node", "rhel-0")
	if w.node("rhel-0").Annotations[mcoState] != "Done" || len(w.history.Cordons("rhel-0")) > 0 {
		t.Error("the upgrade did not mend the drift in place")
	}

	// CoreOS may be read, but is neither changed nor left with anything.
	w.sh("rhel-1", "touch /run/ostree-booted; echo >>"+storageConf)
	w.run(3, "verify", "--node", "rhel-1").says("storage.conf", "by hand")
	w.run(3, "repair", "--node", "rhel-1").says("ostree")
	w.assertNoTraces("rhel-1")
}
