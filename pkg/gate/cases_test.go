package gate_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/snapshot"
)

func load(t *testing.T, name string) *gate.Snapshot {
	t.Helper()
	s, err := snapshot.FromPath(filepath.Join("testdata", "cases", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func assess(t *testing.T, s *gate.Snapshot, pool string) gate.Report {
	t.Helper()
	r, err := gate.Assess(s, pool)
	return checked(t, r, err)
}

func assessUpdate(t *testing.T, s *gate.Snapshot, to string) gate.Report {
	t.Helper()
	r, err := gate.AssessUpdate(s, "", to)
	return checked(t, r, err)
}

func checked(t *testing.T, r gate.Report, err error) gate.Report {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range r.Findings {
		if f.Message == "" || strings.Contains(f.Message, "%!") || !strings.HasPrefix(f.Remedy, "oc ") && !strings.HasPrefix(f.Remedy, "rhel-upgrade ") {
			t.Errorf("a finding needs a message and a command: %+v", f)
		}
	}
	return r
}

// find takes "Code" or "Code:node-or-pool".
func find(r gate.Report, pattern string) *gate.Finding {
	code, subject, _ := strings.Cut(pattern, ":")
	i := slices.IndexFunc(r.Findings, func(f gate.Finding) bool {
		return string(f.Code) == code && (subject == "" || subject == f.Node || subject == f.Pool)
	})
	if i < 0 {
		return nil
	}
	return &r.Findings[i]
}

func TestCasesGiveTheirVerdicts(t *testing.T) {
	var verdicts map[string]struct {
		// Case is the verdict's own name by default.
		Case, Pool, To string
		Passed         bool
		Must           []string
		MustNot        []string `json:"must_not"`
	}
	text, err := os.ReadFile("testdata/verdicts.json")
	if err == nil {
		err = json.Unmarshal(text, &verdicts)
	}
	files, _ := filepath.Glob("testdata/cases/*.yaml")
	for _, file := range files {
		if _, has := verdicts[strings.TrimSuffix(filepath.Base(file), ".yaml")]; !has {
			t.Fatalf("%s has no verdict: %v", file, err)
		}
	}
	for name, want := range verdicts {
		t.Run(name, func(t *testing.T) {
			s := load(t, cmp.Or(want.Case, name))
			r := assess(t, s, want.Pool)
			if want.To != "" {
				r = assessUpdate(t, s, want.To)
			}
			if r.Passed != want.Passed {
				t.Errorf("passed = %v: %+v", r.Passed, r.Findings)
			}
			for _, pattern := range want.Must {
				if find(r, pattern) == nil {
					t.Errorf("no %s", pattern)
				}
			}
			for _, pattern := range want.MustNot {
				if f := find(r, pattern); f != nil {
					t.Errorf("unwanted %+v", f)
				}
			}
		})
	}
}

func TestRootCauseComesFirstWithItsRemedy(t *testing.T) {
	for name, want := range map[string]string{
		"bz1924947-controller-version-mismatch": "NodeNotReady oc describe node master-0",
		"bz1793078-old-kubelet-cannot-start":    "NodeNotReady rhel-upgrade --node rhel-0",
		"bz1793078-rpm-rewrote-managed-file":    "NodeConfigDrift rhel-upgrade repair --node rhel-0",
		"bz1762868-unit-mismatch-wedges-master": "NodeConfigDrift rhel-upgrade verify --node master-0",
		"pool-updated-but-rpms-old":             "KubeletBehind rhel-upgrade --node rhel-0",
		"eus-pool-paused":                       "PoolPaused rhel-upgrade arm --to 4.18 --pool worker && oc patch",
	} {
		first := assess(t, load(t, name), "").Findings[0]
		if got := string(first.Code) + " " + first.Remedy; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestJSONForm(t *testing.T) {
	text, err := json.Marshal(assess(t, load(t, "pool-updated-but-rpms-old"), "worker"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`{"schemaVersion":1,"passed":false,`, `"pools":[{"name":"worker",`, `{"name":"rhel-0","pool":"worker","os":"rhel",`,
		`"kubelet":"v1.30.7+c383847f6","skew":1,`, `"skew":0,`,
		`{"code":"KubeletBehind","severity":"blocker","pool":"worker","node":"rhel-0","message":"`, `"remedy":"rhel-upgrade --node rhel-0"}`,
	} {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
}

func TestUnknownPoolListsThePools(t *testing.T) {
	if _, err := gate.Assess(load(t, "finished"), "wroker"); err == nil || !strings.Contains(err.Error(), "master, worker") {
		t.Error(err)
	}
}

func TestNothingNeverPasses(t *testing.T) {
	for _, s := range []*gate.Snapshot{nil, {}} {
		if r := assess(t, s, ""); r.Passed || find(r, "FactMissing") == nil {
			t.Errorf("%+v", r)
		}
	}
}

func TestIsDrift(t *testing.T) {
	for reason, want := range map[string]bool{
		`unexpected on-disk state validating against rendered-worker-1`:                           true,
		`content mismatch for file "/etc/a"`:                                                      true,
		`mode mismatch for file: "/etc/a"; expected: -rw-r--r--/420/0644`:                         true,
		`could not stat file "/etc/a": no such file or directory`:                                 true,
		`state validation: invalid unit masked setting. path: "/etc/a"`:                           true,
		`unit "a.service" expected enabled=false, but systemd reports "x"`:                        true,
		`failed to drain node: rhel-0 after 1 hour`:                                               false,
		`machineconfig.machineconfiguration.openshift.io "rendered" not found`:                    false,
		`unexpected on-disk state validating against a: expected target osImageURL "b", have "c"`: false,
		`unexpected on-disk state validating against a: missing expected kernel arguments: [b]`:   false,
		``: false,
	} {
		if gate.IsDrift(reason) != want {
			t.Errorf("IsDrift(%q) = %v", reason, !want)
		}
	}
}

func TestABrandedRHELIsKnownByItsLabel(t *testing.T) {
	for system, want := range map[[2]string]gate.OS{
		{"OpenShift Enterprise", "rhel"}: gate.RHEL, {"Employee SKU", "rhel"}: gate.RHEL, {"Red Hat Enterprise Linux CoreOS 9.6", "rhel"}: gate.CoreOS,
		{"CentOS Linux 7", "centos"}: gate.Unknown, {"", "rhel"}: gate.Unknown,
	} {
		node := &corev1.Node{}
		node.Status.NodeInfo.OSImage, node.Labels = system[0], map[string]string{"node.openshift.io/os_id": system[1]}
		if gate.OSOf(node) != want {
			t.Errorf("%q is %s", system, gate.OSOf(node))
		}
	}
}
