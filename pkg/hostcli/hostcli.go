// Package hostcli is the command line of rhel-upgrade-host, which has the host commands alone.
package hostcli

import (
	"io"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/host/commands"
)

// Main runs a command line, the program's name included, and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	app := cmdline.NewProgram(&cli.App{Usage: "the host side of rhel-upgrade", Commands: []*cli.Command{commands.Command()}})
	if len(args) == 1 {
		args = append(args, "--help")
	}
	return cmdline.Run(app, args, stdout, stderr)
}
