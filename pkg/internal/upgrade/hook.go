package upgrade

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"rhel-upgrade/pkg/internal/problem"
)

// The points at which hooks run.
const (
	PreCordon   = "pre-cordon"
	PreUpgrade  = "pre-upgrade"
	PreUncordon = "pre-uncordon"
	PostUpgrade = "post-upgrade"
)

// HookPoints lists them in order.
var HookPoints = []string{PreCordon, PreUpgrade, PreUncordon, PostUpgrade}

// hook runs the admin's programs for a point, on this machine.
func (n *Node) hook(ctx context.Context, point string) error {
	// Our own variables may hold passwords.
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "RHEL_UPGRADE_") })
	for _, program := range n.Options.Hooks[point] {
		n.Doing("running the " + point + " hook " + program)
		cmd := exec.CommandContext(ctx, program)
		cmd.Env = slices.Concat(inherited, n.Options.HookEnv, []string{
			"RHEL_UPGRADE_HOOK=" + point, "RHEL_UPGRADE_NODE=" + n.Result.Node, "RHEL_UPGRADE_POOL=" + n.Result.Pool, "RHEL_UPGRADE_RELEASE=" + n.job.To.String(),
		})
		// In a process group of its own, the terminal's Ctrl-C does not end it behind our back.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
		cmd.WaitDelay = time.Second // for a child that it leaves running
		output, err := cmd.CombinedOutput()
		for line := range strings.Lines(string(output)) {
			n.report(StepSaid, point+": "+strings.TrimRight(line, "\r\n"), 0)
		}
		if err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
			return problem.New("the %s hook %s failed: %v", point, program, err).Then("see its output above, then run this again")
		}
	}
	return nil
}
