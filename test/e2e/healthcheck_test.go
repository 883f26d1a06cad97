//go:build lab

package e2e

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

const healthLeases = "medik8s-leases"

// addAPI has the cluster serve a kind with no schema.
func (w *world) addAPI(group, kind, plural, scope string) {
	w.apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s}, spec: {group: %[1]s, scope: %[4]s,
  names: {plural: %[3]s, kind: %[2]s}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		group, kind, plural, scope))
	w.admin("oc", "wait", "--for=condition=Established", "crd/"+plural+"."+group)
}

// leaseHolds is the operator's rule: it has been renewed, not in the future, and has not run out.
func leaseHolds(lease *coordinationv1.Lease) bool {
	spec := lease.Spec
	if spec.RenewTime == nil || spec.LeaseDurationSeconds == nil {
		return false
	}
	age := time.Since(spec.RenewTime.Time)
	return age >= 0 && age <= time.Duration(*spec.LeaseDurationSeconds)*time.Second
}

// startHealthCheck resets each node, once, that is NotReady while its Lease does not hold. It keeps what it has done about each.
func (w *world) startHealthCheck(nodes ...string) (verdict func(node string) any) {
	var verdicts sync.Map
	look := func(ctx context.Context, name string) {
		if before, _ := verdicts.Load(name); before == "reset" || observe.Ready(w.history.Node(name)) {
			return
		}
		lease, err := w.kube.CoordinationV1().Leases(healthLeases).Get(ctx, "node-"+name, metav1.GetOptions{})
		if err == nil && leaseHolds(lease) {
			verdicts.Store(name, "spared")
		} else if ctx.Err() == nil && w.PowerOff(name) == nil && w.PowerOn(name) == nil {
			verdicts.Store(name, "reset")
		}
	}
	var running sync.WaitGroup
	w.t.Cleanup(running.Wait)
	running.Go(func() {
		for ctx := w.t.Context(); ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			for _, name := range nodes {
				look(ctx, name)
			}
		}
	})
	return func(node string) any {
		found, _ := verdicts.Load(node)
		return found
	}
}

func TestAHealthCheckIsHeldOffAlsoByARunThatDies(t *testing.T) {
	w := start(t, lab.Options{})
	w.addAPI("remediation.medik8s.io", "NodeHealthCheck", "nodehealthchecks", "Cluster")
	w.admin("oc", "create", "namespace", healthLeases)
	leases := func() string { return w.admin("oc", "-n", healthLeases, "get", "leases", "-o", "name") }
	upgrade := []string{w.kubeconfigOfTheRole(w.read("testdata/rbac-of-0.2.0.yaml")), "--node", "rhel-0"}
	w.run(3, upgrade...).says("may not get, create, update, delete leases in the namespace medik8s-leases", "rbac-health-check.yaml")
	w.assertNeverTaken("rhel-0")
	w.admin("oc", "apply", "-f", manifests+"rbac-health-check.yaml")

	maintenance := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "node-rhel-0"}}
	maintenance.Spec = coordinationv1.LeaseSpec{HolderIdentity: new("node-maintenance"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(3600))}
	_, err := w.kube.CoordinationV1().Leases(healthLeases).Create(t.Context(), maintenance, metav1.CreateOptions{})
	w.check(err)
	reached, release := w.stallInstall()
	tool := w.begin(upgrade...).reaches("waiting for node-maintenance to let go")
	w.assertNeverTaken("rhel-0")
	w.admin("oc", "-n", healthLeases, "patch", "lease", "node-rhel-0", "-p", `{"spec":{"leaseDurationSeconds":1}}`)

	verdict := w.startHealthCheck("rhel-0", "rhel-1")
	reached()
	tool.signal(syscall.SIGKILL)
	w.excuseBoot("rhel-1")
	w.sh("rhel-1", "systemctl stop kubelet") // to show what becomes of a node with no Lease
	w.eventually("both nodes have been judged", func() bool { return verdict("rhel-0") != nil && verdict("rhel-1") == "reset" })
	release()
	w.run(0, upgrade...)
	w.assertRecovered(1)
	if verdict("rhel-0") != "spared" || leases() != "" {
		t.Errorf("rhel-0 was %v, and these Leases are left: %s", verdict("rhel-0"), leases())
	}

	w.awaitReportOfThisBoot("rhel-1")
	w.run(1, upgrade[0], "--node", "rhel-1", "--hook", "pre-upgrade=false").says("hook false failed")
	if leases() != "" {
		t.Errorf("a node that was put back keeps %s", leases())
	}
}
