package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "show what an upgrade would do, and what would block it",
		Description: cmdline.Described("Changes nothing but dnf's metadata cache. Exits 3 if a check fails.",
			"rhel-upgrade plan --pool worker", "rhel-upgrade plan --pool worker --security --save march.json",
			"rhel-upgrade plan --all --to 4.18"),
		Flags: changeFlags(append(upgradeFlags(), cmdline.ToFlag("show what the hosts lack for release `4.Y`, before the cluster is updated"),
			&cli.StringFlag{Name: "save", Usage: "write the nodes, the options and each exact transaction to `FILE`, for --plan"})...),
		Action: plan,
	}
}

func plan(c *cli.Context) error {
	run := &nodeRun{errand: lifecycle.ToPlan, print: nodereport.Plans}
	run.options.Fresh = c.IsSet("save")
	if run.options.Fresh && c.String("save") == "" {
		return cmdline.Usage("--save needs the name of a file")
	}
	if err := cmp.Or(run.readPackageFlags(c), run.readRolloutFlags(c)); err != nil {
		return err
	}
	return run.run(c)
}
