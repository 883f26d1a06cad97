package cli

import (
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "show what rhel-upgrade has done to hosts, when, for whom and why",
		Description: cmdline.Described("Reads each host's own record over SSH.", "rhel-upgrade history --pool worker --since 30d", "rhel-upgrade history --all -o json"),
		Flags:       nodeFlags(cmdline.SinceFlag()),
		Action: func(c *cli.Context) (err error) {
			run := &nodeRun{errand: lifecycle.ToHistory, print: nodereport.Histories}
			if run.options.Since, err = cmdline.Since(c, time.Now()); err != nil {
				return err
			}
			return run.run(c)
		},
	}
}
