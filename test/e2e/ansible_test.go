//go:build lab

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

const playbooks = "../../playbooks/"

// ansiblePlaybook can be set, to test another version of ansible-core.
var ansiblePlaybook = cmp.Or(os.Getenv("E2E_ANSIBLE_PLAYBOOK"), "ansible-playbook")

var hookPoints = []string{"pre_cordon", "pre_upgrade", "pre_uncordon", "post_upgrade"}

// recordingHook notes how the host and the API server see the node. It uses what openshift-ansible gives a hook.
const recordingHook = `
- shell: echo $(id -un) $(kubelet --version | grep -o 'v1\.[0-9]*')
  register: on_host
- shell: |
    export KUBECONFIG={{ openshift_node_kubeconfig_path }}
    node={{ ansible_nodename | lower }}
    cordoned=$(oc get node $node -o go-template='{{ "{{" }}or .spec.unschedulable false}}')
    pods=$(oc get pods -n workload --field-selector spec.nodeName=$node -o name | grep -q . && echo serving || echo empty)
    echo POINT {{ inventory_hostname }} $node {{ l_cluster_version }} {{ on_host.stdout }} cordoned=$cordoned $pods >>$HOME/hooks.log
  delegate_to: localhost
  become: false
`

func (w *world) home(name string) string { return filepath.Join(w.Home(), name) }

// inventory names the nodes worker-N, which only an SSH configuration given in the inventory can resolve.
// It also takes away the admin's default key and configuration, so that nothing works by those.
func (w *world) inventory(variables ...string) string {
	if !exists(w.home("site key")) {
		w.admin("mv", w.home(".ssh/id_ed25519"), w.home("site key"))
		w.admin("rm", w.home(".ssh/config"))
	}
	config := w.write(w.home("site-ssh"), "Host worker-0\n  HostName rhel-0\nHost worker-1\n  HostName rhel-1\n", 0o600)
	return w.write(w.home("hosts"), strings.Join(append([]string{
		"[workers]", "worker-[0:1]", "[all:vars]", "ansible_user=cloud-user", "ansible_become=True",
		"ansible_ssh_private_key_file=" + w.home("site key"), "ansible_ssh_common_args='-F " + config + "'",
		"openshift_kubeconfig_path=" + w.Kubeconfig(),
	}, variables...), "\n")+"\n", 0o600)
}

func (w *world) hookVariables() (variables []string) {
	for _, point := range hookPoints {
		file := w.write(w.home(point+".yml"), strings.ReplaceAll(recordingHook, "POINT", point), 0o644)
		variables = append(variables, "openshift_node_"+point+"_hook="+file)
	}
	return variables
}

func (w *world) play(code int, args ...string) *process {
	w.t.Helper()
	return w.beginPlay(args...).exits(code)
}

// ansibleEnv hides the admin's KUBECONFIG, so that only the inventory leads to the cluster.
func (w *world) ansibleEnv() []string {
	return []string{"KUBECONFIG=/dev/null", "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=true", "PYTHONDONTWRITEBYTECODE=1", "ANSIBLE_SSH_CONTROL_PATH_DIR=" + w.home("cp")}
}

func (w *world) beginPlay(args ...string) *process {
	return w.beginProgram(w.ansibleEnv(), ansiblePlaybook, args...)
}

