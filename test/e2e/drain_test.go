//go:build lab

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

// deploy makes a workload of one pod on the RHEL nodes, with more lines in its spec.
func (w *world) deploy(name, more string) {
	w.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {
  nodeSelector: {node.openshift.io/os_id: rhel}, automountServiceAccountToken: false, dnsPolicy: Default,
  containers: [{name: main, image: %q, imagePullPolicy: IfNotPresent}], %s}}}}`, name, w.Images().Workload, more))
	w.eventually(name+" runs", func() bool { return strings.Contains(w.inWorkload("get", "pods", "-l", "app="+name), "Running") })
}

func (w *world) inWorkload(args ...string) string {
	return w.admin("oc", append([]string{"-n", lab.WorkloadNamespace}, args...)...)
}

func (w *world) apply(manifest string) {
	w.inWorkload("apply", "-f", w.write(w.home("manifest.yaml"), "---\n"+manifest, 0o644))
}

func (w *world) addBudget(name, app, spec string) {
	w.apply(fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %s}}, %s}}", name, app, spec))
	w.inWorkload("wait", "pdb/"+name, "--for=jsonpath={.status.observedGeneration}=1")
}

func TestTheDrainFollowsTheAPIServersRules(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	w.addBudget("extra", lab.WorkloadName, "maxUnavailable: 1")
	w.run(3, "--node", "rhel-0").says("Budget workload/extra allows no eviction since web selects the same pods")
	w.assertNeverTaken("rhel-0")
	w.inWorkload("delete", "pdb", "extra")

	pod := w.inWorkload("get", "pods", "-o", "name")
	w.inWorkload("patch", pod, "-p", `{"metadata":{"finalizers":["backup.lab.test/hold"]}}`)
	w.run(0, "plan", "--node", "rhel-0").says("Drain +pod .* finalizer backup.lab.test/hold")
	w.run(1, "--node", "rhel-0", "--drain-timeout", "12s").says("Cause +the drain ran out of time.*has stopped, to lose its finalizer backup.lab.test/hold")
	w.inWorkload("patch", pod, "-p", `{"metadata":{"finalizers":null}}`)

	// Evicted one by one they would come back, and go down together.
	w.deploy("pinned", "nodeName: rhel-0")
	w.deploy("tolerant", "tolerations: [{operator: Exists}]")
	for name, refusal := range map[string]func(){
		"pinned": func() {
			w.run(3, "--node", "rhel-0").says("workload/pinned allows no eviction of so many pods at once")
		},
		"tolerant": func() {
			w.run(1, "--node", "rhel-0", "--drain-timeout", "30s").says("Cause .*Budget workload/tolerant to spare")
		},
	} {
		w.inWorkload("scale", "deployment", name, "--replicas=2")
		w.addBudget(name, name, "maxUnavailable: 1")
		w.inWorkload("wait", "pdb/"+name, "--for=jsonpath={.status.currentHealthy}=2")
		refusal()
		w.inWorkload("scale", "deployment", name, "--replicas=1")
		w.inWorkload("wait", "pdb/"+name, "--for=jsonpath={.status.expectedPods}=1")
	}
	created := func(name string) int {
		return strings.Count(w.inWorkload("get", "events", "--field-selector", "reason=SuccessfulCreate"), "Created pod: "+name)
	}
	w.eventually("the pods that were scaled away have gone", func() bool { return !strings.Contains(w.inWorkload("get", "pods"), "Terminating") })
	before := map[string]int{"tolerant": created("tolerant"), "pinned": created("pinned")}

	w.deploy("unready", "readinessGates: [{conditionType: lab.test/never}]")
	w.addBudget("unready", "unready", "minAvailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow")
	plan := w.run(0, "plan", "--node", "rhel-0").says("tolerant-.* tolerates the cordon", "pinned-.* names the node")
	if text := plan.stdout.String(); strings.Contains(text, "unready") || strings.Contains(text, "workload/web-") {
		t.Errorf("the plan has a word about pods that can simply go:\n%s", text)
	}
	w.excuseBoot("rhel-0") // the two replacements stay
	w.run(0, "--node", "rhel-0", "--drain-timeout", "1m")
	w.assertRecovered(1)
	for name, count := range before {
		if made := created(name) - count; made != 1 {
			t.Errorf("%s has had %d replacements, want one", name, made)
		}
	}
}
