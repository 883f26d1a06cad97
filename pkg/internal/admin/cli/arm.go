package cli

import (
	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

func armCommand() *cli.Command {
	return &cli.Command{
		Name: "arm", Usage: "have hosts install a release during the MCO's own reboot into it",
		Description: cmdline.Described("Stages the release and installs a boot-time unit that fires once, when the host boots with that release's config.",
			"rhel-upgrade arm --to 4.18 --pool worker"),
		Flags: changeFlags(append(cmdline.PackageFlags(),
			cmdline.ToFlag("the release `4.Y` to wait for"), cmdline.Toggle(cmdline.PackagesCategory, "os-updates", "stage OS errata too; a new kernel or systemd costs a second reboot"),
			waitTimeoutFlag(), cmdline.InstallTimeoutFlag())...),
		Action: func(c *cli.Context) error {
			run := &nodeRun{errand: lifecycle.ToArm, print: nodereport.Results}
			if err := run.readPackageFlags(c); err != nil {
				return err
			}
			run.options.Packages.NoOSUpdates = !c.Bool("os-updates") && !run.options.Packages.Patching.Chosen()
			return run.run(c)
		},
	}
}

func disarmCommand() *cli.Command {
	return &cli.Command{
		Name: "disarm", Usage: "undo arm",
		Description: cmdline.Described("Removes the boot-time unit and the staged packages.", "rhel-upgrade disarm --pool worker"),
		Flags:       changeFlags(waitTimeoutFlag()),
		Action:      (&nodeRun{errand: lifecycle.ToDisarm, print: nodereport.Results}).run,
	}
}
