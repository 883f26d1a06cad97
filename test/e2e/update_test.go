//go:build lab

package e2e

import (
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

const repositoriesOfTheUpdate = lab.RepoUpdate + "," + lab.RepoSecurity

func (w *world) runtimeOf(node string) string {
	return w.node(node).Status.NodeInfo.ContainerRuntimeVersion
}

func (w *world) setCondition(operator, kind, status string) {
	w.admin("oc", "patch", "clusteroperator", operator, "--subresource=status", "--type=merge", "-p",
		`{"status":{"conditions":[{"type":"`+kind+`","status":"`+status+`","message":"its words","lastTransitionTime":"2031-01-01T00:00:00Z"}]}}`)
}

func TestMainJobAnArmedPoolRidesAPatchRelease(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	nodes, before := []string{"rhel-0", "rhel-1"}, w.packages("rhel-0")
	account := w.kubeconfigOfTheRole(w.read(manifests + "rbac.yaml"))
	w.run(0, account, "gate", "--to", lab.PatchRelease).says("NodeNotArmed", "rhel-upgrade arm --to 4.18.5")
	w.run(3, account, "gate", "--to", "4.19").says("RHELBlocksNextRelease", "leaving-rhel.md")
	w.setCondition("network", "Degraded", "True")
	w.run(3, account, "gate", "--to", lab.PatchRelease).says("operator network is Degraded: its words")
	w.setCondition("network", "Upgradeable", "False")

	plan := w.home("update.json")
	w.run(0, "plan", "--pool", "worker", "--to", lab.PatchRelease, "--security", "--enable-repo", repositoriesOfTheUpdate, "--save", plan)
	w.run(0, "arm", "--plan", plan, "--dry-run").says("install during the MCO's reboot into 4.18.5")
	w.assertNoTraces("rhel-0")
	w.run(0, account, "arm", "--plan", plan).says(`Upgrade +cri-o .*1\.31\.6`, `Upgrade +expat`, "Rollback +possible", "rhel-1 +armed")
	w.run(0, account, "gate", "--to", lab.PatchRelease).never("NodeNotArmed")

	w.rebootPlainly("rhel-0")
	if w.packages("rhel-0") != before {
		t.Error("a plain reboot installed something")
	}
	w.check(w.StopProxy())
	w.check(w.Update(true))
	w.run(0, account, "gate", "--wait", "6m").never("ArmedPackagesWait").never("PatchLevelBehind")
	for i, node := range nodes {
		w.assertUpgraded(node, 2-i)
		if cordons := w.history.Cordons(node); len(cordons) != 1 || w.runtimeOf(node) != "cri-o://1.31.6" || !strings.Contains(w.packages(node), "expat-2.2.5-13") {
			t.Errorf("%s was drained %d times, and has %s with\n%s", node, len(cordons), w.runtimeOf(node), w.packages(node))
		}
	}
	w.run(0, "status").never("armed")
	w.run(0, "history", "--node", "rhel-1").says("RHSA-2031:0101")

	w.run(0, "disarm", "--node", "rhel-0") // a spent arming has to leave its way back
	w.run(0, "rollback", "--plan", plan, "--node", "rhel-0")
	w.assertUpgraded("rhel-0", 3)
	if got := w.packages("rhel-0"); got != before {
		t.Errorf("after the rollback it has\n%s", got)
	}
	w.run(0, "gate", "--node", "rhel-0").says("PatchLevelBehind", `CRI-O 1\.31\.5, not 1\.31\.6`)
	w.run(0, "gate", "--node", "rhel-1").never("PatchLevelBehind")
	w.run(0, "status", "-o", "prometheus").says(`patch_levels_behind\{node="rhel-0",pool="worker",program="cri-o"\} 1`)
}

func TestAPatchReleaseThatNeedsNoRebootLeavesItsPackagesWaiting(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current, Nodes: 1})
	arm := []string{"arm", "--to", lab.PatchRelease, "--all", "--enable-repo", lab.RepoUpdate}
	w.onTerminal("n", "rhel-upgrade "+strings.Join(arm, " ")).exits(3).says("Upgrade +cri-o", "each when the MCO reboots it")
	w.assertNoTraces("rhel-0")
	w.run(0, arm...)

	// The month's errata come in between, and leave the arming as it is.
	w.run(0, "--all", "--advisory", "RHSA-2031:0102", "--enable-repo", lab.RepoSecurity, "--reboot=never")
	before := w.packages("rhel-0")
	w.check(w.Update(false))
	w.run(0, "gate", "--wait", "3m").says("ArmedPackagesWait", "still wait", "rhel-upgrade --node rhel-0")
	w.rebootPlainly("rhel-0")
	if w.packages("rhel-0") != before {
		t.Error("a reboot with no drain installed something")
	}
	w.run(0, "status").says("armed:4.18.5", "ArmedPackagesWait")

	w.check(w.StopProxy())
	w.run(0, "--node", "rhel-0")
	w.assertUpgraded("rhel-0", 2)
	if armed := w.node("rhel-0").Annotations["rhel-upgrade/armed"]; armed != "" || w.runtimeOf("rhel-0") != "cri-o://1.31.6" {
		t.Errorf("it runs %s, and is marked %s", w.runtimeOf("rhel-0"), armed)
	}
}
