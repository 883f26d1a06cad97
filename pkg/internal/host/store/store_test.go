package store

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func document(t *testing.T, path string) (value map[string]any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err = errors.Join(err, json.Unmarshal(data, &value)); err != nil {
		t.Fatal(err)
	}
	delete(value, "version")
	return value
}

// The files in testdata/format1 stand for hosts in the field. They must never be edited.
func TestFormat1OpensWhole(t *testing.T) {
	old, fresh := Store{"testdata/format1"}, Store{t.TempDir()}
	run, runErr := old.Run()
	arm, armErr := old.Arm()
	set, setErr := old.Set(18)
	if err := errors.Join(runErr, armErr, setErr); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(fresh.SaveRun(run), fresh.SaveArm(arm), fresh.save(filepath.Join(fresh.SetDir(18), "set.json"), set)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"run.json", "arm.json", "staged/4.18/set.json"} {
		if diff := cmp.Diff(document(t, old.path(name)), document(t, fresh.path(name))); diff != "" {
			t.Errorf("%s lost something:\n%s", name, diff)
		}
		if info, _ := os.Stat(fresh.path(name)); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
	if err := set.CheckFiles(); err == nil || !strings.Contains(err.Error(), "cri-o.rpm") {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestANewerFormatIsRefusedAndKept(t *testing.T) {
	s := Store{t.TempDir()}
	if err := s.save(s.path(runFile), map[string]any{"version": 3, "phase": 7}); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Run(); err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Error(err)
	}
	document(t, s.path(runFile))
}
