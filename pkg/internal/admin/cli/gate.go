package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/report"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/release"
)

func gateCommand() *cli.Command {
	return &cli.Command{
		Name: "gate", Usage: "exit 0 only if the pools are really updated, or with --to, if an update is safe to start",
		Description: cmdline.Described("Judges RHEL and CoreOS nodes by the same checks. Exits 3 if it does not pass.",
			"rhel-upgrade gate --to 4.18.5", "rhel-upgrade gate --pool worker --wait 30m"),
		Flags: judgeFlags(
			&cli.StringFlag{Name: "to", Usage: "say whether it is safe to start the update to `VERSION`"},
			&cli.StringSliceFlag{Name: "node", Usage: "judge only the node `NAME`, and what concerns it of its pool and the cluster"},
			&cli.DurationFlag{Name: "wait", Usage: "follow the cluster for up to `DURATION` until it passes"},
		),
		Action: func(c *cli.Context) error {
			verdict, err := judge(c)
			if err != nil {
				return err
			}
			if cmdline.Output(c) == "json" {
				err = layout.JSON(c.App.Writer, verdict)
			} else {
				err = report.Findings(c.App.Writer, verdict, viewOf(c))
			}
			if err == nil && !verdict.Passed {
				err = cmdline.Exit{Code: cmdline.ExitNo}
			}
			return err
		},
	}
}

func judge(c *cli.Context) (gate.Report, error) {
	if _, err := release.ParseVersion(c.String("to")); err != nil && c.IsSet("to") {
		return gate.Report{}, cmdline.Usage("--to: %w", err)
	}
	if c.Duration("wait") > 0 {
		return awaitPass(c)
	}
	s, err := readSnapshot(c)
	if err != nil {
		return gate.Report{}, err
	}
	return assess(c, s)
}

// assess asks what the command line does.
func assess(c *cli.Context, s *gate.Snapshot) (verdict gate.Report, err error) {
	if c.IsSet("to") {
		verdict, err = gate.AssessUpdate(s, c.String("pool"), c.String("to"))
	} else {
		verdict, err = gate.Assess(s, c.String("pool"))
	}
	if err == nil && c.IsSet("node") {
		verdict, err = onlyNodes(verdict, c.String("pool"), cmdline.CommaList(c, "node"))
		verdict = judgedAlone(verdict)
	}
	if err != nil {
		return gate.Report{}, cmdline.Exit{Code: cmdline.ExitUsage, Err: err}
	}
	return verdict, nil
}

// ofTheWholePool hold for as long as any node of it is behind. One that is has findings of its own.
var ofTheWholePool = []gate.Code{gate.PoolPaused, gate.ControllerVersionMismatch, gate.OperatorReportedEarly}

func judgedAlone(r gate.Report) gate.Report {
	r.Findings = slices.DeleteFunc(r.Findings, func(f gate.Finding) bool { return slices.Contains(ofTheWholePool, f.Code) })
	r.Passed = !slices.ContainsFunc(r.Findings, func(f gate.Finding) bool { return f.Severity == gate.Blocker })
	return r
}

func awaitPass(c *cli.Context) (gate.Report, error) {
	live, err := liveCluster(c, "--wait")
	if err != nil {
		return gate.Report{}, err
	}
	ctx, cancel := context.WithTimeout(c.Context, c.Duration("wait"))
	defer cancel()
	shown := ""
	verdict, err := live.Await(ctx, func(s *gate.Snapshot) (gate.Report, error) { return assess(c, s) }, func(r gate.Report) {
		if line := waitingLine(r); line != shown {
			shown = line
			fmt.Fprintln(c.App.ErrWriter, "waiting for:", line)
		}
	})
	if ctx.Err() != nil && c.Err() == nil && verdict.SchemaVersion != 0 {
		return verdict, nil // time is up, and the answer is no
	}
	return verdict, err
}

func waitingLine(r gate.Report) string {
	var codes []gate.Code
	subjects := map[gate.Code][]string{}
	for _, finding := range r.Findings {
		if finding.Severity == gate.Blocker {
			if !slices.Contains(codes, finding.Code) {
				codes = append(codes, finding.Code)
			}
			subjects[finding.Code] = append(subjects[finding.Code], cmp.Or(finding.Node, finding.Pool, "cluster"))
		}
	}
	var parts []string
	for _, code := range codes {
		names := subjects[code]
		if len(names) > 3 {
			names = append(names[:3], fmt.Sprintf("%d more", len(names)-3))
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", code, strings.Join(names, ", ")))
	}
	return strings.Join(parts, ", ")
}
