package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/host"
	"rhel-upgrade/pkg/internal/lifecycle"
	"rhel-upgrade/pkg/internal/report"
	"rhel-upgrade/pkg/internal/upgrade"
)

func sinceFlag() cli.Flag {
	return &cli.StringFlag{Name: "since", Usage: "leave out what began before `TIME`: 2031-01-25, 2031-01-25T04:30:00Z, 30d or 12h"}
}

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "show what rhel-upgrade has done to hosts, when, for whom and why",
		Description: described("Reads each host's own record over SSH.", "rhel-upgrade history --pool worker --since 30d", "rhel-upgrade history --all -o json"),
		Flags:       nodeFlags(sinceFlag()),
		Action: func(c *cli.Context) (err error) {
			run := &nodeRun{errand: lifecycle.ToRecount, print: report.Histories}
			if run.options.Since, err = since(c, time.Now()); err != nil {
				return err
			}
			return run.run(c)
		},
	}
}

func hostHistoryCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "show what rhel-upgrade has done to this host",
		Description: described("The record is /var/lib/rhel-upgrade/history.jsonl.", "sudo rhel-upgrade host history --since 30d"),
		Flags:       []cli.Flag{sinceFlag()},
		Action: onHost(func(c *cli.Context, h *host.Host) error {
			from, err := since(c, time.Now())
			if err != nil {
				return err
			}
			history, err := h.History(from)
			if err != nil {
				return err
			}
			return printResults(c, []upgrade.Result{{Host: hostname(), Outcome: upgrade.Unchanged, History: history.Entries, Warnings: history.Warnings}}, report.Histories)
		}),
	}
}

func since(c *cli.Context, now time.Time) (time.Time, error) {
	text := c.String("since")
	number, inDays := strings.CutSuffix(text, "d")
	if !c.IsSet("since") {
		return time.Time{}, nil
	} else if days, err := strconv.ParseUint(number, 10, 16); err == nil && inDays {
		return now.AddDate(0, 0, -int(days)), nil
	} else if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()), nil
	} else if at, ok := parseMoment(text, now.Location(), time.DateOnly); ok {
		return at, nil
	}
	return now, usage("--since takes a time such as 2031-01-25, 2031-01-25T04:30:00Z, 30d or 12h, not %q", text)
}
