package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/problem"
)

func armCommand() *cli.Command {
	return &cli.Command{
		Name: "arm", Usage: "have hosts install a release during the MCO's own reboot into it",
		Description: cmdline.Described("Downloads and checks the packages now. Each host installs them once, when the MCO reboots it into that release. No hook runs then.",
			"rhel-upgrade arm --to 4.18 --pool worker", "rhel-upgrade arm --to 4.18.5 --pool worker --security", "rhel-upgrade arm --plan march.json"),
		Flags: changeFlags(slices.Concat(cmdline.PackageFlags(), cmdline.WayBackFlags(), []cli.Flag{
			cmdline.ToFlag("the release to wait for: `4.Y`, or 4.Y.Z for a patch release"), planFlag("arm with exactly what plan --to --save wrote to `FILE`; give its waivers again"),
			cmdline.Toggle(cmdline.PackagesCategory, "os-updates", "stage OS errata too; a new kernel or systemd costs a second reboot"),
			cmdline.DryRunFlag(), yesFlag(), waitTimeoutFlag(), cmdline.InstallTimeoutFlag(),
		})...),
		Action: arm,
	}
}

func arm(c *cli.Context) error {
	run := &nodeRun{errand: lifecycle.ToArm, options: upgrade.Options{Arming: true}, print: nodereport.Results}
	if c.Bool("dry-run") {
		run.errand, run.print = lifecycle.ToPlan, nodereport.Plans
	} else if !asks(c) {
		run.print = nodereport.Armings
	}
	if err := run.readPackageFlags(c); err != nil {
		return err
	}
	if run.plan == nil {
		run.options.Packages.NoOSUpdates = !c.Bool("os-updates") && !run.options.Packages.Patching.Chosen()
	} else if c.IsSet("os-updates") {
		return cmdline.Usage("the plan has chosen the packages; leave out --os-updates")
	}
	return run.run(c)
}

// needARun are the options that only a run of ours can keep to, while the node has its turn.
var needARun = []string{"hook", "alerts", "canary", "soak", "wait-for-workloads", "rollback-on-failure", "max-unavailable", "not-after"}

// checkArmable refuses a plan that was approved on terms which the MCO will not keep.
func checkArmable(plan *approval.Plan) error {
	for _, option := range needARun {
		if _, has := plan.Options[option]; has {
			return cmdline.Exit{Code: cmdline.ExitNo, Err: problem.New("the plan was approved with --%s, and the MCO, which drains and reboots an armed node, knows nothing of that", option).
				Then("make a plan without it; or update the cluster first, and then follow this one with rhel-upgrade --plan")}
		}
	}
	return nil
}

func disarmCommand() *cli.Command {
	return &cli.Command{
		Name: "disarm", Usage: "undo arm",
		Description: cmdline.Described("Removes the boot-time unit and the staged packages.", "rhel-upgrade disarm --pool worker"),
		Flags:       changeFlags(waitTimeoutFlag(), neverAsksFlag()),
		Action:      (&nodeRun{errand: lifecycle.ToDisarm, print: nodereport.Results}).run,
	}
}
