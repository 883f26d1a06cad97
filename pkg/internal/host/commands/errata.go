package commands

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/noderesult"
	"rhel-upgrade/pkg/internal/common/problem"
)

func hostErrataCommand() *cli.Command {
	return &cli.Command{
		Name: "errata", Usage: "show which advisories this host is exposed to",
		Description: cmdline.Described("An erratum is fixed only if its fix runs. Exits 3 unless all is fixed.", "sudo rhel-upgrade host errata --security"),
		Flags:       cmdline.ErrataFlags(),
		Action:      onHost(hostErrata),
	}
}

func hostErrata(c *cli.Context, h *Host) error {
	options, optionsErr := cmdline.PackageOptions(c)
	proxy, proxyErr := cmdline.ProxyOptions(c)
	if err := cmp.Or(optionsErr, proxyErr); err != nil {
		return err
	}
	job := agent.Job{Packages: options, Proxy: h.ownProxy().OverriddenBy(proxy, c.Bool("prefer-cluster-proxy"))}
	result := noderesult.Result{Host: cmdline.Hostname(), Outcome: noderesult.Refused}
	if answer, err := h.answer(c.Context, agent.Request{Op: agent.OpErrata, Job: job}); err != nil {
		result.Problems = []*problem.Problem{problem.From(err)}
	} else {
		result.Outcome = result.NoteExposure(answer.(*agent.Exposure))
		result.Warnings = result.Errata.Warnings
	}
	return cmdline.PrintErrata(c, []noderesult.Result{result}, options.Patching, nil)
}
