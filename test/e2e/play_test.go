//go:build lab

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"rhel-upgrade/test/lab"
)

// hookRunning is a hook variable whose one task runs a script on the control host.
func (w *world) hookRunning(point, script string) string {
	tasks := fmt.Sprintf("- {name: the site's own, shell: %q, delegate_to: localhost, become: false}\n", script)
	return "openshift_node_" + point + "_hook=" + w.write(w.home(point+".yml"), tasks, 0o644)
}

// hookThatWaits goes on once it is let.
func (w *world) hookThatWaits(point string) (variable string, reached, letGo func()) {
	began, mayEnd := w.home(point+".began"), w.home(point+".may-end")
	variable = w.hookRunning(point, "touch "+began+"; until [ -e "+mayEnd+" ]; do sleep 0.1; done")
	reached = func() { w.eventually("the hook runs", func() bool { return exists(began) }) }
	return variable, reached, func() { w.write(mayEnd, "", 0o644) }
}

func withArgs(words ...string) string { return "rhel_upgrade_args=" + strings.Join(words, " ") }

func TestAPlayHearsAStopSurvivesAKillAndPaysItsHooks(t *testing.T) {
	w := start(t, lab.Options{})
	upgrade := playbooks + "upgrade.yml"
	w.play(2, "-i", w.inventory(withArgs("--until", "drain")), upgrade).says("--until cannot work in a play")
	w.play(2, "-i", w.inventory(w.hookRunning("pre_cordon", "true"), "ansible_python_interpreter=/usr/bin/false"), upgrade).says("dnf install python3")
	w.assertNoTraces("rhel-0")

	hook, reached, letGo := w.hookThatWaits("pre_cordon")
	play := w.beginPlay("-i", w.inventory(hook), upgrade)
	reached()
	w.run(0, "status").says("Running: upgrade on rhel-0, rhel-1")
	w.run(0, "stop", "--all").says("Reached: upgrade on rhel-0, rhel-1")
	letGo()
	play.exits(2).says("worker-1.*stopped by system:admin")
	w.assertNeverTaken("rhel-0")
	w.assertNeverTaken("rhel-1")

	hook, reached, letGo = w.hookThatWaits("pre_upgrade")
	play = w.beginPlay("-i", w.inventory(hook), upgrade)
	reached()
	w.assertSchedulable("rhel-0", false)
	play.signal(syscall.SIGKILL)
	w.eventually("the node is back, and nobody holds it", func() bool {
		return !w.node("rhel-0").Spec.Unschedulable && !strings.Contains(w.admin("oc", "get", "leases", "-A"), "rhel-upgrade-node")
	})
	letGo()
	play.wait()

	// Both nodes are in one batch, of which the pool lets one go at a time.
	entries := len(w.entries("rhel-1"))
	hooks := append(w.hookVariables(), w.hookRunning("post_upgrade", "echo {{ inventory_hostname }} >>$HOME/paid; test -e $HOME/mended -o {{ inventory_hostname }} = worker-0"))
	w.play(2, "-i", w.inventory(hooks...), upgrade, "-e", "rhel_upgrade_serial=2").says("worker-1.*post-upgrade hook.*the site's own has failed", `worker-0 +: .* failed=0`)
	w.write(w.home("mended"), "", 0o644)
	w.play(0, "-i", w.home("hosts"), upgrade)
	if paid := w.read(w.home("paid")); paid != "worker-0\nworker-1\nworker-1\n" || w.history.MostUnavailable() != 1 {
		t.Errorf("%d nodes were out at once, and the hook ran for\n%s", w.history.MostUnavailable(), paid)
	}
	for i := range 2 {
		w.assertUpgraded(rhel(i), 1)
	}
	if added := w.entries("rhel-1")[entries:]; len(added) != 2 {
		t.Errorf("two plays have added %+v", added)
	}
}

func TestAPlayKeepsItsDeadlineAndItsCanaryAndTurnsANodeBack(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	upgrade, before := playbooks+"upgrade.yml", w.packages("rhel-1")
	untilTheDeadline := w.hookRunning("post_upgrade", `while rhel-upgrade status --kubeconfig {{ openshift_node_kubeconfig_path }} | grep -q "Running:.*rhel-1"; do sleep 1; done`)
	w.play(2, "-i", w.inventory(untilTheDeadline, withArgs(inPlace(ofUnzip, "--not-after", "30s")...)), upgrade).says("worker-1.*the maintenance window has closed")
	w.assertHistory("rhel-0", "upgrade upgraded")
	if w.packages("rhel-1") != before {
		t.Error("the second node was changed after the deadline")
	}

	w.play(0, "-i", w.inventory(withArgs(inPlace(ofUnzip+","+ofZip, "--canary", "1", "--soak", "3s")...)), upgrade).
		says(`(?s)worker-0 +watching.*worker-0 +upgraded.*worker-1 +installing`).neverSays(`worker-1 +watching`)

	before = w.packages("rhel-0")
	w.inScriptlet("pre", "rm $0; exit 1")
	hook := w.hookRunning("pre_uncordon", "echo {{ rhel_upgrade_command }} >>$HOME/hooks.log")
	w.play(2, "-i", w.inventory(hook, withArgs(patching("--rollback-on-failure")...)), upgrade).says("It has been rolled back. The node is in service")
	w.assertRolledBack(before, 1)
	if log := w.read(w.home("hooks.log")); log != "rollback\n" {
		t.Errorf("the hook saw %q", log)
	}
}

