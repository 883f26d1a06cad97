package approval

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
)

func TestOnlyThePlanAsItWasSavedIsRead(t *testing.T) {
	name := filepath.Join(t.TempDir(), "plan.json")
	plan := &Plan{Release: 18, By: hoststate.Author{Reason: "<a> & é"}, Nodes: []Node{{Name: "a", Changes: []hoststate.Change{{Action: hoststate.Upgrade, Name: "tar", To: "2-1"}}}}}
	if err := plan.Save(name); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(name)
	saved := string(data)
	for text, want := range map[string]string{
		"\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n"):                    "",
		strings.ReplaceAll(saved, "  ", "\t"):                                 "",
		strings.Replace(saved, "2-1", "3-1", 1):                               "edited",
		strings.Replace(saved, `"plan": {`, `"nodes": [], "plan": {`, 1):      "edited",
		strings.Replace(saved, `"version": 1`, `"version": 0`, 1):             "edited",
		strings.Replace(saved, `"version": 1`, `"version": 2, "more": {}`, 1): "format 2",
		saved[:len(saved)/2]:                "damaged",
		saved + saved:                       "damaged",
		"":                                  "damaged",
		`{"schemaVersion": 1, "nodes": []}`: "no saved plan",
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
