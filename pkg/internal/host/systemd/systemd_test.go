package systemd

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestARebootWhoseAnswerWasLostHasNotFailed(t *testing.T) {
	dir, lost := t.TempDir(), errors.New("no reply")
	t.Setenv("PATH", dir)
	for state, want := range map[string]error{"stopping": nil, "degraded": lost, "unknown": lost} {
		if err := os.WriteFile(filepath.Join(dir, "systemctl"), []byte("#!/bin/sh\necho "+state+"; exit 1\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := new(Manager).unlessShuttingDown(t.Context(), lost); !errors.Is(err, want) {
			t.Errorf("while %s: %v", state, err)
		}
	}
}
