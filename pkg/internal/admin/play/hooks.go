package play

import (
	"context"
	"strings"

	"rhel-upgrade/pkg/internal/admin/upgrade"
)

// HookOf names the task files of a host, as one of its programs.
func HookOf(host string) string { return upgrade.TasksOfAPlay + host }

// Hooks has the play run those, and leaves any others to Programs.
type Hooks struct {
	Board    *Board
	Programs upgrade.Hooks
}

// Run implements upgrade.Hooks.
func (h Hooks) Run(ctx context.Context, program string, env []string, output func(line string)) error {
	host, ofThePlay := strings.CutPrefix(program, upgrade.TasksOfAPlay)
	if !ofThePlay {
		return h.Programs.Run(ctx, program, env, output)
	}
	told := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(strings.TrimPrefix(entry, "RHEL_UPGRADE_"), "=")
		told[name] = value
	}
	return h.Board.RunHook(ctx, host, Hook{Point: told["HOOK"], Node: told["NODE"], Release: told["RELEASE"], Command: told["COMMAND"]})
}
