//go:build lab

package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

// addVolume binds a claim to a volume that has to be attached. With no driver its pod never starts, but the kubelet has it in use.
func (w *world) addVolume(name string) (inPod string) {
	w.apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: %[1]s}}`, name))
	uid := w.inWorkload("get", "pvc", name, "-o", "jsonpath={.metadata.uid}")
	w.apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
  csi: {driver: disks.lab.test, volumeHandle: %[1]s}, claimRef: {namespace: %s, name: %[1]s, uid: %[3]s}}}`, name, lab.WorkloadNamespace, uid))
	w.inWorkload("patch", "pvc", name, "--subresource=status", "-p", `{"status":{"phase":"Bound"}}`)
	return fmt.Sprintf(`automountServiceAccountToken: false, dnsPolicy: Default, volumes: [{name: data, persistentVolumeClaim: {claimName: %s}}],
  containers: [{name: main, image: %q, volumeMounts: [{name: data, mountPath: /data}]}]`, name, w.Images().Workload)
}

// beginBlip has a node that serves say NotReady, as a kubelet that has just restarted may for some seconds.
func (w *world) beginBlip(name string) (end func()) {
	w.signalKubelet(name, "STOP")
	w.admin("oc", "patch", "node", name, "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	return func() {
		w.signalKubelet(name, "CONT")
		w.eventually("the node is Ready again", func() bool { return observe.Ready(w.node(name)) })
	}
}

func TestADrainWaitsForVolumesAndForAnOperatorsBudget(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	account := w.kubeconfigOfTheRole(w.read(manifests + "rbac.yaml"))
	// The lab's kubelet reports every second, and a real one every ten.
	w.sh("rhel-0", `mkdir -p /etc/systemd/system/kubelet.service.d; cd /etc/systemd/system
		{ printf '[Service]\nExecStart=\n'; sed -n '/^ExecStart=/,/[^\\]$/p' kubelet.service | sed '1s/kubelet/& --node-status-update-frequency=10s/'; } >kubelet.service.d/site.conf
		printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/test ! -e /root/no-cable\n[Install]\nWantedBy=multi-user.target\n' >NetworkManager-wait-online.service
		systemctl daemon-reload; systemctl enable -q --now NetworkManager-wait-online; touch /root/no-cable; systemctl restart kubelet`)
	w.apply("{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {nodeName: rhel-0, " + w.addVolume("of-db") + "}}")
	w.apply("{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cache}, spec: {selector: {matchLabels: {app: cache}}, template: {metadata: {labels: {app: cache}}, spec: {nodeName: rhel-0, " + w.addVolume("of-cache") + "}}}}")

	// As Rook does: a second budget that allows nothing, until its data is safe.
	w.inWorkload("create", "configmap", "ceph")
	owner := "{apiVersion: v1, kind: ConfigMap, name: ceph, controller: true, uid: " + w.inWorkload("get", "configmap", "ceph", "-o", "jsonpath={.metadata.uid}") + "}"
	addOwnedBudget := func(name, spec string) {
		w.apply(fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, ownerReferences: [%s]}, spec: {selector: {matchLabels: {app: web}}, %s}}", name, owner, spec))
	}
	addOwnedBudget("zone-b", "maxUnavailable: 0")
	w.run(0, account, "plan", "--all").says("workload/zone-b allows no eviction now", "ConfigMap ceph owns it, and is waited for before the cordon")
	endBlip := w.beginBlip("rhel-0")
	w.run(3, account, "--all", "--wait-timeout", "1s", "--drain-timeout", "10s").says("waited 1s for ConfigMap ceph", "leave PodDisruptionBudget workload/zone-b as it is")
	endBlip()
	w.eventually("both volumes are in use", func() bool { return len(w.node("rhel-0").Status.VolumesInUse) == 2 })

	inUse := w.script("in-use", "oc get node rhel-0 -o jsonpath='{.status.volumesInUse}' >$0.log")
	tool := w.begin(account, "--all", "--hook", "pre-upgrade="+inUse).reaches("waiting for ConfigMap ceph to open")
	w.assertNeverTaken("rhel-0")

	// As a database's operator does: a budget that needs its one pod, until the cordon has had that moved.
	w.inWorkload("delete", "pdb", lab.WorkloadName)
	addOwnedBudget("primary", "minAvailable: 1")
	w.inWorkload("wait", "pdb/primary", "--for=jsonpath={.status.observedGeneration}=1")
	w.inWorkload("delete", "pdb", "zone-b")
	tool.reaches("draining +waiting for pod workload/web.*budget primary")
	w.inWorkload("delete", "pdb", "primary")
	tool.reaches(`rhel-\d +rebooting`)
	if got := w.read(inUse + ".log"); strings.Contains(got, "of-db") || !strings.Contains(got, "of-cache") {
		t.Errorf("after the drain the Node had in use: %s", got)
	}
	tool.exits(0).says("warning: NetworkManager-wait-online.service has failed").never("still had volumes in use")
	w.assertRecovered(1)
}

// podLists counts those of all namespaces that the API server has served, to anybody.
func (w *world) podLists() int {
	counter := regexp.MustCompile(`apiserver_request_total\{code="200".*resource="pods",scope="cluster",subresource="",verb="LIST".*\} (\d+)`)
	count, err := strconv.Atoi(counter.FindStringSubmatch(w.admin("oc", "get", "--raw", "/metrics"))[1])
	w.check(err)
	return count
}

// addLingeringPods binds pods that the kubelet turns down, and that go one after another once they are evicted.
func (w *world) addLingeringPods(count int) (letGo func()) {
	pods := w.kube.CoreV1().Pods(metav1.NamespaceDefault)
	for i := range count {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("slow-", i), Finalizers: []string{"lab.test/slow"}}}
		pod.Spec = corev1.PodSpec{NodeName: "rhel-0", NodeSelector: map[string]string{"no": "node"}, Containers: []corev1.Container{{Name: "main", Image: w.Images().Workload}}}
		_, err := pods.Create(w.t.Context(), pod, metav1.CreateOptions{})
		w.check(err)
	}
	return func() {
		for i := range count {
			_, err := pods.Patch(w.t.Context(), fmt.Sprint("slow-", i), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			w.check(err)
			time.Sleep(25 * time.Millisecond)
		}
	}
}

func TestTheReleasedRoleDrains200PodsWithAFewLists(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	account := w.kubeconfigOfTheRole(w.read("testdata/rbac-of-0.2.0.yaml"))
	letGo := w.addLingeringPods(200)
	before := w.podLists()
	tool := w.begin(account, "--node", "rhel-0").reaches("draining +waiting")
	letGo()
	tool.exits(0).never("may not read").never("Node Health Check")
	lists := w.podLists() - before
	t.Logf("%d lists of pods", lists)
	if lists > 4 { // for the plan, the turn and the drain's end; and the kubelet's own, as it starts
		t.Errorf("the API server was asked for %d lists of pods", lists)
	}
	w.assertRecovered(1)
}
