package commands

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/install"
)

// Command is rhel-upgrade host.
func Command() *cli.Command {
	// The hidden ones are run by the admin's side and by our own units, and must not stop halfway at a signal.
	internal := func(name string, do func(context.Context, install.Machine) error) *cli.Command {
		return &cli.Command{Name: name, Hidden: true, Action: onHost(func(c *cli.Context, h *Host) error {
			return do(context.WithoutCancel(c.Context), h.machine())
		})}
	}
	return &cli.Command{
		Name: "host", Usage: "work on this machine, with no access to the cluster",
		Description: cmdline.Described("Run these on a node.", "sudo rhel-upgrade host status"),
		Subcommands: []*cli.Command{
			{
				Name: "status", Usage: "show this node's versions, skew, drift and run state",
				Description: cmdline.Described("Skew is measured against the config on the host.", "sudo rhel-upgrade host status"),
				Action:      onHost(hostStatus),
			},
			{
				Name: "upgrade", Usage: "upgrade and reboot this node, which somebody else has drained",
				Description: cmdline.Described("The host's config has to be of that release already. Uncordon the node yourself afterwards.", "sudo rhel-upgrade host upgrade --to 4.18"),
				Flags:       slices.Concat(cmdline.PackageFlags(), cmdline.WayBackFlags(), []cli.Flag{cmdline.ToFlag("the release `4.Y`"), cmdline.NoOSUpdatesFlag(), cmdline.InstallTimeoutFlag(), cmdline.DryRunFlag(), cmdline.ReasonFlag()}),
				Action:      onHost(hostUpgrade),
			},
			hostVerifyCommand(), hostApplyCommand(), hostHistoryCommand(), hostErrataCommand(),
			{Name: "agent", Hidden: true, Action: onHost(func(c *cli.Context, h *Host) error {
				defer context.AfterFunc(c.Context, func() { os.Exit(cmdline.ExitFailed) })() // the host is shutting down
				return agent.Serve(c.Context, os.Stdin, c.App.Writer, h.Handle)
			})},
			internal("install", install.Install),
			internal("boot", func(ctx context.Context, m install.Machine) error { return install.Boot(ctx, m, time.Now().UTC()) }),
		},
	}
}

func onHost(action func(*cli.Context, *Host) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		h, err := New(func(text string) { fmt.Fprintln(c.App.ErrWriter, text) })
		if err != nil {
			return err
		}
		return action(c, h)
	}
}

func hostStatus(c *cli.Context, h *Host) error {
	status, err := h.Status(c.Context)
	if err != nil {
		return err
	} else if cmdline.Output(c) == "json" {
		return layout.JSON(c.App.Writer, struct {
			SchemaVersion int `json:"schemaVersion"`
			*agent.Status
		}{1, status})
	}
	return nodereport.Host(c.App.Writer, status)
}

func hostUpgrade(c *cli.Context, h *Host) error {
	to, toErr := cmdline.TargetRelease(c, true)
	packages, packagesErr := cmdline.PackageOptions(c)
	proxy, proxyErr := cmdline.ProxyOptions(c)
	rollback, rollbackErr := cmdline.RollbackOptions(c)
	timeout, timeoutErr := cmdline.InstallTimeout(c)
	by, authorErr := cmdline.Author(c, packages)
	if err := cmp.Or(toErr, packagesErr, proxyErr, rollbackErr, timeoutErr, authorErr); err != nil {
		return err
	}
	by.Change = hoststate.ChangeRef{ID: cmdline.NewChangeID(), Reason: by.Reason}
	job := agent.Job{To: to.Minor, Change: by.Change.ID, Packages: packages, Proxy: proxy, NoTLSVerify: c.Bool("no-tls-verify"), RollbackOptions: rollback, InstallTimeout: timeout}
	result := noderesult.Result{Host: cmdline.Hostname(), Outcome: noderesult.Refused, Step: "plan"}
	plan, err := h.PlanByHand(c.Context, &job, c.Bool("prefer-cluster-proxy"))
	if err == nil {
		result.Plan = &noderesult.NodePlan{Plan: *plan, Work: plan.Disruptive()}
		result.Problems, result.Warnings = plan.Problems, plan.Warnings
		err = installByHand(c, h, job, by, &result)
	}
	if err != nil {
		result.Problems = append(result.Problems, problem.From(err))
	}
	if len(result.Problems) == 0 && !c.Bool("dry-run") {
		result.NoteUnmet()
	}
	return cmdline.PrintResults(c, []noderesult.Result{result}, nodereport.Plans)
}

func installByHand(c *cli.Context, h *Host, job agent.Job, by hoststate.Author, result *noderesult.Result) error {
	switch {
	case len(result.Problems) > 0:
		return nil
	case !result.Plan.Work:
		result.Outcome, result.Step = noderesult.Unchanged, ""
		return nil
	case c.Bool("dry-run"):
		result.Outcome, result.Step = noderesult.Planned, ""
		return nil
	}
	result.Step = "stage"
	staging, err := h.change(c.Context, agent.Request{Op: agent.OpStage, Job: job, Plan: &result.Plan.Plan})
	if err != nil {
		return err
	}
	result.Warnings, result.Plan.RollbackStatus = append(result.Warnings, staging.Warnings...), staging.RollbackStatus
	result.Outcome, result.Step, result.Changed, result.Change = noderesult.Failed, "install", true, by.Change
	warnings, err := h.InstallByHand(c.Context, job, by)
	result.Warnings = append(result.Warnings, warnings...)
	if err != nil {
		return err
	}
	result.Outcome, result.Step = noderesult.Upgraded, ""
	fmt.Fprintln(c.App.ErrWriter, "installed; the host is rebooting")
	return nil
}
