package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/release"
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
func TestEarlierFormatsOpenWhole(t *testing.T) {
	const staged = "staged/4.18/set.json"
	for root, names := range map[string][]string{
		"format1":                 {runFile, armFile, staged},
		"written-by-0.1.0/armed":  {armFile, staged},
		"written-by-0.1.0/failed": {runFile, staged},
		"written-by-0.2.0/armed":  {armFile, staged},
		"written-by-0.2.0/failed": {runFile, staged},
		"written-by-0.2.0/staged": {staged},
		"written-by-0.2.0/kept":   {keptFile},
	} {
		old, fresh := Store{"testdata/" + root}, Store{t.TempDir()}
		run, runErr := old.Run()
		arm, armErr := old.Arm()
		set, setErr := old.Set(release.Version{Minor: 18})
		kept, keptErr := old.Kept()
		if err := errors.Join(runErr, armErr, setErr, keptErr); err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			value := map[string]any{runFile: run, armFile: arm, staged: set, keptFile: kept}[name]
			if err := fresh.save(fresh.path(name), value); err != nil {
				t.Fatal(err)
			}
			want, got := document(t, old.path(name)), document(t, fresh.path(name))
			if set, isSet := value.(*Set); isSet {
				restate(t, set, want, got)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s of %s lost something:\n%s", name, root, diff)
			}
			if info, _ := os.Stat(fresh.path(name)); info.Mode().Perm() != 0o600 {
				t.Errorf("%s has mode %v", name, info.Mode())
			}
		}
		if set == nil {
			continue
		} else if !set.Fixed && run == nil {
			t.Errorf("the set of %s no longer binds", root)
		}
		if err := set.Files.Check(); err == nil || !strings.Contains(err.Error(), set.Files[0].Path) {
			t.Errorf("a missing file gave %v", err)
		}
	}
}

// restate puts a migrated set's document in the terms of an earlier one.
func restate(t *testing.T, set *Set, earlier, migrated map[string]any) {
	var changes []any
	data, _ := json.Marshal(set.Move.Changes())
	if err := json.Unmarshal(data, &changes); err != nil {
		t.Fatal(err)
	}
	migrated["changes"] = changes
	for _, list := range []any{earlier["changes"], changes} {
		slices.SortFunc(list.([]any), func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	errata, _ := migrated["errata"].(map[string]any)
	for _, name := range []string{"fixes", "open"} {
		list, _ := errata[name].([]any)
		for _, advisory := range list {
			if builds := fmt.Sprint(advisory.(map[string]any)["fixedIn"]); builds != "[map[arch:x86_64 name:beta version:1-2]]" {
				t.Errorf("the fixture's one advisory is fixed in %s", builds)
			}
			delete(advisory.(map[string]any), "fixedIn")
		}
	}
	for _, added := range []string{"chosen", "move", "fixed"} {
		delete(migrated, added)
	}
	for _, file := range migrated["files"].([]any) {
		delete(file.(map[string]any), "repo")
	}
	delete(earlier, "tested") // a checksum that only saved a test
	if set.Undo != nil {
		restate(t, set.Undo, earlier["undo"].(map[string]any), migrated["undo"].(map[string]any))
	}
}

func TestAnEarlierSetThatARunLeftBindsNobody(t *testing.T) {
	for commands, binds := range map[string]bool{"": true, "upgrade": false, "stage upgrade": true, "repair": true} {
		s := Store{t.TempDir()}
		err := os.CopyFS(s.Root, os.DirFS("testdata/written-by-0.2.0/staged"))
		for command := range strings.FieldsSeq(commands) {
			err = errors.Join(err, s.Append(agent.Entry{ID: command, Command: command, Release: 18, Time: time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)}))
		}
		if set, setErr := s.Set(release.Version{Minor: 18}); errors.Join(err, setErr) != nil || set.Fixed != binds {
			t.Errorf("after %q: %v, %v", commands, err, setErr)
		}
	}
}

func TestANewerFormatIsRefusedAndKept(t *testing.T) {
	s := Store{t.TempDir()}
	if err := s.save(s.path(runFile), map[string]any{"version": 4, "phase": 7}); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Run(); err == nil || !strings.Contains(err.Error(), "format 4") {
		t.Error(err)
	}
	document(t, s.path(runFile))
}
