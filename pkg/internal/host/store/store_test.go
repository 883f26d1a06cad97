package store

import (
	"encoding/json"
	"errors"
	"os"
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
	return value
}

// The files in testdata stand for hosts in the field. They must never be edited.
func TestFormat1OpensWhole(t *testing.T) {
	const set = "staged/4.18/set.json"
	for root, names := range map[string][]string{
		"format1": {runFile, armFile, set}, "written-by-0.1.0/armed": {armFile, set}, "written-by-0.1.0/failed": {runFile, set},
	} {
		old, fresh := Store{"testdata/" + root}, Store{t.TempDir()}
		run, runErr := old.Run()
		arm, armErr := old.Arm()
		staged, setErr := old.Set(18)
		if err := errors.Join(runErr, armErr, setErr); err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			if err := fresh.save(fresh.path(name), map[string]any{runFile: run, armFile: arm, set: staged}[name]); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(document(t, old.path(name)), document(t, fresh.path(name))); diff != "" {
				t.Errorf("%s of %s lost something:\n%s", name, root, diff)
			}
			if info, _ := os.Stat(fresh.path(name)); info.Mode().Perm() != 0o600 {
				t.Errorf("%s has mode %v", name, info.Mode())
			}
		}
		if err := staged.CheckFiles(); err == nil || !strings.Contains(err.Error(), staged.Files[0].Path) {
			t.Errorf("a missing file gave %v", err)
		}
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
