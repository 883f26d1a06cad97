package hook

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hook")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOutputAndStatusComeThroughAndPasswordsDoNot(t *testing.T) {
	t.Setenv("RHEL_UPGRADE_SUDO_PASSWORD", "secret")
	var lines []string
	program := script(t, `printf '%s\r\n' "$RHEL_UPGRADE_NODE$RHEL_UPGRADE_SUDO_PASSWORD"; printf 'no newline' >&2; exit 7`)
	err := new(Programs).Run(t.Context(), program, []string{"RHEL_UPGRADE_NODE=a"}, func(line string) { lines = append(lines, line) })
	if err == nil || !strings.Contains(err.Error(), "exit status 7") || !slices.Equal(lines, []string{"a", "no newline"}) {
		t.Errorf("%q: %v", lines, err)
	}
}

func TestAHookThatIgnoresTheSignalEndsWithItsChildren(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	late, program := errors.New("too late"), script(t, `trap '' TERM; (sleep 3; touch "$0.lived") & echo started; sleep 60`)
	start := time.Now()
	if err := new(Programs).Run(ctx, program, nil, func(string) { cancel(late) }); !errors.Is(err, late) || time.Since(start) > 30*time.Second {
		t.Errorf("after %s: %v", time.Since(start), err)
	}
	time.Sleep(2 * time.Second)
	if _, err := os.Stat(program + ".lived"); err == nil {
		t.Error("a child outlived the hook")
	}
}

func TestAChildThatIsLeftRunningDoesNotFailTheHook(t *testing.T) {
	start := time.Now()
	if err := new(Programs).Run(t.Context(), script(t, "sleep 10 &"), nil, func(string) {}); err != nil || time.Since(start) > 9*time.Second {
		t.Errorf("after %s: %v", time.Since(start), err)
	}
}
