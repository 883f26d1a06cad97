package snapshot

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/pkg/gate"
)

const crashingPods = `apiVersion: v1
kind: PodList
items:
- metadata: {name: machine-config-daemon-a, namespace: openshift-machine-config-operator, labels: {k8s-app: machine-config-daemon}}
  spec: {nodeName: coreos-0, containers: [{name: machine-config-daemon, env: [{name: PASSWORD, value: hunter2}]}]}
  status:
    containerStatuses:
    - {name: machine-config-daemon, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, message: hunter2}}}
- metadata: {name: machine-config-server-a, namespace: openshift-machine-config-operator, labels: {k8s-app: machine-config-server}}
  spec: {nodeName: master-0}
  status: {containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}
- metadata: {name: namesake, namespace: other, labels: {k8s-app: machine-config-daemon}}
  spec: {nodeName: rhel-0}
  status: {containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}
`

func subjects(s *gate.Snapshot, code gate.Code) (found []string) {
	for _, finding := range must(gate.Assess(s, "")).Findings {
		if finding.Code == code {
			found = append(found, finding.Node+": "+finding.Message)
		}
	}
	return found
}

func TestDaemonPodsAreReadFromAMustGatherAndSavedWithoutSecrets(t *testing.T) {
	s := must(FromPath(folder(t, map[string]string{
		"cluster.yaml": string(must(os.ReadFile(cases + "finished.yaml"))), "namespaces/" + operatorNamespace + "/core/pods.yaml": crashingPods,
	})))
	if got := subjects(s, gate.NodeDaemonFailing); len(got) != 1 || !strings.HasPrefix(got[0], "coreos-0: ") || must(gate.Assess(s, "")).Passed {
		t.Fatal(got)
	}
	// Between two crashes, which only the time of the reading tells.
	s.ReadAt = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	s.DaemonPods[0].Status.ContainerStatuses[0].State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(s.ReadAt)}}
	saved := filepath.Join(t.TempDir(), "saved.json")
	if err := Save(saved, s); err != nil || strings.Contains(string(must(os.ReadFile(saved))), "hunter2") {
		t.Errorf("not saved, or with a secret: %v", err)
	}
	if got := subjects(must(FromPath(saved)), gate.NodeDaemonFailing); len(got) != 1 {
		t.Error(got)
	}
}

func TestTheGateUsesPodsOnlyWhereItMayReadThem(t *testing.T) {
	for refused, passes := range map[string]bool{"": false, "list pods": true, "watch pods": false} {
		server, live := serve(t, "finished")
		if err := (&files{store: server.objects}).addText([]byte(crashingPods)); err != nil {
			t.Fatal(err)
		}
		server.refuseWith(func(request string) int { return map[string]int{refused: http.StatusForbidden}[request] })
		if r, _ := live.Await(deadline(t, time.Second), judging(""), nil); r.Passed != passes || r.SchemaVersion == 0 {
			t.Errorf("with %q refused: %+v", refused, r.Findings)
		}
	}
}

// The first release saved this from a cluster with the operator's three arguments and the admin's nosmt and hugepages=4.
func TestAReleasedSnapshotStillTellsTheAdminsKernelArguments(t *testing.T) {
	got := subjects(must(FromPath("testdata/format1.json")), gate.ConfigIgnoredOnRHEL)
	if !slices.Equal(got, []string{": the operator does not apply these on RHEL nodes, so set them yourself: kernel arguments nosmt hugepages"}) {
		t.Error(got)
	}
}
