//go:build lab

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

func TestTwoRunsShareABudgetAndKeepAForeignCordon(t *testing.T) {
	w := start(t, lab.Options{Nodes: 6, MaxUnavailable: 2})
	w.admin("oc", "adm", "cordon", "rhel-3")
	first, second := w.begin("--pool", "worker"), w.begin("--all")
	first.exits(0)
	second.exits(0)
	for i := range 6 {
		w.assertUpgraded(rhel(i), 1)
		w.assertSchedulable(rhel(i), i != 3)
	}
	if most := w.history.MostUnavailable(); most != 2 {
		t.Errorf("%d nodes were unavailable at once, want 2", most)
	}
	if cordons := w.history.Cordons("rhel-3"); len(cordons) != 1 || !cordons[0].End.IsZero() {
		t.Errorf("the foreign cordon was touched: %v", cordons)
	}
	if leases := w.admin("oc", "get", "leases", "-n", lab.MCONamespace, "-o", "name"); strings.Contains(leases, "rhel-upgrade") {
		t.Errorf("left behind: %s", leases)
	}
}

func TestOneCommandTakesAStuckPoolToAPassingGate(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Stuck, Nodes: 3})
	w.run(0, "--pool", "worker")
	w.run(0, "gate", "--wait", "1m") // the MCO takes the CoreOS node last
	for i := range 3 {
		w.assertUpgraded(rhel(i), 2) // the MCO's reboot and ours
		w.assertSchedulable(rhel(i), true)
	}
	if most := w.history.MostUnavailable(); most != 1 {
		t.Errorf("%d nodes were unavailable at once", most)
	}
}

func TestPlanChangesNothingAndListsWhatTheUpgradeDoes(t *testing.T) {
	w := start(t, lab.Options{})
	state := func() string {
		return w.packages("rhel-0") + w.sh("rhel-0", "find /etc /usr/local /var/lib/kubelet/config.json -type f -printf '%p %m %C@\n' | sort; podman images -q") +
			w.admin("oc", "get", "nodes,machineconfigpools", "-o", `jsonpath={range .items[*]}{.metadata.annotations}{.spec}{end}`) +
			w.admin("oc", "get", "leases,events", "-n", lab.MCONamespace, "-o", "name") + w.admin("oc", "get", "pods", "-A", "-o", "name")
	}
	before, packagesBefore := state(), strings.Fields(w.packages("rhel-0"))
	w.run(0, "--dry-run", "--pool", "worker").says(`rhel-0, rhel-1: upgrade to 4\.18`, `Download +\d+`)
	var planned struct {
		Nodes []struct {
			Plan struct {
				Changes            []struct{ Name, Arch, From, To string }
				Overwrites, Images []string
			}
		}
	}
	w.run(0, "plan", "--node", "rhel-0", "-o", "json").decode(&planned)
	if after := state(); after != before {
		t.Errorf("plan changed something:\n%s\n---\n%s", before, after)
	}
	w.assertNoTraces("rhel-0")

	w.run(0, "--node", "rhel-0")
	plan, want := planned.Nodes[0].Plan, packagesBefore
	for _, c := range plan.Changes {
		want = append(slices.DeleteFunc(want, func(p string) bool { return p == c.Name+"-"+c.From+"."+c.Arch }), c.Name+"-"+c.To+"."+c.Arch)
	}
	got := slices.Sorted(slices.Values(strings.Fields(w.packages("rhel-0"))))
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("installed:\n%v\nplanned:\n%v", got, want)
	}
	if overwritten := w.sh("rhel-0", "find /etc -name '*.rpmsave' | sed 's/.rpmsave$//'"); overwritten != strings.Join(plan.Overwrites, "\n") {
		t.Errorf("overwritten: %s; planned: %v", overwritten, plan.Overwrites)
	}
	if pulled := strings.Fields(w.sh("rhel-0", "podman images --format '{{.Repository}}@{{.Digest}}' | sort")); !slices.Equal(pulled, plan.Images) {
		t.Errorf("pulled: %v; planned: %v", pulled, plan.Images)
	}
}

