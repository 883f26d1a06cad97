package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/approval"
	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/pages"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "show what an upgrade would do, and what would block it",
		Description: cmdline.Described("Changes nothing but dnf's metadata cache. Exits 3 if a check fails.",
			"rhel-upgrade plan --pool worker", "rhel-upgrade plan --pool worker --security --save march.json",
			"rhel-upgrade plan --plan march.json -o html >march.html", "rhel-upgrade plan --all --to 4.18"),
		Flags: changeFlags(append(upgradeFlags(), cmdline.ToFlag("show what the hosts lack for release `4.Y` or 4.Y.Z, before they have its config"),
			&cli.StringFlag{Name: "save", Usage: "write the nodes, the options and each exact transaction to `FILE`, for --plan"})...),
		Action: plan,
	}
}

func plan(c *cli.Context) error {
	if c.IsSet("plan") && cmdline.Output(c) == "html" {
		return printSavedPlan(c)
	}
	run := &nodeRun{errand: lifecycle.ToPlan, print: nodereport.Plans}
	run.conclude = func(results []noderesult.Result) error { return run.concludePlan(c, results) }
	run.options.Fresh = c.IsSet("save")
	if err := cmp.Or(checkSave(c), run.readPackageFlags(c), run.readRolloutFlags(c)); err != nil {
		return err
	}
	return run.run(c)
}

func checkSave(c *cli.Context) error {
	switch {
	case !c.IsSet("save"):
		return nil
	case c.String("save") == "":
		return cmdline.Usage("--save needs the name of a file")
	case c.IsSet("change"):
		return cmdline.Usage("a saved plan is a change of its own; leave out --change, and put a ticket's number in --reason")
	}
	if err := approval.CheckName(c.String("save")); err != nil {
		return cmdline.Exit{Code: cmdline.ExitUsage, Err: err}
	}
	return nil
}

// printSavedPlan needs no cluster, as the page shows just what the checksum covers.
func printSavedPlan(c *cli.Context) error {
	if slices.ContainsFunc(choosingNodes, c.IsSet) || c.IsSet("save") {
		return cmdline.Usage("the page of a saved plan shows all of it; leave out --save and the options that choose nodes")
	}
	saved, err := readPlan(c)
	if err != nil {
		return err
	}
	return pages.Plan(c.App.Writer, saved, nil)
}

// concludePlan saves first, so that what it prints has the change's ID.
func (r *nodeRun) concludePlan(c *cli.Context, results []noderesult.Result) error {
	if !c.IsSet("save") && cmdline.Output(c) != "html" {
		return cmdline.PrintResults(c, results, r.print)
	}
	draft, leftOut := r.draftPlan(c, results)
	var unsaved error
	if c.IsSet("save") {
		unsaved = save(c.String("save"), draft, leftOut)
	}
	if draft.SHA256 != "" {
		defer fmt.Fprintf(c.App.ErrWriter, "Saved change %s as %s, with the checksum %s\n", draft.ChangeID(), c.String("save"), draft.SHA256)
		for i := range results {
			results[i].Change = hoststate.ChangeRef{ID: draft.ChangeID(), Reason: draft.By.Reason}
		}
	}
	write := r.print
	if cmdline.Output(c) == "html" {
		write = func(w io.Writer, _ []noderesult.Result) error { return pages.Plan(w, draft, leftOut) }
	}
	err := cmdline.PrintResults(c, results, write)
	if unsaved != nil {
		return cmdline.Exit{Code: cmp.Or(cmdline.ExitOf(err).Code, cmdline.ExitOf(unsaved).Code), Err: cmdline.ExitOf(unsaved).Err}
	}
	return err
}
