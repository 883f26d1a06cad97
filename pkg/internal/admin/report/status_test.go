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

func statusScreen(t *testing.T, s *gate.Snapshot, view report.View) string {
	t.Helper()
	r, err := gate.Assess(s, "")
	if err != nil {
		t.Fatal(err)
	}
	var status, findings bytes.Buffer
	if err := report.Status(&status, r, view); err != nil {
		t.Fatal(err)
	}
	if err := report.Findings(&findings, r, view); err != nil {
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
		t.Run(name, func(t *testing.T) {
			for _, columns := range []int{80, 120} {
				screen := statusScreen(t, loadGateCase(t, name), report.View{Columns: columns})
				compareStatus(t, fmt.Sprintf("%s.%d", name, columns), screen)
				assertFits(t, screen, columns)
			}
		})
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
	compareStatus(t, "wide", statusScreen(t, s, report.View{Wide: true, Columns: 80}))
}

func TestStatusOfNothing(t *testing.T) {
	compareStatus(t, "empty", statusScreen(t, &gate.Snapshot{}, report.View{}))
}

func TestSixtyNodesBehindAreOneEntry(t *testing.T) {
	s := loadGateCase(t, "pool-updated-but-rpms-old")
	for i := 2; i < 60; i++ {
		node := caseNode(s, "rhel-0").DeepCopy()
		node.Name, node.Status.NodeInfo.KubeletVersion = fmt.Sprintf("rhel-%d", i), fmt.Sprintf("v1.30.%d", i)
		s.Nodes = append(s.Nodes, *node)
	}
	screen := statusScreen(t, s, report.View{})
	if strings.Count(screen, "KubeletBehind") != 1 || !strings.Contains(screen, "and 57 more") || !strings.Contains(screen, "    rhel-upgrade --pool worker\n") {
		t.Error(screen)
	}

	caseNode(s, "rhel-0").Status.NodeInfo = corev1.NodeSystemInfo{OSImage: "Red Hat Enterprise Linux 8.10", KubeletVersion: "v1.31.4", ContainerRuntimeVersion: "cri-o://1.31.4"}
	screen = statusScreen(t, s, report.View{})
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
	screen := statusScreen(t, s, report.View{})
	if !strings.Contains(screen, "    oc describe node rhel-0 'two words'\n") || strings.Contains(screen, "\x1b") {
		t.Error(screen)
	}
}

// assertFits excuses a command, which has to stay in one piece.
func assertFits(t *testing.T, screen string, columns int) {
	t.Helper()
	previous := ""
	for line := range strings.SplitSeq(screen, "\n") {
		if len(line) > columns && !strings.HasSuffix(previous, "Next:") {
			t.Errorf("wider than %d: %s", columns, line)
		}
		previous = line
	}
}

func TestTheCauseOfAStuckPoolAndItsCureAreOnTheLastScreen(t *testing.T) {
	s := loadGateCase(t, "bz1793078-old-kubelet-cannot-start")
	caseNode(s, "rhel-1").Name = "ip-10-0-133-112.eu-central-1.compute.internal"
	screen := statusScreen(t, s, report.View{Columns: 80})
	lines := strings.Split(screen, "\n")
	if last := strings.Join(lines[max(len(lines)-24, 0):], "\n"); !strings.Contains(last, "NodeNotReady ") || !strings.HasSuffix(last, "1 blocker.\nNext:\n    rhel-upgrade --pool worker\n") {
		t.Error(last)
	}
	assertFits(t, screen, 80)
	if piped := statusScreen(t, s, report.View{}); !strings.Contains(piped, "RUNTIME") || !strings.Contains(piped, "UPGRADE") {
		t.Errorf("a pipe lacks columns:\n%s", piped)
	}
	if wide := statusScreen(t, s, report.View{Columns: 80, Wide: true}); !strings.Contains(wide, "CRI-O is 1.14") || strings.Contains(screen, "CRI-O is 1.14") {
		t.Errorf("only -o wide should spell out a symptom:\n%s", wide)
	}
}

func TestACordonByHandIsNoSymptom(t *testing.T) {
	s := loadGateCase(t, "pool-updated-but-rpms-old")
	caseNode(s, "rhel-0").Spec.Unschedulable = true
	if screen := statusScreen(t, s, report.View{}); !strings.Contains(screen, "oc adm uncordon rhel-0") {
		t.Error(screen)
	}
}
