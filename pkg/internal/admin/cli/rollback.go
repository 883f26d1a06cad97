package cli

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

func rollbackCommand() *cli.Command {
	return &cli.Command{
		Name: "rollback", Usage: "undo one change: return its nodes to the packages that they had before",
		Description: cmdline.Described("It undoes the newest change among the nodes, and leaves alone those that do not have it.\n"+
			"Takes the same steps as an upgrade, from packages that the host has kept. It cannot go back across a minor release.\n"+
			"Running the same command again finishes an interrupted rollback.",
			"rhel-upgrade rollback --node rhel-0 --dry-run", "rhel-upgrade rollback --pool worker", "rhel-upgrade rollback --plan march.json", "rhel-upgrade rollback --pool worker --discard"),
		Flags: changeFlags(slices.Concat([]cli.Flag{
			changeFlag("undo the change `ID` (default: the newest among the nodes)"), planFlag("undo the change of the saved plan `FILE`, on its nodes"),
			cmdline.DryRunFlag(), cmdline.Toggle(cmdline.RollbackCategory, "discard", "only remove the kept packages, to free their disk space"),
			cmdline.Toggle(cmdline.RollbackCategory, "no-gpg-check", "install the kept packages without checking their signatures"),
			cmdline.Toggle(cmdline.RollbackCategory, "disable-excludes", "ignore the host's exclude settings and version locks"),
			&cli.StringSliceFlag{Category: cmdline.RollbackCategory, Name: "exclude", Usage: "finish an interrupted rollback without the packages that match `GLOB`"},
		}, rolloutFlags())...),
		Action: func(c *cli.Context) error {
			run := &nodeRun{errand: lifecycle.ToUpgrade, options: upgrade.Options{Rollback: true}, print: nodereport.Results}
			switch {
			case c.Bool("discard") && c.Bool("dry-run"):
				return cmdline.Usage("--discard has no dry run; rollback --dry-run alone shows what the kept packages would undo")
			case c.Bool("discard") && (c.IsSet("change") || c.IsSet("plan")):
				return cmdline.Usage("--discard removes whatever the hosts keep; leave out --change and --plan, and name the nodes")
			case c.Bool("discard"):
				run.errand = lifecycle.ToDiscard
			case c.Bool("dry-run"):
				run.errand, run.print = lifecycle.ToPlan, nodereport.Plans
			}
			if err := cmp.Or(run.referToPlan(c), run.readPackageFlags(c), run.readRolloutFlags(c)); err != nil {
				return err
			}
			return run.run(c)
		},
	}
}

func abortCommand() *cli.Command {
	return &cli.Command{
		Name: "abort", Usage: "end an unfinished run that changed no package, or whose node is sound again",
		Description: cmdline.Described("Lifts rhel-upgrade's own cordon and removes its record. Otherwise it exits 3, and says whether to finish or roll back.",
			"rhel-upgrade abort --node rhel-0"),
		Flags:  changeFlags(append(ignoreFlags(), waitTimeoutFlag(), neverAsksFlag())...),
		Action: (&nodeRun{errand: lifecycle.ToAbort, print: nodereport.Results}).run,
	}
}
