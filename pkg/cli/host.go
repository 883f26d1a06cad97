package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/report"
	"rhel-upgrade/pkg/internal/upgrade"
)

func hostCommand() *cli.Command {
	// The hidden ones are run by the admin's side and by our own units, and must not stop halfway at a signal.
	internal := func(name string, do func(*host.Host, context.Context) error) *cli.Command {
		return &cli.Command{Name: name, Hidden: true, Action: onHost(func(c *cli.Context, h *host.Host) error {
			return do(h, context.WithoutCancel(c.Context))
		})}
	}
	return &cli.Command{
		Name: "host", Usage: "work on this machine, with no access to the cluster",
		Description: described("Run these on a node.", "sudo rhel-upgrade host status"),
		Subcommands: []*cli.Command{
			{
				Name: "status", Usage: "show this node's versions, skew, drift and run state",
				Description: described("Skew is measured against the config on the host.", "sudo rhel-upgrade host status"),
				Action:      onHost(hostStatus),
			},
			{
				Name: "upgrade", Usage: "upgrade and reboot this node, which somebody else has drained",
				Description: described("The host's config has to be of that release already. Uncordon the node yourself afterwards.", "sudo rhel-upgrade host upgrade --to 4.18"),
				Flags:       slices.Concat(packageFlags(), wayBackFlags(), []cli.Flag{toFlag("the release `4.Y`"), noOSUpdatesFlag(), installTimeoutFlag(), dryRunFlag(), reasonFlag()}),
				Action:      onHost(hostUpgrade),
			},
			hostVerifyCommand(), hostApplyCommand(), hostHistoryCommand(),
			{Name: "agent", Hidden: true, Action: onHost(func(c *cli.Context, h *host.Host) error {
				defer context.AfterFunc(c.Context, func() { os.Exit(exitFailed) })() // the host is shutting down
				return agent.Serve(c.Context, os.Stdin, c.App.Writer, h.Handle)
			})},
			internal("install", (*host.Host).Install), internal("boot", (*host.Host).Boot),
		},
	}
}

func onHost(action func(*cli.Context, *host.Host) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		h, err := host.New(func(text string) { fmt.Fprintln(c.App.ErrWriter, text) })
		if err != nil {
			return err
		}
		return action(c, h)
	}
}

func hostStatus(c *cli.Context, h *host.Host) error {
	status, err := h.Status(c.Context)
	if err != nil {
		return err
	} else if output(c) == "json" {
		return report.JSON(c.App.Writer, struct {
			SchemaVersion int `json:"schemaVersion"`
			*agent.Status
		}{1, status})
	}
	return report.Host(c.App.Writer, status)
}

func hostUpgrade(c *cli.Context, h *host.Host) error {
	to, toErr := targetRelease(c, true)
	packages, packagesErr := packageOptions(c)
	proxy, proxyErr := proxyOptions(c)
	rollback, rollbackErr := rollbackOptions(c)
	timeout, timeoutErr := installTimeout(c)
	by, authorErr := author(c, packages)
	if err := cmp.Or(toErr, packagesErr, proxyErr, rollbackErr, timeoutErr, authorErr); err != nil {
		return err
	}
	job := agent.Job{To: to, Packages: packages, Proxy: proxy, NoTLSVerify: c.Bool("no-tls-verify"), Rollback: rollback, InstallTimeout: timeout}
	result := upgrade.Result{Host: hostname(), Outcome: upgrade.Refused, Step: "plan"}
	plan, err := h.PlanByHand(c.Context, &job, c.Bool("prefer-cluster-proxy"))
	if err == nil {
		result.Plan = &upgrade.NodePlan{Plan: *plan, Work: plan.Disruptive()}
		result.Problems, result.Warnings = plan.Problems, plan.Warnings
		err = installByHand(c, h, job, by, &result)
	}
	if err != nil {
		result.Problems = append(result.Problems, problem.From(err))
	}
	return printResults(c, []upgrade.Result{result}, report.Plans)
}

func installByHand(c *cli.Context, h *host.Host, job agent.Job, by agent.Author, result *upgrade.Result) error {
	switch {
	case len(result.Problems) > 0:
		return nil
	case !result.Plan.Work:
		result.Outcome, result.Step = upgrade.Unchanged, ""
		return nil
	case c.Bool("dry-run"):
		result.Outcome, result.Step = upgrade.Planned, ""
		return nil
	}
	result.Step = "stage"
	staging, err := h.StageByHand(c.Context, job, &result.Plan.Plan)
	if err != nil {
		return err
	}
	result.Warnings, result.Plan.Rollback = append(result.Warnings, staging.Warnings...), staging.Rollback
	result.Outcome, result.Step, result.Changed = upgrade.Failed, "install", true
	if err := h.InstallByHand(c.Context, job, by); err != nil {
		return err
	}
	result.Outcome, result.Step = upgrade.Upgraded, ""
	fmt.Fprintln(c.App.ErrWriter, "installed; the host is rebooting")
	return nil
}

func hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "this host")
}
