package commands

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/machineconfig"
)

func treeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "root", Value: "/", Usage: "treat `DIR` as the root; nothing outside it is touched"},
		&cli.StringFlag{Name: "config", Usage: "the MachineConfig or Ignition `FILE` (default: what MCD validates against)"},
		&cli.StringFlag{Name: "release", Usage: "judge by the rules of MCD `4.Y` (default: the config's on this machine, the newest under --root)"},
	}
}

func hostVerifyCommand() *cli.Command {
	return &cli.Command{
		Name: "verify", Usage: "compare this machine, or a tree, with a machine config",
		Description: cmdline.Described("Exits 3 if there is drift.", "sudo rhel-upgrade host verify", "rhel-upgrade host verify --root /mnt/image --config rendered-worker.yaml"),
		Flags:       treeFlags(),
		Action: func(c *cli.Context) error {
			config, options, err := readTreeFlags(c)
			if err != nil {
				return err
			}
			found, err := probe.FindDrift(c.Context, config, options)
			return printTree(c, config, found, noderesult.Drifted, "", err)
		},
	}
}

func hostApplyCommand() *cli.Command {
	return &cli.Command{
		Name: "apply", Usage: "restore a machine config on this machine, or in a tree",
		Description: cmdline.Described("Writes only what differs, and keeps a copy of what it replaces.", "sudo rhel-upgrade host apply", "rhel-upgrade host apply --root /mnt/image --config worker.ign"),
		Flags:       append(treeFlags(), cmdline.ReasonFlag()),
		Action: func(c *cli.Context) error {
			config, options, err := readTreeFlags(c)
			by, authorErr := cmdline.Author(c, agent.PackageOptions{})
			if err := cmp.Or(err, authorErr); err != nil {
				return err
			}
			if err := probe.CheckNotCoreOS(options.Root); err != nil {
				return cmdline.Exit{Code: cmdline.ExitNo, Err: err}
			}
			options.BackupDir = BackupDir(time.Now())
			mended, err := machineconfig.Apply(c.Context, config, options)
			backup, _ := securejoin.SecureJoin(options.Root, options.BackupDir)
			if _, absent := os.Stat(backup); absent != nil {
				backup = ""
			}
			if !c.IsSet("root") && len(mended.Drift) > 0 {
				if err := recordRepair(by, mended.Drift, err); err != nil {
					mended.Warnings = append(mended.Warnings, "the host's history lacks this: "+err.Error())
				}
			}
			return printTree(c, config, mended, noderesult.Repaired, backup, err)
		},
	}
}

func readTreeFlags(c *cli.Context) (*machineconfig.Config, machineconfig.Options, error) {
	options := machineconfig.Options{Root: c.String("root")}
	if info, err := os.Stat(options.Root); err != nil || !info.IsDir() {
		return nil, options, cmdline.Usage("--root %q is not a directory; create it, or check the path", options.Root)
	}
	current, err := securejoin.SecureJoin(options.Root, machineconfig.CurrentConfigPath)
	file := cmp.Or(c.String("config"), current)
	data, readErr := os.ReadFile(file)
	if err = cmp.Or(readErr, err); err != nil {
		return nil, options, cmdline.Exit{Code: cmdline.ExitUsage, Err: problem.New("cannot read the config: %v", err).Then("name a readable one with --config")}
	}
	parse := machineconfig.Parse
	if filepath.Clean(file) == current {
		parse = machineconfig.ParseCurrent
	}
	config, err := parse(data)
	if err != nil {
		return nil, options, cmdline.Usage("cannot use %s: %w", file, err)
	}
	minor, err := release.ParseMinor(c.String("release"))
	if c.IsSet("release") && err != nil {
		return nil, options, cmdline.Usage("--release: %w", err)
	} else if !c.IsSet("release") && !c.IsSet("root") {
		minor, _ = release.ParseMinor(config.Release) // a config that does not say gets the newest rules
	}
	options.Minor = int(minor)
	return config, options, nil
}

func printTree(c *cli.Context, config *machineconfig.Config, found machineconfig.Result, ifAny noderesult.Outcome, backup string, err error) error {
	result := noderesult.Result{Host: cmdline.Hostname(), Outcome: noderesult.Unchanged, Config: config.Name, Drift: found.Drift, Warnings: found.Warnings, Backup: backup}
	if c.IsSet("root") {
		result.Host = c.String("root")
	}
	if len(found.Drift) > 0 {
		result.Outcome, result.Changed = ifAny, ifAny == noderesult.Repaired
	}
	if err != nil {
		result.Outcome, result.Problems = noderesult.Failed, []*problem.Problem{problem.From(err).Then("remove that cause, then run this again")}
	}
	return cmdline.PrintResults(c, []noderesult.Result{result}, nodereport.Inspections)
}
