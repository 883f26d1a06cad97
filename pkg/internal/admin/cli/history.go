package cli

import (
	"cmp"
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/audit"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/pages"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "show what rhel-upgrade has done to hosts, when, for whom and why",
		Description: cmdline.Described("Reads each host's own record over SSH. With --plan it exits 3 unless every node is as approved.",
			"rhel-upgrade history --pool worker --since 30d", "rhel-upgrade history --plan march.json -o html >report.html"),
		Flags:  nodeFlags(append(cmdline.ProxyFlags("Proxy"), cmdline.SinceFlag(), planFlag("compare what the saved plan `FILE` has approved with what is installed"))...),
		Action: history,
	}
}

func history(c *cli.Context) (err error) {
	run := &nodeRun{errand: lifecycle.ToHistory, print: nodereport.Histories}
	if c.IsSet("plan") {
		return run.audit(c)
	}
	if run.options.Since, err = cmdline.Since(c, time.Now()); err != nil {
		return err
	}
	if cmdline.Output(c) == "html" {
		run.print = func(w io.Writer, results []noderesult.Result) error {
			return pages.History(w, run.origin(), run.options.Since, results)
		}
	}
	return run.run(c)
}

// audit asks about all errata, in the repositories that the plan was made with.
func (r *nodeRun) audit(c *cli.Context) (err error) {
	if c.IsSet("since") {
		return cmdline.Usage("--plan finds its entries by their change; leave out --since")
	}
	if err := r.referToPlan(c); err != nil {
		return err
	}
	r.options.Approved, r.options.PreferClusterProxy = r.plan, c.Bool("prefer-cluster-proxy")
	r.options.Packages = agent.PackageOptions{EnableRepos: r.plan.Packages.EnableRepos, DisableRepos: r.plan.Packages.DisableRepos}
	if r.options.Proxy, err = cmdline.ProxyOptions(c); err != nil {
		return err
	}
	r.conclude = func(results []noderesult.Result) error {
		report := audit.Of(r.plan, results)
		write := map[string]func(io.Writer) error{
			"text": report.Text, "json": report.JSON,
			"html": func(w io.Writer) error { return pages.Audit(w, r.origin(), report) },
		}[cmdline.Output(c)]
		return cmp.Or(write(c.App.Writer), cmdline.Answer(c, report.AsApproved))
	}
	return r.run(c)
}
