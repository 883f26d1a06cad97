//go:build lab

package e2e

import (
	"os"
	"strings"
	"time"
)

func timeLimitFaults() []fault {
	return []fault{
		{"login_hangs", loginHangs}, {"request_hangs", requestHangs}, {"hook_hangs", hookHangs}, {"node_is_held", nodeIsHeld},
		{"sudo_password_changes", sudoPasswordChanges}, {"watch_is_refused", watchIsRefused}, {"run_is_cut_off_from_the_api", runIsCutOffFromTheAPI},
	}
}

// endsWithin fails a run that is still waiting long after its limit.
func (p *process) endsWithin(limit time.Duration) *process {
	p.w.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(limit):
		p.w.t.Fatalf("%v did not end within %s", p.cmd.Args[5:], limit)
	}
	return p
}

func loginHangs(w *world) {
	tool, goOn := w.beginHeldAt("pre-upgrade", "--reboot-timeout", "20s")
	script := w.write(w.NodePath("rhel-0", "/etc/ssh/sshrc"), "sleep 3600\n", 0o644)
	goOn()
	tool.reaches(`rhel-\d +rebooting`).endsWithin(90*time.Second).exits(1).says("did not come back", "leave it cordoned")
	w.assertSchedulable("rhel-0", false)
	w.check(os.Remove(script))
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func requestHangs(w *world) {
	tool, goOn := w.beginHeldAt("pre-cordon")
	agent := w.sh("rhel-0", `pgrep --newest --full '^/.*rhel-upgrade.* host agent'`)
	w.sh("rhel-0", "kill -STOP "+agent)
	goOn()
	w.eventually("the run has gone on over a new connection", func() bool { return len(w.history.Cordons("rhel-0")) > 0 })
	tool.exits(0)
	w.assertRecovered(1)
}

func hookHangs(w *world) {
	hook := w.script("slow", "echo asking the load balancer\nsleep 3607 &\nwait")
	tool := w.begin("--node", "rhel-0", "--hook", "pre-upgrade="+hook, "--hook-timeout", "3s").reaches("pre-upgrade: asking the load balancer")
	w.assertSchedulable("rhel-0", false) // so the line came while the hook ran
	tool.endsWithin(time.Minute).exits(1).says("longer than the 3s of --hook-timeout")
	w.assertBackInService()
	w.beginProgram(nil, "pgrep", "--full", "^sleep 3607").exits(1)
}

func nodeIsHeld(w *world) {
	holder, goOn := w.beginHeldAt("pre-upgrade")
	w.begin("--node", "rhel-0", "--wait-timeout", "2s").endsWithin(time.Minute).exits(3).says(`waited 2s for .*\(pid \d+, started`)
	w.assertSchedulable("rhel-0", false)
	goOn()
	holder.exits(0)
	w.assertRecovered(1)
}

func sudoPasswordChanges(w *world) {
	w.sh("rhel-0", `echo cloud-user:before | chpasswd; rm /etc/sudoers.d/*; echo 'cloud-user ALL=(ALL) ALL' >/etc/sudoers.d/site`)
	args := w.once("pre-upgrade", "ssh rhel-0 'echo cloud-user:after | chpasswd'", "--ssh-user", "cloud-user", "--reboot-timeout", "1m")
	tool := w.begin(append([]string{"RHEL_UPGRADE_SUDO_PASSWORD=before"}, args...)...).exits(1)
	if tries := strings.Count(w.sh("rhel-0", "journalctl --sync; journalctl -t sudo -o cat"), "authentication failure"); tries != 1 {
		w.t.Errorf("the wrong password was tried %d times", tries)
	}
	tool.says("sudo refused the password", "leave it cordoned")
	w.run(0, append([]string{"RHEL_UPGRADE_SUDO_PASSWORD=after"}, args...)...)
	w.assertRecovered(1)
}

func watchIsRefused(w *world) {
	restricted := w.kubeconfigOfTheRole(strings.NewReplacer(", watch", "", "watch, ", "").Replace(w.read(manifests + "rbac.yaml")))
	w.beginProgram(nil, "oc", restricted, "auth", "can-i", "watch", "nodes").exits(1)
	// The list after the hook is then of a version that no pod has, and that the API server's cache of pods does not reach.
	const moveOnWithoutAPod = `oc -n workload rollout status deployment web; sleep 3; oc -n default create configmap later`
	asAdmin := "export KUBECONFIG=" + w.Kubeconfig() + "\n"
	w.run(0, w.once("pre-upgrade", asAdmin+moveOnWithoutAPod, restricted)...).says("the watch on the cluster is broken: .*cannot watch resource")
	w.assertRecovered(1)
}
