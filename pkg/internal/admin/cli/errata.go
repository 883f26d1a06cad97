package cli

import (
	"io"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/pages"
	"rhel-upgrade/pkg/internal/common/cmdline"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

func errataCommand() *cli.Command {
	return &cli.Command{
		Name: "errata", Usage: "show which nodes are exposed to which advisories",
		Description: cmdline.Described("An erratum is fixed only where its fix runs. Changes nothing but dnf's metadata cache. Exits 3 unless all is fixed.",
			"rhel-upgrade errata --all --severity critical,important", "rhel-upgrade errata --all --cve CVE-2025-0395", "rhel-upgrade errata --pool worker -o csv"),
		Flags: nodeFlags(cmdline.ErrataFlags()...),
		Action: func(c *cli.Context) error {
			run := &nodeRun{errand: lifecycle.ToErrata}
			if err := run.readPackageFlags(c); err != nil {
				return err
			}
			run.conclude = func(results []noderesult.Result) error {
				asked := run.options.Packages.Patching
				page := func(w io.Writer, survey *nodereport.Survey) error {
					return pages.Errata(w, run.origin(), asked, survey)
				}
				return cmdline.PrintErrata(c, results, asked, page)
			}
			return run.run(c)
		},
	}
}
