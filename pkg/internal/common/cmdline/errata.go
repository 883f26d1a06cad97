package cmdline

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/nodereport"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// ErrataFlags are those of errata and of host errata.
func ErrataFlags() []cli.Flag {
	return append([]cli.Flag{
		Toggle("", "security", "show only security errata"),
		&cli.StringSliceFlag{Name: "severity", Usage: "show only the security errata of `LEVEL`: " + strings.Join(agent.Severities, ", ")},
		&cli.StringSliceFlag{Name: "advisory", Usage: "show the erratum `ID`, also where it is fixed or does not apply"},
		&cli.StringSliceFlag{Name: "cve", Usage: "show the errata for the CVE `ID`, also where they are fixed or do not apply"},
	}, slices.Concat(repoFlags(), ProxyFlags("Proxy"))...)
}

// PrintErrata exits 3 unless all is known to be fixed. A host that has not answered is no failure, but one more that may be exposed.
func PrintErrata(c *cli.Context, results []noderesult.Result, asked agent.Patching, page func(io.Writer, *nodereport.Survey) error) error {
	survey := nodereport.NewSurvey(results, len(asked.IDs()) > 0)
	write := map[string]func(io.Writer) error{
		"text": survey.Text, "json": survey.JSON, "csv": survey.CSV, "prometheus": survey.Metrics,
		"html": func(w io.Writer) error { return page(w, survey) },
	}[Output(c)]
	return cmp.Or(write(c.App.Writer), Answer(c, survey.Clear()))
}
