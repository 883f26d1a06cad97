//go:build lab

package e2e

import (
	"os"
	"strings"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

// bootFaults start from a paused pool.
func bootFaults() []fault {
	return []fault{{"armed_install_fails", armedInstallFails}, {"armed_install_hangs", armedInstallHangs}, {"second_staging_fails", secondStagingFails}}
}

// inScriptlet has cri-o's %pre or %post run some shell, until the returned function is called.
func (w *world) inScriptlet(which, body string) (remove func()) {
	hook := w.write(w.NodePath("rhel-0", lab.ScriptletHook), "#!/bin/sh\n[ $1 = "+which+" ] || exit 0\n"+body+"\n", 0o755)
	return func() { w.check(os.RemoveAll(hook)) }
}

func (w *world) unitIs(state, unit string) bool {
	output, _ := w.OnNode(w.t.Context(), "rhel-0", "systemctl", "is-active", unit).Output()
	return strings.TrimSpace(string(output)) == state
}

// assertHeld waits for a boot to be over. The admin must then get in, and not even a request to start the kubelet may start it.
func (w *world) assertHeld(boot int) {
	w.t.Helper()
	w.eventually("the boot is over", func() bool { return w.Boots("rhel-0") == boot && w.unitIs("active", "multi-user.target") })
	w.admin("ssh", "rhel-0", "systemctl start kubelet || true")
	if !w.unitIs("inactive", "kubelet") {
		w.t.Fatal("the kubelet runs on half a transaction")
	}
}

func (w *world) hostStatus() *process {
	w.copyToolToHost()
	return w.beginProgram(nil, "ssh", "rhel-0", "/root/tool", "host", "status").exits(0)
}

func (w *world) rebootHost(node string) {
	_ = w.OnNode(w.t.Context(), node, "systemctl", "reboot").Run() // the reboot may take its status with it
}

func armedInstallFails(w *world) {
	w.run(0, "arm", "--to", "4.18", "--node", "rhel-0")
	mend := w.inScriptlet("pre", "exit 1")
	w.patchPool(`{"paused":false}`)
	w.assertHeld(2)
	w.sh("rhel-0", "kubelet --version | grep v1.31; rpm -q cri-o | grep 1.30")
	w.rebootHost("rhel-0")
	w.assertHeld(3)
	w.assertSchedulable("rhel-0", false)

	w.hostStatus().says(`Held +the kubelet`, `Run +to 4.18, failed: .*scriptlet failed`)
	w.run(0, "plan", "--node", "rhel-0").says("did not finish .the kubelet is held back.*scriptlet failed")
	w.eventually("the Node is NotReady", func() bool { return !observe.Ready(w.node("rhel-0")) })
	w.run(0, "status").says("armed for 4.18, and its kubelet is held back")
	w.run(3, "abort", "--node", "rhel-0").says("only part of the transaction is in", "finish it with rhel-upgrade --node rhel-0")
	w.run(3, "rollback", "--node", "rhel-0").says("across a minor")

	mend()
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(3)
}

func armedInstallHangs(w *world) {
	w.run(0, "arm", "--to", "4.18", "--node", "rhel-0", "--install-timeout", "40s")
	mend := w.inScriptlet("post", "echo >>/root/tries; sleep 3600")
	w.patchPool(`{"paused":false}`)
	w.assertHeld(2)
	w.sh("rhel-0", "! pgrep --full '^sleep 3600'")
	w.run(0, "plan", "--node", "rhel-0").says(`ended after the 40s of --install-timeout; it hung in process \d+ \(sleep\)`)
	w.rebootHost("rhel-0")
	w.assertHeld(3)
	if tries := w.sh("rhel-0", "wc -l </root/tries"); tries != "1" {
		w.t.Errorf("%s boots waited for the install", tries)
	}

	mend()
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(3)
}

func secondStagingFails(w *world) {
	w.run(0, "arm", "--to", "4.18", "--node", "rhel-0")
	// So that the download passes, and only our own check after it fails.
	w.sh("rhel-0", "sed -i s/gpgcheck=1/gpgcheck=0/ /etc/yum.repos.d/"+lab.RepoBadSig+".repo")
	for _, command := range []string{"arm", "stage"} {
		w.run(3, command, "--to", "4.18", "--node", "rhel-0", "--enable-repo", lab.RepoBadSig).says("signature check")
	}
	w.check(w.StopProxy())
	w.patchPool(`{"paused":false}`)
	w.run(0, "gate", "--wait", "2m")
	w.assertRecovered(1)
}
