package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSkipsAreListedAndOnlyFailuresShown(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a_test.go")
	if err := os.WriteFile(file, []byte(`package a
		import ("os"; "testing")
		func TestA(t *testing.T) { t.Log("quiet"); t.Run("part", func(t *testing.T) { t.Skip("no rpm") }) }
		func TestB(t *testing.T) { t.Error("wrong") }
		func TestC(t *testing.T) { t.Log("last words"); os.Exit(3) }`), 0o600); err != nil {
		t.Fatal(err)
	}
	events, _ := exec.Command("go", "test", "-json", "-vet=off", file).Output()
	var screen strings.Builder
	skipped := digest(strings.NewReader("from make\n"+string(events)), &screen)
	if len(skipped) != 1 || !strings.Contains(skipped[0], "TestA/part") || !strings.HasSuffix(skipped[0], "no rpm") {
		t.Errorf("%q", skipped)
	}
	for text, shown := range map[string]bool{"from make": true, "wrong": true, "last words": true, "quiet": false} {
		if strings.Contains(screen.String(), text) != shown {
			t.Errorf("%s in:\n%s", text, &screen)
		}
	}
}
