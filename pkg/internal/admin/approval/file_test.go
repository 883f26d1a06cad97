package approval

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/problem"
)

// reformatted has the same values, with sorted keys and other spellings of its strings.
func reformatted(t *testing.T, text string) string {
	var values any
	if err := json.Unmarshal([]byte(text), &values); err != nil {
		t.Fatal(err)
	}
	var other strings.Builder
	if err := layout.JSON(&other, values); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(other.String(), "é", `\u00e9`)
}

func checkReadings(t *testing.T, saved string, plan *Plan, version string) {
	name := filepath.Join(t.TempDir(), "plan.json")
	for text, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n"):               "",
		strings.ReplaceAll(saved, "  ", "\t"):                            "",
		strings.Replace(saved, version, version+".0", 1):                 "",
		reformatted(t, saved):                                            "",
		strings.Replace(saved, "2.2.5-13", "2.2.5-15", 1):                "edited",
		strings.Replace(saved, `"plan": {`, `"nodes": [], "plan": {`, 1): "edited",
		strings.Replace(saved, `"plan": {`, `"plan": {"more": 1,`, 1):    "edited",
		strings.Replace(saved, version, `"version": 0`, 1):               "edited",
		strings.Replace(saved, version, `"version": 3, "more": {}`, 1):   "format 3",
		saved[:len(saved)/2]:                                             "damaged",
		saved + saved:                                                    "damaged",
		"":                                                               "damaged",
		`{"schemaVersion": 1, "nodes": []}`:                              "no saved plan",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := Read(name)
		if want == "" && !reflect.DeepEqual(got, plan) || want != "" && (err == nil || !strings.Contains(err.Error(), want) || problem.From(err).Next == "") {
			t.Errorf("%s\ngives %+v, %v; want %q", text, got, err, want)
		}
	}
}

func TestOnlyThePlanAsItWasSavedIsRead(t *testing.T) {
	name := filepath.Join(t.TempDir(), "plan.json")
	plan := &Plan{Release: 18, By: hoststate.Author{Reason: "<a> & é"}, Nodes: []Node{{Name: "a", Changes: []hoststate.Change{{Action: hoststate.Upgrade, Name: "expat", To: "2.2.5-13"}}}}}
	if err := plan.Save(name); err != nil {
		t.Fatal(err)
	}
	if err := new(Plan).Save(name); err == nil || !strings.Contains(err.Error(), "replaces no file") {
		t.Errorf("saving over it gives %v", err)
	}
	saved, _ := os.ReadFile(name)
	checkReadings(t, string(saved), plan, `"version": 2`)
}

func TestAPlanOfAnEarlierReleaseOpens(t *testing.T) {
	const name = "testdata/written-by-0.2.0/plan.json"
	plan, err := Read(name)
	if err != nil {
		t.Fatal(err)
	}
	saved, _ := os.ReadFile(name)
	checkReadings(t, string(saved), plan, `"version": 1`)

	var words []string
	for _, term := range plan.Terms() {
		words = append(words, term.Word())
	}
	const want = "--hook=post-upgrade=/usr/bin/true --alerts=http://prometheus.lab.test:9090 --ignore-unit=backup --ignore-unit=other --no-tls-verify --allow-erase=old* --no-gpg-check"
	if got := strings.Join(words, " "); got != want {
		t.Errorf("its terms are\n%s, want\n%s", got, want)
	}
}