func TestTheRoleInAPlaybookOfOnesOwn(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	role, err := filepath.Abs(playbooks + "roles/rhel_upgrade")
	w.check(err)
	own := func(settings, condition string) string {
		return w.write(w.home("own.yml"), fmt.Sprintf("- {hosts: workers, gather_facts: false, %s, roles: [{role: %s, when: %q}]}\n", settings, role, condition), 0o644)
	}
	hosts, before := w.inventory(withArgs(inPlace(ofUnzip)...)), w.packages("rhel-0")

	stopFirst := "pre_tasks: [{command: rhel-upgrade stop --all --kubeconfig " + w.Kubeconfig() + ", delegate_to: localhost, become: false, run_once: true}]"
	w.play(2, "-i", hosts, own(stopFirst, "true")).says("worker-0.*stopped by")
	w.play(0, "-i", hosts, own("serial: 2", "inventory_hostname == 'worker-1'")).says(`rhel-1 +upgraded`)
	if w.packages("rhel-0") != before {
		t.Error("a host that was stopped, and then skipped, has been changed")
	}

	before = w.packages("rhel-1")
	w.inScriptlet("pre", "rm $0; exit 1")
	w.play(0, "-i", w.inventory(withArgs(patching("--rollback-on-failure")...)), own("serial: 1, ignore_errors: true", "true")).says("worker-0 has failed earlier in this playbook")
	if w.packages("rhel-1") != before {
		t.Error("the batch after a failure has been changed")
	}

	waiverOfOne := `openshift_node_tls_verify="{{ inventory_hostname == 'worker-0' }}"`
	w.play(2, "-i", w.inventory(waiverOfOne, "rhel_upgrade_plan="+w.home("plan")), playbooks+"plan.yml").says("differ in --no-tls-verify")
}

func TestThePlaybooksOfAnUpdateRunOnAWXsCredentials(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	w.kubeconfigOfTheRole(w.read(manifests + "rbac.yaml"))
	config, err := clientcmd.BuildConfigFromFlags("", w.home("restricted"))
	w.check(err)
	w.check(rest.LoadTLSFiles(config))
	job := []string{"K8S_AUTH_HOST=" + config.Host, "K8S_AUTH_API_KEY=" + config.BearerToken, "K8S_AUTH_SSL_CA_CERT=" + w.write(w.home("ca"), string(config.CAData), 0o600)}
	w.check(os.Rename(w.Kubeconfig(), w.home("admin's")))
	defer func() { w.check(os.Rename(w.home("admin's"), w.Kubeconfig())) }()

	// A package list needs no Python.
	hosts := w.inventory("openshift_kubeconfig_path=~/.kube/config", "ansible_python_interpreter=/usr/bin/false", "openshift_node_support_packages_base=['tar']",
		"rhel_upgrade_to="+lab.PatchRelease, "rhel_upgrade_plan="+w.home("april"))
	var said string
	play := func(code int, name string, more ...string) *process {
		t.Helper()
		p := w.beginProgram(append(w.ansibleEnv(), job...), ansiblePlaybook, append([]string{"-vvv", "-i", hosts, playbooks + name}, more...)...).exits(code)
		said += p.stdout.String() + p.stderr.String()
		return p
	}
	play(0, "errata.yml", "-e", "rhel_upgrade_errata_args=--enable-repo="+lab.RepoSecurity).says(ofUnzip + ".*rhel-0, rhel-1")
	play(2, "gate.yml", "-e", "rhel_upgrade_to=4.19").says("RHELBlocksNextRelease")
	play(0, "plan.yml", "-e", "rhel_upgrade_args=--enable-repo="+lab.RepoUpdate)
	if files, _ := os.ReadDir(w.home("april")); len(files) != 2 || !strings.Contains(w.read(w.home("april/plan.html")), "rhel-1") {
		t.Errorf("the plan is %v", files)
	}
	play(2, "arm.yml", "-e", w.hookRunning("pre_cordon", "true")).says("the MCO.*runs none")
	play(0, "stage.yml")
	play(0, "arm.yml")
	play(0, "gate.yml").neverSays("NodeNotArmed")
	for i := range 2 {
		w.sh(rhel(i), "cd /var/lib/rhel-upgrade; ls arm.json staged/4.18/cri-o-1.31.6* staged/4.18.5/cri-o-1.31.6*")
	}
	if strings.Contains(said, config.BearerToken) {
		t.Error("the output has the token")
	}
}
