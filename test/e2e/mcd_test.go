//go:build lab

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

const (
	forceFile  = "/run/machine-config-daemon-force"
	policyJSON = "/etc/containers/policy.json"
)

func TestADegradedNodeCountsAsUnavailable(t *testing.T) {
	w := start(t, lab.Options{})
	w.expectDrift = true
	w.sh("rhel-1", "echo >>"+storageConf)
	w.eventually("rhel-1 is Degraded", func() bool { return w.node("rhel-1").Annotations[mcoState] == "Degraded" })

	const named = `waiting for .*rhel-1 \(Degraded.*rhel-upgrade repair --node rhel-1`
	waiting := w.begin("--node", "rhel-0").reaches(named)
	waiting.signal(os.Interrupt)
	waiting.wait()
	w.run(3, "--node", "rhel-0", "--wait-timeout", "1s").says(`Next +rhel-upgrade repair --node rhel-1`)
	w.assertNeverTaken("rhel-0")

	// The playbooks take the nodes in the plan's order.
	var plan struct{ Nodes []struct{ Node string } }
	w.run(0, "plan", "--all", "-o", "json").decode(&plan)
	if plan.Nodes[0].Node != "rhel-1" {
		t.Errorf("the Degraded node is not first: %v", plan.Nodes)
	}
	w.run(0, "--all")
	for i := range 2 {
		w.assertUpgraded(rhel(i), 1)
		w.assertSchedulable(rhel(i), true)
	}
	if most := w.history.MostUnavailable(); most != 1 {
		t.Errorf("%d nodes were unavailable at once", most)
	}
}

func TestConfirmNeedsThisBootsDaemonToHaveValidated(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	// Without the feature gates a new daemon runs for a minute, does nothing, and leaves Done standing.
	gates := w.write(w.home("gates.json"), w.admin("oc", "get", "featuregate", "cluster", "-o", "json"), 0o600)
	w.run(0, w.once("pre-upgrade", "oc delete featuregate cluster", "--until", "reboot")...)
	w.run(1, "--node", "rhel-0", "--reboot-timeout", "15s").says("waiting for MCD to validate")
	w.sh("rhel-0", "pgrep -f '^/run/bin/machine-config-daemon start'")
	if node := w.node("rhel-0"); node.Annotations[mcoState] != "Done" || !node.Spec.Unschedulable {
		t.Errorf("the node should be Done and cordoned: %v", node.Annotations)
	}
	w.admin("sh", "-ec", `sed '/"resourceVersion"/d; s/"uid"/"selfLink"/' $0 | oc create -f -
		oc patch featuregate cluster --subresource=status --type=merge -p "{\"status\":$(oc create --dry-run=client -f $0 -o jsonpath='{.status}')}"`, gates)
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func TestACrashLoopingDaemonPassesNeitherConfirmNorTheGate(t *testing.T) {
	w := start(t, lab.Options{})
	const kubeconfig = "/etc/kubernetes/kubeconfig" // the daemon reads it as it starts
	w.sh("rhel-0", "mv "+kubeconfig+" /root")
	w.run(0, "--node", "rhel-0", "--until", "reboot")
	w.run(1, "--node", "rhel-0", "--reboot-timeout", "15s").says("still waiting for MCD.*crash-looping", "oc describe pod")
	w.assertSchedulable("rhel-0", false)

	saved := w.home("snapshot.json")
	w.run(0, "status", "--save", saved)
	for _, from := range [][]string{nil, {"--from", saved}} {
		w.run(3, append([]string{"gate"}, from...)...).says(`rhel-0 in pool worker\n +NodeDaemonFailing`)
	}

	// A node that is in service is not taken out for a confirmation that cannot come.
	w.sh("rhel-1", "rm "+kubeconfig+"; kill $(pgrep -f '^/run/bin/machine-config-daemon start')")
	w.eventually("its daemon has crashed", func() bool {
		return strings.Contains(w.admin("oc", "get", "pods", "-n", lab.MCONamespace, "--field-selector=spec.nodeName=rhel-1"), "CrashLoopBackOff")
	})
	w.run(3, "--node", "rhel-1", "--max-unavailable", "2").says("crash-looping")
	w.assertNeverTaken("rhel-1")

	w.sh("rhel-0", "mv /root/kubeconfig "+kubeconfig)
	w.admin("oc", "delete", "pods", "-n", lab.MCONamespace, "--field-selector=spec.nodeName=rhel-0")
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func TestALeftoverForceFileIsNamed(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	w.sh("rhel-0", "touch "+forceFile)
	w.run(3, "--node", "rhel-0", "--wait-timeout", "20s").says("rm " + forceFile)
	w.assertNeverTaken("rhel-0")
	w.sh("rhel-0", "rm "+forceFile) // and it was still there

	// One that appears while the node waits for its turn.
	w.run(3, w.once("pre-cordon", "ssh rhel-0 touch "+forceFile)...).says("rm " + forceFile)
	w.assertNeverTaken("rhel-0")
	w.sh("rhel-0", "rm "+forceFile)
	w.run(0, "--node", "rhel-0")

	w.sh("rhel-0", "touch "+forceFile)
	w.run(0, "--node", "rhel-0", "--wait-timeout", "20s").says("unchanged", "rm "+forceFile)
	w.assertRecovered(1)
}

// realSize has as many files and units, and as many bytes, as a rendered worker config of 4.18.
func realSize() lab.Revision {
	change := lab.Revision{Files: map[string]string{}, Units: map[string]string{}}
	for i := range 60 {
		change.Files[fmt.Sprintf("/etc/site/%d/%d.conf", i%12, i)] = strings.Repeat(fmt.Sprintf("option_%d = \"50%% + ü\"\n", i), 90)
	}
	for i := range 30 {
		change.Units[fmt.Sprintf("site-%d.service", i)] = "[Service]\nType=oneshot\nExecStart=/usr/bin/true\n\n[Install]\nWantedBy=multi-user.target\n"
	}
	return change
}

func TestAConfigOfRealSizeAndARotationOfCertificates(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	config, err := w.Revise("worker", realSize())
	w.check(err)
	w.admin("oc", "wait", "--timeout=3m", "--for=jsonpath={.status.configuration.name}="+config, "machineconfigpool/worker")
	if size := len(w.read(w.NodePath("rhel-0", "/etc/machine-config-daemon/currentconfig"))); size < 150_000 {
		t.Fatalf("currentconfig has only %d bytes", size)
	}

	rotate := func() string {
		added, err := w.RotateCA()
		w.check(err)
		return added
	}
	trusted := func(authority string) func() bool {
		return func() bool { return strings.Contains(w.read(w.NodePath("rhel-0", lab.KubeletCA)), authority) }
	}
	reached, release := w.stallInstall()
	tool, goOn := w.beginHeldAt("pre-upgrade")
	whileDrained := rotate()
	w.eventually("the daemon has written the first", trusted(whileDrained))
	goOn()
	reached()
	whileInstalling := rotate()
	release()
	tool.exits(0)
	w.assertRecovered(2)
	if !trusted(whileDrained)() {
		t.Error("the upgrade put an older bundle back")
	}
	w.eventually("the new daemon has written the second", trusted(whileInstalling))
	w.run(0, "verify", "--node", "rhel-0")
}

// beginHeldAt starts the upgrade of rhel-0 and returns once it waits at a hook.
func (w *world) beginHeldAt(point string, more ...string) (tool *process, goOn func()) {
	tool = w.begin(w.once(point, `until [ -e "$0.go" ]; do sleep 0.1; done`, more...)...).reaches("running the " + point + " hook")
	return tool, func() { w.write(filepath.Join(w.Home(), "once.go"), "", 0o644) }
}

// Such an update ends with a request to uncordon, which lifts our cordon too.
func mcoUpdatesWithoutAReboot(w *world) {
	tool, goOn := w.beginHeldAt("pre-upgrade")
	const policy = `{"default": [{"type": "insecureAcceptAnything"}]}`
	config := w.retargetTo(func(pool string) (string, error) {
		return w.Revise(pool, lab.Revision{Files: map[string]string{policyJSON: policy}})
	})
	w.eventually("the MCO has lifted the cordon", func() bool { return !w.node("rhel-0").Spec.Unschedulable })
	goOn()
	tool.exits(0)
	w.assertAtConfig(config, 1)
	if cordons := w.history.Cordons("rhel-0"); len(cordons) != 2 || w.read(w.NodePath("rhel-0", policyJSON)) != policy {
		w.t.Errorf("the node was not cordoned again, or lost the update: %v", cordons)
	}
}

// When the API server's CA changes, the real daemon stops the kubelet, edits its kubeconfig and starts it again.
func TestAKubeletThatMCDIsRestartingIsNoReasonToReboot(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Drift})
	w.sh("rhel-1", "systemctl stop kubelet; systemd-run sh -c 'sleep 10; systemctl start kubelet'")
	w.run(0, "--node", "rhel-1", "--max-unavailable", "2").says("unchanged")
	if len(w.history.Cordons("rhel-1")) > 0 || w.Boots("rhel-1") != 1 {
		t.Error("an up-to-date node was taken out of service")
	}
}