func TestStagedUpgradeNeedsNoProxyAndSaysWhenTheHostHasChanged(t *testing.T) {
	w := start(t, lab.Options{})
	w.sh("rhel-0", "dnf -q config-manager --set-disabled "+lab.Repo418)
	w.run(0, "stage", "--all", "--enable-repo", lab.Repo418, "--disable-repo", lab.Repo419)
	w.sh("rhel-0", "grep -x 'enabled *= *0' /etc/yum.repos.d/"+lab.Repo418+".repo")
	if open := w.sh("rhel-0", "find /var/lib/rhel-upgrade -maxdepth 0 ! -perm 700; find /var/lib/rhel-upgrade -name '*.json' ! -perm 600"); open != "" {
		t.Errorf("not root-only: %s", open)
	}
	w.assertNeverTaken("rhel-0")
	w.sh("rhel-1", "dnf -y -q upgrade openshift-clients --disablerepo="+lab.Repo419+"; dnf -q config-manager --set-enabled "+lab.RepoErrata)
	systemd := w.sh("rhel-1", "rpm -q systemd")

	w.check(w.StopProxy())
	w.run(0, "--all").says("rhel-1.*packages have changed since")
	for _, node := range []string{"rhel-0", "rhel-1"} {
		w.assertUpgraded(node, 1)
	}
	if now := w.sh("rhel-1", "rpm -q systemd"); now != systemd {
		t.Errorf("%s was not in the staged set", now)
	}
}

func TestHooksAndUntilLetOthersWorkBetweenTheSteps(t *testing.T) {
	w := start(t, lab.Options{Nodes: 3})
	log := filepath.Join(w.Home(), "hooks.log")
	hook := w.script(`a "hook" $(id)`, `echo $RHEL_UPGRADE_HOOK $RHEL_UPGRADE_NODE $(oc get node $RHEL_UPGRADE_NODE -o jsonpath='{.spec.unschedulable} {.status.nodeInfo.kubeletVersion}') >>`+log)
	args := []string{"--node", "rhel-0"}
	for _, point := range []string{"pre-cordon", "pre-upgrade", "pre-uncordon", "post-upgrade"} {
		args = append(args, "--hook", point+"="+hook)
	}
	w.run(0, append(args, "--until", "drain")...)
	if w.history.Serving("rhel-0") != 0 || w.Boots("rhel-0") != 1 {
		t.Error("not drained, or rebooted")
	}
	w.run(0, "status").says(`rhel-0 .*Cordoned.*drain:4\.18`)
	w.run(3, "--node", "rhel-1", "--wait-timeout", "1s").says(`at its maxUnavailable.*rhel-0`)
	w.run(0, append(args, "--until", "confirm")...)
	w.assertSchedulable("rhel-0", false)
	w.run(0, args...)
	w.assertUpgraded("rhel-0", 1)
	want := "pre-cordon rhel-0 v1.30.3\npre-upgrade rhel-0 true v1.30.3\npre-uncordon rhel-0 true v1.31.4\npost-upgrade rhel-0 v1.31.4\n"
	if got := w.read(log); got != want {
		t.Errorf("the hooks saw\n%s", got)
	}

	w.run(3, "--all", "--not-after", "2020-01-01T00:00:00Z").says("window has closed")
	w.assertNeverTaken("rhel-1")

	// The first failure undoes its own cordon, and no other node starts.
	w.run(1, "--all", "--hook", "pre-upgrade=false").says("pre-upgrade hook false failed", "rhel-2: not started, because of rhel-1")
	w.assertSchedulable("rhel-1", true)
	if len(w.history.Cordons("rhel-1")) != 1 || w.Boots("rhel-1") != 1 {
		t.Error("rhel-1 was not cordoned once and left unrebooted")
	}
	w.assertNeverTaken("rhel-2")

	// On a terminal it shows the plan and asks.
	w.onTerminal("n", "rhel-upgrade --node rhel-2").exits(3).says(`Upgrade +cri-o`, `Go ahead\?`, "not confirmed")
	w.assertNeverTaken("rhel-2")
}
