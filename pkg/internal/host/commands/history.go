package commands

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/host/packages"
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

// history also says which builds the host has of the packages of a saved plan.
func (h *Host) history(ctx context.Context, request agent.Request) (*agent.History, error) {
	history, err := h.Store.History(request.Since)
	if err != nil || request.Job.Approved == nil {
		return history, err
	}
	var names []string
	for _, change := range *request.Job.Approved {
		names = append(names, change.Name)
	}
	installed, err := packages.ReadInstalled(ctx)
	for _, p := range installed.Named(names...) {
		history.Installed = append(history.Installed, agent.Build{Name: p.Name, Arch: p.Arch, Version: p.Version})
	}
	return history, err
}