func TestRepairingTheNodeThatStallsAPoolWarnsOfTheNext(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Paused})
	w.expectDrift = true
	w.sh("rhel-1", "echo >>"+storageConf)
	w.eventually("rhel-1 is Degraded", func() bool { return w.node("rhel-1").Annotations[mcoState] == "Degraded" })
	w.patchPool(`{"paused":false}`)
	w.run(0, "repair", "--node", "rhel-1").says("the MCO will reboot the next one.*arm --to 4.18 --node rhel-0")
}

// The request to drain outlives the daemon that made it, and the next one does nothing until the disk matches its config.
func TestDriftIsRepairedAfterAnUpdateWasCutShort(t *testing.T) {
	w := start(t, lab.Options{})
	w.expectDrift = true
	w.setBudget("0")
	config := w.retargetTo(w.Retarget)
	w.eventually("the MCO drains the node", func() bool { return w.node("rhel-0").Spec.Unschedulable })
	w.sh("rhel-0", "echo >>"+storageConf)
	w.run(1, "repair", "--node", "rhel-0").says("middle of an update")

	w.sh("rhel-0", "kill -KILL $(pgrep -f '^/run/bin/machine-config-daemon start')")
	w.eventually("the next daemon has found the drift", func() bool { return w.node("rhel-0").Annotations[mcoState] == "Degraded" })
	w.run(0, "repair", "--node", "rhel-0").says(storageConf)
	w.setBudget("1")
	w.admin("oc", "wait", "--timeout=3m", `--for=jsonpath={.metadata.annotations.machineconfiguration\.openshift\.io/currentConfig}=`+config, "node/rhel-0")
	w.run(0, "verify", "--node", "rhel-0")
}
