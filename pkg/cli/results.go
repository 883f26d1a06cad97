package cli

import (
	"cmp"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/report"
	"rhel-upgrade/pkg/internal/upgrade"
)

type resultsDocument struct {
	SchemaVersion int              `json:"schemaVersion"`
	Changed       bool             `json:"changed"`
	Nodes         []upgrade.Result `json:"nodes"`
}

func printResults(c *cli.Context, results []upgrade.Result, asText func(io.Writer, []upgrade.Result) error) (err error) {
	if output(c) == "json" {
		changed := slices.ContainsFunc(results, func(result upgrade.Result) bool { return result.Changed })
		err = report.JSON(c.App.Writer, resultsDocument{SchemaVersion: 1, Changed: changed, Nodes: results})
	} else {
		err = asText(c.App.Writer, results)
	}
	return cmp.Or(err, verdict(results, c.Err() != nil))
}

func verdict(results []upgrade.Result, interrupted bool) error {
	code := exitDone
	for _, result := range results {
		switch result.Outcome {
		case upgrade.Failed:
			return exit{code: exitFailed}
		case upgrade.Refused, upgrade.Skipped, upgrade.Drifted:
			code = exitNo
		}
		if result.Unfinished != "" {
			code = exitNo
		}
	}
	if code == exitDone {
		return nil
	} else if interrupted {
		code = exitFailed
	}
	return exit{code: code}
}
