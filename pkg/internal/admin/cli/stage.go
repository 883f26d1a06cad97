package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

func stageCommand() *cli.Command {
	return &cli.Command{
		Name: "stage", Usage: "download and check packages and images while the nodes keep serving",
		Description: cmdline.Described("A later upgrade installs exactly this set, and needs neither the repositories nor the registry.",
			"rhel-upgrade stage --pool worker", "rhel-upgrade stage --plan march.json"),
		Flags: changeFlags(slices.Concat(cmdline.PackageFlags(), cmdline.WayBackFlags(), []cli.Flag{
			planFlag(followUsage), cmdline.ToFlag("stage release `4.Y` before the cluster is updated"), cmdline.NoOSUpdatesFlag(), waitTimeoutFlag(),
			cmdline.DryRunFlag(), neverAsksFlag(),
		})...),
		Action: func(c *cli.Context) error {
			run := &nodeRun{errand: lifecycle.ToStage, print: nodereport.Results}
			if c.Bool("dry-run") {
				run.errand, run.print = lifecycle.ToPlan, nodereport.Plans
			}
			if err := run.readPackageFlags(c); err != nil {
				return err
			}
			return run.run(c)
		},
	}
}
