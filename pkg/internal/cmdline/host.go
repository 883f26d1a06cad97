package cmdline

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/noderesult"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/report/layout"
	"rhel-upgrade/pkg/internal/report/nodereport"
)

func HostCommand() *cli.Command {
	// The hidden ones are run by the admin's side and by our own units, and must not stop halfway at a signal.
	internal := func(name string, do func(*host.Host, context.Context) error) *cli.Command {
		return &cli.Command{Name: name, Hidden: true, Action: onHost(func(c *cli.Context, h *host.Host) error {
			return do(h, context.WithoutCancel(c.Context))
		})}
	}
	return &cli.Command{
		Name: "host", Usage: "work on this machine, with no access to the cluster",
		Description: Described("Run these on a node.", "sudo rhel-upgrade host status"),
		Subcommands: []*cli.Command{
			{
				Name: "status", Usage: "show this node's versions, skew, drift and run state",
				Description: Described("Skew is measured against the config on the host.", "sudo rhel-upgrade host status"),
				Action:      onHost(hostStatus),
			},
			{
				Name: "upgrade", Usage: "upgrade and reboot this node, which somebody else has drained",
				Description: Described("The host's config has to be of that release already. Uncordon the node yourself afterwards.", "sudo rhel-upgrade host upgrade --to 4.18"),
				Flags:       slices.Concat(PackageFlags(), WayBackFlags(), []cli.Flag{ToFlag("the release `4.Y`"), NoOSUpdatesFlag(), InstallTimeoutFlag(), DryRunFlag(), ReasonFlag()}),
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
	} else if Output(c) == "json" {
		return layout.JSON(c.App.Writer, struct {
			SchemaVersion int `json:"schemaVersion"`
			*agent.Status
		}{1, status})
	}
	return nodereport.Host(c.App.Writer, status)
}

func hostUpgrade(c *cli.Context, h *host.Host) error {
	to, toErr := TargetRelease(c, true)
	packages, packagesErr := PackageOptions(c)
	proxy, proxyErr := ProxyOptions(c)
	rollback, rollbackErr := RollbackOptions(c)
	timeout, timeoutErr := InstallTimeout(c)
	by, authorErr := Author(c, packages)
	if err := cmp.Or(toErr, packagesErr, proxyErr, rollbackErr, timeoutErr, authorErr); err != nil {
		return err
	}
	job := agent.Job{To: to, Change: rand.Text(), Packages: packages, Proxy: proxy, NoTLSVerify: c.Bool("no-tls-verify"), Rollback: rollback, InstallTimeout: timeout}
	result := noderesult.Result{Host: hostname(), Outcome: noderesult.Refused, Step: "plan"}
	plan, err := h.PlanByHand(c.Context, &job, c.Bool("prefer-cluster-proxy"))
	if err == nil {
		result.Plan = &noderesult.NodePlan{Plan: *plan, Work: plan.Disruptive()}
		result.Problems, result.Warnings = plan.Problems, plan.Warnings
		err = installByHand(c, h, job, by, &result)
	}
	if err != nil {
		result.Problems = append(result.Problems, problem.From(err))
	}
	return PrintResults(c, []noderesult.Result{result}, nodereport.Plans)
}

func installByHand(c *cli.Context, h *host.Host, job agent.Job, by hoststate.Author, result *noderesult.Result) error {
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
	staging, err := h.StageByHand(c.Context, job, &result.Plan.Plan)
	if err != nil {
		return err
	}
	result.Warnings, result.Plan.Rollback = append(result.Warnings, staging.Warnings...), staging.Rollback
	result.Outcome, result.Step, result.Changed = noderesult.Failed, "install", true
	warnings, err := h.InstallByHand(c.Context, job, by)
	result.Warnings = append(result.Warnings, warnings...)
	if err != nil {
		return err
	}
	result.Outcome, result.Step = noderesult.Upgraded, ""
	fmt.Fprintln(c.App.ErrWriter, "installed; the host is rebooting")
	return nil
}

func hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "this host")
}
