package commands

import (
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

func hostHistoryCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "show what rhel-upgrade has done to this host",
		Description: cmdline.Described("The record is /var/lib/rhel-upgrade/history.jsonl.", "sudo rhel-upgrade host history --since 30d"),
		Flags:       []cli.Flag{cmdline.SinceFlag()},
		Action: onHost(func(c *cli.Context, h *Host) error {
			from, err := cmdline.Since(c, time.Now())
			if err != nil {
				return err
			}
			history, err := h.Store.History(from)
			if err != nil {
				return err
			}
			return cmdline.PrintResults(c, []noderesult.Result{{Host: cmdline.Hostname(), Outcome: noderesult.Unchanged, History: history.Entries, Warnings: history.Warnings}}, nodereport.Histories)
		}),
	}
}
