//go:build lab

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

const (
	mcoState    = "machineconfiguration.openshift.io/state"
	storageConf = "/etc/containers/storage.conf"
)

// world is a lab of one test's own, watched from its start.
type world struct {
	*lab.Lab
	t       *testing.T
	kube    kubernetes.Interface
	history *observe.History
	// Drift, or a reboot with workloads, fails a test unless the test itself caused it.
	expectDrift  bool
	excusedBoots []string
	// printed is all that the tool has written.
	printed *transcript
}

func start(t *testing.T, options lab.Options) *world {
	t.Helper()
	t.Parallel()
	options.Binary = "../../bin/lab"
	l, err := lab.Up(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	w := &world{Lab: l, t: t, kube: kubernetes.NewForConfigOrDie(l.RESTConfig()), expectDrift: options.Scenario == lab.Drift, printed: newTranscript()}
	t.Cleanup(func() { w.check(l.Down()) })
	w.history, err = observe.Start(t.Context(), w.kube)
	w.check(err)
	t.Cleanup(w.checkInvariants)
	return w
}

func (w *world) checkInvariants() {
	if drift := w.history.Drift(); len(drift) > 0 && !w.expectDrift {
		w.t.Errorf("MCD saw drift: %v", drift)
	}
	for boot, pod := range w.history.BusyReboots() {
		if !slices.Contains(w.excusedBoots, boot) {
			w.t.Errorf("a node was rebooted with %s on it", pod)
		}
	}
	for _, secret := range []string{lab.ProxyPassword, lab.RegistryPassword} {
		if strings.Contains(w.printed.String(), secret) {
			w.t.Errorf("the output has the secret %q", secret)
		}
	}
	if w.t.Failed() {
		w.t.Logf("the tool said:\n%s", w.printed)
	}
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// sh runs a script as root on a node, not by way of SSH.
func (w *world) sh(node, script string) string {
	w.t.Helper()
	output, err := w.OnNode(w.t.Context(), node, "sh", "-ec", script).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %s: %v\n%s", node, script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// admin runs a command on the admin's machine.
func (w *world) admin(name string, args ...string) string {
	w.t.Helper()
	output, err := w.Command(w.t.Context(), name, args...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s %v: %v\n%s", name, args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (w *world) write(path, contents string, mode os.FileMode) string {
	w.t.Helper()
	w.check(os.MkdirAll(filepath.Dir(path), 0o755))
	w.check(os.WriteFile(path, []byte(contents), mode))
	return path
}

// script writes a shell script into the admin's home.
func (w *world) script(name, body string) string {
	return w.write(filepath.Join(w.Home(), name), "#!/bin/sh\n"+body+"\n", 0o755)
}

func (w *world) read(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(path)
	w.check(err)
	return string(data)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (w *world) node(name string) *corev1.Node {
	w.t.Helper()
	node, err := w.kube.CoreV1().Nodes().Get(w.t.Context(), name, metav1.GetOptions{})
	w.check(err)
	return node
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	for start := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 3*time.Minute {
			w.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (w *world) signalKubelet(name, signal string) {
	w.t.Helper()
	w.sh(name, "systemctl kill --kill-whom=main --signal="+signal+" kubelet")
}

func (w *world) copyToolToHost() {
	w.write(w.NodePath("rhel-0", "/root/tool"), w.read("../../bin/rhel-upgrade"), 0o755)
}

func (w *world) awaitReportOfThisBoot(name string) {
	w.t.Helper()
	boot := w.sh(name, "cat /proc/sys/kernel/random/boot_id")
	w.eventually("the kubelet is Ready in this boot", func() bool {
		node := w.node(name)
		return node.Status.NodeInfo.BootID == boot && observe.Ready(node)
	})
}

func (w *world) patchPool(spec string) {
	w.admin("oc", "patch", "machineconfigpool", "worker", "--type=merge", "-p", `{"spec":`+spec+`}`)
}

// packages is the node's RPM database.
func (w *world) packages(node string) string { return w.sh(node, "rpm -qa | sort") }

// assertUpgraded asks the cluster and the host whether a node is at 4.18, sound, and free of our traces.
func (w *world) assertUpgraded(name string, reboots int) {
	w.t.Helper()
	node := w.node(name)
	info := node.Status.NodeInfo
	if !strings.HasPrefix(info.KubeletVersion, "v1.31.") || !strings.HasPrefix(info.ContainerRuntimeVersion, "cri-o://1.31.") {
		w.t.Errorf("%s runs %s and %s", name, info.KubeletVersion, info.ContainerRuntimeVersion)
	}
	if !observe.Ready(node) || node.Annotations[mcoState] != "Done" || node.Annotations["rhel-upgrade/run"] != "" {
		w.t.Errorf("%s: ready %v, annotations %v", name, observe.Ready(node), node.Annotations)
	}
	if got := w.Boots(name) - 1; got != reboots {
		w.t.Errorf("%s booted %d more times, want %d", name, got, reboots)
	}
	if boot := w.sh(name, "cat /proc/sys/kernel/random/boot_id"); boot != info.BootID {
		w.t.Errorf("%s: the Node has boot %s and the host %s", name, info.BootID, boot)
	}
	if got, want := w.read(w.NodePath(name, storageConf)), w.configured(name, storageConf); got != want {
		w.t.Errorf("%s has the storage.conf\n%s\nwant\n%s", name, got, want)
	}
	w.assertNoTraces(name)
}

func (w *world) assertNoTraces(name string) {
	w.t.Helper()
	// Copies of files that a repair replaced are kept on purpose, and so are the way back and the history.
	const find = `find /usr/local/sbin /etc /etc/systemd/system /run /tmp -maxdepth 2 -name '*rhel-upgrade*'
		if [ -e /var/lib/rhel-upgrade ]; then find /var/lib/rhel-upgrade -maxdepth 1 \( -empty -o ! -name rhel-upgrade ! -name replaced ! -name history.jsonl ! -name 'rollback*' \); fi`
	if left := w.sh(name, find); left != "" {
		w.t.Errorf("left on %s:\n%s", name, left)
	}
}

func (w *world) assertKeepsOnlyItsHistory(name string) {
	w.t.Helper()
	if kept := w.sh(name, "ls -A /var/lib/rhel-upgrade"); kept != "history.jsonl" {
		w.t.Errorf("%s keeps:\n%s", name, kept)
	}
}

// configured is a file as the node's currentconfig has it, decoded by Python and not by the product.
func (w *world) configured(node, path string) string {
	w.t.Helper()
	const decode = `import json, sys, gzip, urllib.request
for f in json.load(open("/etc/machine-config-daemon/currentconfig"))["spec"]["config"]["storage"]["files"]:
    if f["path"] == sys.argv[1]:
        data = urllib.request.urlopen(f["contents"]["source"]).read()
        sys.stdout.buffer.write(gzip.decompress(data) if f["contents"].get("compression") else data)`
	contents, err := w.OnNode(w.t.Context(), node, "python3", "-c", decode, path).Output()
	if err != nil || len(contents) == 0 {
		w.t.Fatalf("decode %s on %s: %v", path, node, err)
	}
	return string(contents)
}

func (w *world) assertSchedulable(name string, want bool) {
	w.t.Helper()
	if got := !w.node(name).Spec.Unschedulable; got != want {
		w.t.Errorf("%s: schedulable is %v", name, got)
	}
}

// assertNeverTaken shows that a node has stayed in service, on its old kubelet.
func (w *world) assertNeverTaken(name string) {
	w.t.Helper()
	kubelet := w.sh(name, "kubelet --version")
	if cordons := w.history.Cordons(name); len(cordons) > 0 || w.Boots(name) != 1 || !strings.Contains(kubelet, "v1.30.") {
		w.t.Errorf("%s: %d cordons, %d boots, %s", name, len(cordons), w.Boots(name), kubelet)
	}
}

func rhel(i int) string { return fmt.Sprintf("rhel-%d", i) }

// excuseBoot marks the node's present boot as one that the test itself is about to end.
func (w *world) excuseBoot(node string) {
	w.excusedBoots = append(w.excusedBoots, w.node(node).Status.NodeInfo.BootID)
}
