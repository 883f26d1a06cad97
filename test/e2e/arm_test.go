//go:build lab

package e2e

import (
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

func (w *world) rebootPlainly(node string) {
	w.excuseBoot(node)
	boot, starts := w.node(node).Status.NodeInfo.BootID, len(w.history.DaemonStarts(node))
	w.rebootHost(node)
	w.eventually(node+" is back", func() bool {
		return w.node(node).Status.NodeInfo.BootID != boot && len(w.history.DaemonStarts(node)) > starts
	})
}

func (w *world) setRelease(version string) {
	w.admin("oc", "patch", "clusterversion", "version", "--subresource=status", "--type=json", "-p", `[{"op":"replace","path":"/status/desired/version","value":"`+version+`"}]`)
}

func TestMainJobArmedNodesRideTheMCOsOwnReboot(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Paused, Nodes: 3})
	w.run(3, "--node", "rhel-0").says("pool worker is paused", "rhel-upgrade arm --to 4.18")
	w.assertNeverTaken("rhel-0")

	// Before the cluster is updated, the next release can be planned and armed for.
	w.setRelease("4.17.9")
	w.run(0, "plan", "--to", "4.18", "--node", "rhel-0").says(`Install +afterburn`, `Upgrade +openshift-kubelet`)
	w.run(0, "arm", "--to", "4.18", "--node", "rhel-0")
	w.setRelease("4.18.3")
	w.run(0, "disarm", "--node", "rhel-0")
	w.assertNoTraces("rhel-0")
	if armed := w.node("rhel-0").Annotations["rhel-upgrade/armed"]; armed != "" {
		t.Errorf("still marked as armed: %s", armed)
	}

	// Errata are on offer everywhere, but only rhel-2 asks for them.
	w.run(3, "gate", "--to", "4.18").says("NodeNotArmed", "rhel-upgrade arm --to 4.18")
	plan := w.home("minor.json")
	w.run(0, "plan", "--to", "4.18", "--pool", "worker", "--enable-repo", lab.RepoErrata, "--no-os-updates", "--save", plan)
	w.run(0, "arm", "--plan", plan)
	w.run(0, "gate", "--to", "4.18")
	w.run(0, "arm", "--to", "4.18", "--node", "rhel-2", "--enable-repo", lab.RepoErrata, "--os-updates")
	w.run(0, "status").says(`rhel-1 .*armed`)
	if said := w.run(3, "plan", "--node", "rhel-1").says("the node is armed", "unpause").stdout.String(); strings.Contains(said, "rhel-upgrade arm") {
		t.Error("the plan says to arm an armed node")
	}
	packages := w.packages("rhel-0")
	w.rebootPlainly("rhel-0")
	if w.packages("rhel-0") != packages {
		t.Error("a plain reboot installed something")
	}

	w.check(w.StopProxy())
	w.patchPool(`{"paused":false}`)
	w.run(0, "gate", "--wait", "4m")
	for node, reboots := range map[string]int{"rhel-0": 2, "rhel-1": 1, "rhel-2": 2} {
		w.assertUpgraded(node, reboots)
		if cordons := w.history.Cordons(node); len(cordons) != 1 {
			t.Errorf("%s was drained %d times", node, len(cordons))
		}
	}
	if w.sh("rhel-1", "rpm -q systemd") == w.sh("rhel-2", "rpm -q systemd") {
		t.Error("the errata reached both nodes, or neither")
	}
	if strings.Contains(w.run(0, "status").stdout.String(), "armed") {
		t.Error("status still shows a node as armed")
	}
	w.check(w.StartProxy())
	w.run(3, "arm", "--to", "4.18", "--node", "rhel-1").says("already has a 4.18 config", "rhel-upgrade --node rhel-1")
}

func TestArmThatCannotInstallLetsTheBootGoOnAndKeepsTheReason(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1, Scenario: lab.Paused})
	w.run(0, "arm", "--to", "4.18", "--node", "rhel-0")
	w.sh("rhel-0", "truncate -s 1000 /var/lib/rhel-upgrade/staged/4.18/openshift-kubelet-*.rpm")
	packages := w.packages("rhel-0")
	w.patchPool(`{"paused":false}`)
	w.eventually("the unit has fired and removed itself", func() bool {
		return w.Boots("rhel-0") == 2 && !exists(w.NodePath("rhel-0", "/etc/systemd/system/rhel-upgrade-boot.service"))
	})
	w.eventually("CRI-O runs", func() bool { return w.OnNode(t.Context(), "rhel-0", "systemctl", "is-active", "crio").Run() == nil })
	if w.packages("rhel-0") != packages {
		t.Error("packages changed")
	}
	w.run(0, "plan", "--node", "rhel-0").says("armed for 4.18 but did not install.*openshift-kubelet")
	w.run(0, "--node", "rhel-0")
	w.assertUpgraded("rhel-0", 2)
}

func TestArmSaysSoWhenTheMCOsRebootComesFirst(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Paused, Nodes: 1})
	w.check(w.ThrottleProxy(300 << 10))
	arming := w.begin("arm", "--to", "4.18", "--node", "rhel-0").reaches(`downloading +downloading`)
	w.patchPool(`{"paused":false}`)
	w.eventually("the MCO has rebooted the node", func() bool { return w.Boots("rhel-0") == 2 })
	w.check(w.ThrottleProxy(0))
	arming.exits(3).says("too late to arm", "rhel-upgrade --node rhel-0")
	if armed := w.node("rhel-0").Annotations["rhel-upgrade/armed"]; armed != "" || exists(w.NodePath("rhel-0", "/var/lib/rhel-upgrade/arm.json")) {
		t.Errorf("the node is armed for a reboot that has passed: %s", armed)
	}
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(2)
}

func TestArmSaysSoWhenThatRebootIsSlow(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Paused, Nodes: 1})
	w.check(w.ThrottleProxy(300 << 10))
	w.check(w.HoldBoot("rhel-0", true))
	arming := w.begin("arm", "--to", "4.18", "--node", "rhel-0").reaches(`downloading +downloading`)
	w.patchPool(`{"paused":false}`)
	arming.exits(3).says("too late to arm", "rhel-upgrade --node rhel-0")
}

// An earlier release could leave this: it armed too late, or its boot-time unit could not read currentconfig.
func TestAnArmingThatMissedItsRebootDoesNotDisturbTheUpgrade(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Paused, Nodes: 1})
	w.run(0, "arm", "--to", "4.18", "--node", "rhel-0")
	w.sh("rhel-0", "systemctl disable rhel-upgrade-boot")
	w.patchPool(`{"paused":false}`)
	w.eventually("the MCO has rebooted the node", func() bool {
		return w.Boots("rhel-0") == 2 && w.OnNode(t.Context(), "rhel-0", "systemctl", "is-active", "ssh").Run() == nil
	})
	w.sh("rhel-0", "systemctl enable rhel-upgrade-boot")
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(2)
	if armed := w.node("rhel-0").Annotations["rhel-upgrade/armed"]; armed != "" {
		t.Errorf("still marked as armed: %s", armed)
	}
}
