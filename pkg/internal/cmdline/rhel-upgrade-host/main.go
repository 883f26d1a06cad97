// Command rhel-upgrade-host is rhel-upgrade with its host commands alone. It travels inside the whole program, and is what hosts are sent.
package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/cmdline"
	"rhel-upgrade/pkg/internal/host/commands"
)

func main() {
	app := cmdline.NewProgram(&cli.App{Usage: "the host side of rhel-upgrade", Commands: []*cli.Command{commands.Command()}})
	args := os.Args
	if len(args) == 1 {
		args = append(args, "--help")
	}
	os.Exit(cmdline.Run(app, args, os.Stdout, os.Stderr))
}