func TestAnsibleUpgradesAnInventoryWithHooks(t *testing.T) {
	w := start(t, lab.Options{})
	// With a password, sudo works only if Ansible's become settings get through.
	const password = "s3sam3-for-sudo"
	for i := range 2 {
		w.sh(rhel(i), "echo cloud-user:"+password+" | chpasswd; echo 'cloud-user ALL=(ALL) ALL' >/etc/sudoers.d/cloud-user")
	}
	hosts := w.inventory(append(w.hookVariables(), "ansible_become_password="+password, "https_proxy=http://user:"+password+"@unused.lab.test:3128")...)
	upgrade := []string{"-i", hosts, playbooks + "upgrade.yml"}

	before := w.packages("rhel-0")
	w.play(0, append(upgrade, "--check", "--diff", "-vvv")...).says(`worker-0 +: ok=\d+ +changed=1 `, `-openshift-kubelet-4\.17`, `\+openshift-kubelet-4\.18`)
	for i := range 2 {
		w.assertNeverTaken(rhel(i))
		w.assertNoTraces(rhel(i))
	}
	if w.packages("rhel-0") != before || exists(w.home("hooks.log")) {
		t.Error("--check changed the packages or ran a hook")
	}

	w.play(0, upgrade...)
	var want []string
	for i := range 2 {
		w.assertUpgraded(rhel(i), 1)
		w.assertSchedulable(rhel(i), true)
		w.assertHistory(rhel(i), "upgrade upgraded")
		for step, state := range []string{"v1.30 cordoned=false serving", "v1.30 cordoned=true empty", "v1.31 cordoned=true empty", "v1.31 cordoned=false"} {
			want = append(want, fmt.Sprintf("%s worker-%d rhel-%[2]d 4.18 root %s", hookPoints[step], i, state))
		}
	}
	log := w.read(w.home("hooks.log"))
	if !slices.EqualFunc(slices.Collect(strings.Lines(log)), want, strings.HasPrefix) {
		t.Errorf("the hooks saw\n%swant\n%s", log, strings.Join(want, "\n"))
	}
	if most := w.history.MostUnavailable(); most != 1 {
		t.Errorf("%d nodes were out of service at once", most)
	}
	for _, request := range w.ProxyLog() {
		if request.Time.After(w.history.Cordons("rhel-0")[0].Start) {
			t.Errorf("a node was still being staged after the first cordon: %+v", request)
		}
	}

	w.play(0, upgrade...).says(`worker-0 +: ok=\d+ +changed=0 `, `worker-1 +: ok=\d+ +changed=0 `)
	if w.read(w.home("hooks.log")) != log || len(w.history.Cordons("rhel-0"))+len(w.history.Cordons("rhel-1")) != 2 {
		t.Error("the second run cordoned or ran a hook")
	}
	if strings.Contains(w.printed.String(), password) {
		t.Error("the output has the password")
	}
}

// rhel-1 cannot move until rhel-0 is back, so going by the inventory's order would never end.
func TestAnsibleTakesTheStuckNodeFirst(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Stuck})
	hosts := w.write(w.home("hosts.yml"), `
workers:
  hosts:
    a-waiting: {ansible_host: `+w.NodeIP("rhel-1")+`}
    b-stuck: {ansible_host: `+w.NodeIP("rhel-0")+`}
  vars:
    openshift_kubeconfig_path: `+w.Kubeconfig()+`
    rhel_upgrade_args: --enable-repo `+lab.RepoErrata+`
    openshift_node_packages: ["cri-o-{{ crio_latest }}", "openshift-kubelet-{{ l_cluster_version }}*", afterburn, crun]
    openshift_node_support_packages_base: [tar]
    openshift_node_support_packages_by_arch: {s390x: [no-such-package]}
`, 0o600)
	clients, systemd, tar := w.sh("rhel-1", "rpm -q openshift-clients"), w.sh("rhel-1", "rpm -q systemd"), w.sh("rhel-1", "rpm -q tar")
	login := []string{"-i", hosts, "-u", "root", "--private-key", w.home(".ssh/id_ed25519"), "--ssh-common-args=-oUserKnownHostsFile=" + w.home(".ssh/known_hosts")}
	w.play(0, append(login, playbooks+"status.yml")...).says(`rhel-0 .*v1\.30`, "changed=0")

	boots := w.Boots("rhel-0")
	w.play(0, append(login, playbooks+"upgrade.yml")...)
	w.assertUpgraded("rhel-0", boots)
	w.assertUpgraded("rhel-1", 2) // the MCO's reboot, and ours
	if w.sh("rhel-1", "rpm -q openshift-clients systemd") != clients+"\n"+systemd || w.sh("rhel-1", "rpm -q tar") == tar {
		t.Errorf("the inventory's lists were not the ones installed:\n%s", w.packages("rhel-1"))
	}
}

