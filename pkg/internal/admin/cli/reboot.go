package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/cmdline"
)

func rebootFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "reboot", Value: string(upgrade.Always),
		Usage: "`WHEN` to drain and reboot for an install: always, if-needed, or never, which refuses a node that needs it",
	}
}

func rebootChoice(c *cli.Context) (upgrade.Reboot, error) {
	choice := upgrade.Reboot(strings.ToLower(c.String("reboot")))
	if c.IsSet("reboot") && !slices.Contains([]upgrade.Reboot{upgrade.Always, upgrade.IfNeeded, upgrade.Never}, choice) {
		return choice, cmdline.Usage("--reboot takes always, if-needed or never, not %q", c.String("reboot"))
	}
	return choice, nil
}
