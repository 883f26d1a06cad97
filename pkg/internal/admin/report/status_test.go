package report_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/admin/snapshot"
)

const gateCases = "../../../gate/testdata/cases"

func loadGateCase(t *testing.T, name string) *gate.Snapshot {
	t.Helper()
	s, err := snapshot.FromPath(filepath.Join(gateCases, name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func statusScreen(t *testing.T, s *gate.Snapshot, wide bool) string {
	t.Helper()
	r, err := gate.Assess(s, "")
	if err != nil {
		t.Fatal(err)
	}
	var status, findings bytes.Buffer
	if err := report.Status(&status, r, wide); err != nil {
		t.Fatal(err)
	}
	if err := report.Findings(&findings, r); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(findings.String(), "assed: ") || !strings.HasSuffix(status.String(), findings.String()) {
		t.Errorf("status does not end with the verdict and findings:\n%s", &findings)
	}
	return status.String()
}

// UPDATE_GOLDEN=1 rewrites the files.
func compareStatus(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("testdata", "status", name+".txt")
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Error(diff)
	}
}

func TestStatusOfEachCase(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(gateCases, "*.yaml"))
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(name, func(t *testing.T) { compareStatus(t, name, statusScreen(t, loadGateCase(t, name), false)) })
	}
}

func caseNode(s *gate.Snapshot, name string) *corev1.Node {
	return &s.Nodes[slices.IndexFunc(s.Nodes, func(n corev1.Node) bool { return n.Name == name })]
}

func TestStatusWideWithRunsAndWindows(t *testing.T) {
	s := loadGateCase(t, "pool-updated-but-rpms-old")
	caseNode(s, "rhel-0").Annotations[nodestate.RunAnnotation] = `{"version":1,"to":"4.18","step":"drain"}`
	caseNode(s, "rhel-0").Spec.Unschedulable = true
	caseNode(s, "rhel-1").Annotations[nodestate.ArmedAnnotation] = `{"version":1,"to":"4.18"}`
	windows := corev1.Node{}
	windows.Name, windows.Status.NodeInfo = "win-0", corev1.NodeSystemInfo{OSImage: "Windows Server 2022", KubeletVersion: "v1.31.4"}
	s.Nodes = append(s.Nodes, windows)
	compareStatus(t, "wide", statusScreen(t, s, true))
}

func TestStatusOfNothing(t *testing.T) {
	compareStatus(t, "empty", statusScreen(t, &gate.Snapshot{}, false))
}

func TestSixtyNodesBehindAreOneEntry(t *testing.T) {
	s := loadGateCase(t, "pool-updated-but-rpms-old")
	for i := 2; i < 60; i++ {
		node := caseNode(s, "rhel-0").DeepCopy()
		node.Name, node.Status.NodeInfo.KubeletVersion = fmt.Sprintf("rhel-%d", i), fmt.Sprintf("v1.30.%d", i)
		s.Nodes = append(s.Nodes, *node)
	}
	screen := statusScreen(t, s, false)
	if strings.Count(screen, "KubeletBehind") != 1 || !strings.Contains(screen, "and 57 more") || !strings.Contains(screen, "    rhel-upgrade --pool worker\n") {
		t.Error(screen)
	}

	caseNode(s, "rhel-0").Status.NodeInfo = corev1.NodeSystemInfo{OSImage: "Red Hat Enterprise Linux 8.10", KubeletVersion: "v1.31.4", ContainerRuntimeVersion: "cri-o://1.31.4"}
	screen = statusScreen(t, s, false)
	if strings.Count(screen, " --node rhel-") != 59 || strings.Contains(screen, "--node rhel-0") {
		t.Errorf("the remedy should name the 59 that are behind:\n%s", screen)
	}
}

func TestGroupRemedyQuotesNamesAndTextCannotMoveTheCursor(t *testing.T) {
	s := loadGateCase(t, "finished")
	for _, name := range []string{"rhel-0", "rhel-1"} {
		caseNode(s, name).Annotations[nodestate.State] = nodestate.Degraded
		caseNode(s, name).Annotations[nodestate.Reason] = "failed\x1b[2J\nbadly"
	}
	caseNode(s, "rhel-1").Name = "two words"
	screen := statusScreen(t, s, false)
	if !strings.Contains(screen, "    oc describe node rhel-0 'two words'\n") || strings.Contains(screen, "\x1b") {
		t.Error(screen)
	}
}