func TestAnsibleStopsAtAFailureAndGoesOnFromThere(t *testing.T) {
	w := start(t, lab.Options{})
	upgrade := playbooks + "upgrade.yml"
	w.play(2, "-i", w.write(w.home("capitals"), "[Workers]\nrhel-0\n", 0o600), upgrade).says("no hosts in the group workers")
	w.play(2, "-i", w.inventory("openshift_node_pre_uncordon_hook="+w.home("absent.yml")), upgrade).says("absent.yml.*is no file")
	w.play(2, "-i", w.inventory(`openshift_node_support_packages="{{ openshift_node_support_packages_base + ['tar'] }}"`), upgrade).says("write the list out")
	w.sh("rhel-1", "mv /etc/yum.repos.d/"+lab.Repo418+".repo /root/")
	w.play(2, "-i", w.inventory(), upgrade).says(`worker-1.*refused: no enabled repository has`)
	w.sh("rhel-1", "mv /root/*.repo /etc/yum.repos.d/")
	w.assertNeverTaken("rhel-0")

	before := w.packages("rhel-0")
	hook := w.write(w.home("hook.yml"), "- fail:\n", 0o644)
	w.play(2, "-i", w.inventory("openshift_node_pre_upgrade_hook="+hook), upgrade).says("worker-0.*pre-upgrade hook.*failed.*The node is in service")
	w.assertSchedulable("rhel-0", true)
	w.assertNeverTaken("rhel-1")
	if w.packages("rhel-0") != before {
		t.Error("the packages changed after the hook had failed")
	}

	// The admin's own playbook, with the role in it.
	own := w.write(w.home("own.yml"), "- {hosts: workers, serial: 1, gather_facts: false, roles: [rhel_upgrade]}\n", 0o644)
	roles, err := filepath.Abs(playbooks + "roles")
	w.check(err)
	w.admin("ln", "-s", roles, w.home("roles"))
	w.write(hook, "- debug:\n", 0o644)
	w.play(0, "-i", w.home("hosts"), own, "--limit", "worker-0")
	w.assertUpgraded("rhel-0", 1)
	w.assertSchedulable("rhel-0", true)
	w.assertNeverTaken("rhel-1")

	w.run(0, "-i", w.home("hosts"))
	w.assertUpgraded("rhel-0", 1)
	w.assertUpgraded("rhel-1", 1)
}

func TestMainJobAnsibleRepairsDrift(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Drift})
	repair := []string{"-i", w.inventory(), playbooks + "repair.yml"}
	drifted := w.read(w.NodePath("rhel-0", storageConf))
	w.play(0, append(repair, "--check", "--diff")...).says("restore "+storageConf, `worker-0 +: ok=1 +changed=1 `, `worker-1 +: ok=1 +changed=0 `)
	if w.read(w.NodePath("rhel-0", storageConf)) != drifted {
		t.Error("--check restored the file")
	}
	w.play(0, repair...).says(`worker-0 +: ok=1 +changed=1 `, `worker-1 +: ok=1 +changed=0 `)
	w.eventually("MCD has recovered", func() bool { return w.node("rhel-0").Annotations[mcoState] == "Done" })
	if w.read(w.NodePath("rhel-0", storageConf)) != w.configured("rhel-0", storageConf) || len(w.history.Cordons("rhel-0")) > 0 {
		t.Error("the file is not restored, or the node was cordoned")
	}
}

func TestAnsibleAbortsAndRollsBack(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Current})
	before := w.packages("rhel-0")
	w.run(0, patching("--node", "rhel-0")...)
	w.run(0, patching("--node", "rhel-1", "--until", "cordon")...)
	hook := w.write(w.home("hook.yml"), "- shell: echo {{ rhel_upgrade_command }} {{ inventory_hostname }} >>$HOME/hooks.log\n  delegate_to: localhost\n  become: false\n", 0o644)
	hosts := w.inventory("openshift_node_pre_upgrade_hook="+hook, "openshift_node_post_upgrade_hook="+hook, "rhel_upgrade_args=--no-os-updates")

	w.play(0, "-i", hosts, playbooks+"abort.yml", "--check")
	w.assertSchedulable("rhel-1", false)
	w.play(0, "-i", hosts, playbooks+"abort.yml").says(`worker-0 +: ok=1 +changed=0 `, `worker-1 +: ok=1 +changed=1 `)
	w.assertSchedulable("rhel-1", true)

	w.play(0, "-i", hosts, playbooks+"rollback.yml", "--check", "--diff").says(`-conmon-rs`, `\+oci-umount`, `worker-1 +: ok=\d+ +changed=0 `)
	w.play(0, "-i", hosts, playbooks+"rollback.yml").says("rhel-1: left alone")
	w.assertRolledBack(before, 2)
	if log := w.read(w.home("hooks.log")); log != strings.Repeat("rollback worker-0\n", 2) {
		t.Errorf("the hooks saw\n%s", log)
	}
}
