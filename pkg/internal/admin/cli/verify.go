package cli

import (
	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name: "verify", Usage: "list every file and unit that differs from the machine config",
		Description: cmdline.Described("Judges as the machine-config daemon does, and leaves nothing on the host. Exits 3 if there is drift.",
			"rhel-upgrade verify --pool worker", "rhel-upgrade verify --node master-0 --ssh-user core"),
		Flags:  nodeFlags(cmdline.Toggle("Nodes", "include-coreos", "let --pool, --all and --selector match CoreOS nodes too")),
		Action: (&nodeRun{errand: lifecycle.ToVerify, print: nodereport.Inspections}).run,
	}
}

func repairCommand() *cli.Command {
	return &cli.Command{
		Name: "repair", Usage: "restore drifted files, with no drain and no reboot",
		Description: cmdline.Described("Keeps a copy of what it replaces, and waits for the machine-config daemon to recover.", "rhel-upgrade repair --node rhel-0"),
		Flags:       changeFlags(waitTimeoutFlag(), neverAsksFlag(), cmdline.Toggle("", "dry-run", "only list what would be restored, as verify does; exits 3 if there is any")),
		Action: func(c *cli.Context) error {
			run := &nodeRun{errand: lifecycle.ToRepair, print: nodereport.Inspections}
			if c.Bool("dry-run") {
				run.errand = lifecycle.ToVerify
			}
			return run.run(c)
		},
	}
}
