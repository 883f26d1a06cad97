package store

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
)

func TestALineTornAnywhereLosesNoOther(t *testing.T) {
	s := Store{Root: t.TempDir()}
	add := func(e agent.Entry) {
		if err := s.Append(e); err != nil {
			t.Fatal(err)
		}
	}
	add(agent.Entry{ID: "a", Outcome: agent.Began, Changes: []hoststate.Change{{Name: "tar"}}, Restored: []string{"/b"}})
	add(agent.Entry{ID: "a", Outcome: "upgraded", Restored: []string{"/a"}})
	whole, _ := os.ReadFile(s.path(historyFile))
	const torn = `{"version":1,"id":"a","outcome":"failed"}`
	for length := 1; length < len(torn); length += 3 {
		if err := os.WriteFile(s.path(historyFile), []byte(string(whole)+torn[:length]+strings.Repeat("\x00", length%2*4096)), 0o600); err != nil {
			t.Fatal(err)
		}
		add(agent.Entry{ID: "b", Outcome: "repaired"})
		history, err := s.History(time.Time{})
		if e := history.Entries; err != nil || len(e) != 2 || len(history.Warnings) != 1 || fmt.Sprint(e[0].Outcome, e[0].Restored, e[0].Changes[0].Name, e[1].Outcome) != "upgraded[/a /b]tarrepaired" {
			t.Fatalf("torn at %d: %+v, %v", length, history, err)
		}
	}
}

func TestANewerLineIsNamedAndLeftOut(t *testing.T) {
	s := Store{Root: t.TempDir()}
	if os.MkdirAll(s.path(), 0o700) != nil || os.WriteFile(s.path(historyFile), []byte("\ufeff"+`{"version":1,"id":"a"}`+"\r\n"+`{"version":2,"id":7}`), 0o600) != nil {
		t.Fatal("cannot write")
	}
	if history, err := s.History(time.Time{}); err != nil || len(history.Entries) != 1 || !strings.Contains(fmt.Sprint(history.Warnings), "format 2") {
		t.Error(history, err)
	}
}
