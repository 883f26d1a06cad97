// Package cli turns rhel-upgrade's command line into calls.
package cli

import (
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"

	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/host/commands"

	"github.com/urfave/cli/v2"
	"k8s.io/klog/v2"
)

// Main runs a command line, the program's name included, and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // client-go would log what it also returns
	if len(args) > 2 && args[1] == completeWord {
		fmt.Fprint(stdout, strings.Join(complete(newApp(args[0]), args[2:]), "\n"))
		return 0
	}
	return cmdline.Run(newApp(args[0]), args, stdout, stderr)
}

func newApp(program string) *cli.App {
	name := "rhel-upgrade"
	if strings.HasPrefix(filepath.Base(program), "oc-") {
		name = "oc rhel-upgrade"
	}
	return cmdline.NewProgram(&cli.App{
		HelpName:  name,
		Usage:     "upgrade the package-based RHEL workers of an OpenShift 4 cluster",
		UsageText: name + " --node NAME [options]\n" + name + " COMMAND [options]",
		Description: cmdline.Described("With no command, upgrade is meant. Options may stand before or after the command.\n"+
			"Exit codes: 0 done or yes, 1 failed, 2 wrong usage or unreadable input, 3 no or refused.",
			"rhel-upgrade status                     # why is a pool stuck?",
			"rhel-upgrade --node rhel-0              # upgrade one node; it shows the plan and asks",
			"rhel-upgrade arm --all --to 4.18        # before a minor upgrade of the cluster",
			"rhel-upgrade errata --all               # which nodes are exposed?",
			"rhel-upgrade --pool worker --security   # a patch window",
			"rhel-upgrade upgrade -h                 # the usual options; --help shows all"),
		Commands: []*cli.Command{
			upgradeCommand(), planCommand(), stageCommand(), armCommand(), disarmCommand(), stopCommand(), abortCommand(), rollbackCommand(),
			statusCommand(), gateCommand(), errataCommand(), historyCommand(), verifyCommand(), repairCommand(), commands.Command(), manCommand(), playCommand(),
		},
	})
}
