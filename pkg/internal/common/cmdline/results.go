package cmdline

import (
	"cmp"
	"io"
	"slices"

	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/noderesult"

	"github.com/urfave/cli/v2"
)

type resultsDocument struct {
	SchemaVersion int                 `json:"schemaVersion"`
	Changed       bool                `json:"changed"`
	Nodes         []noderesult.Result `json:"nodes"`
}

func PrintResults(c *cli.Context, results []noderesult.Result, asText func(io.Writer, []noderesult.Result) error) (err error) {
	if Output(c) == "json" {
		changed := slices.ContainsFunc(results, func(result noderesult.Result) bool { return result.Changed })
		err = layout.JSON(c.App.Writer, resultsDocument{SchemaVersion: 1, Changed: changed, Nodes: results})
	} else {
		err = asText(c.App.Writer, results)
	}
	return cmp.Or(err, verdict(results, c.Err() != nil))
}

func verdict(results []noderesult.Result, interrupted bool) error {
	code := exitDone
	for _, result := range results {
		switch result.Outcome {
		case noderesult.Failed:
			return Exit{Code: ExitFailed}
		case noderesult.Refused, noderesult.Skipped, noderesult.Drifted:
			code = ExitNo
		}
		if result.Unfinished != "" || len(result.Unmet) > 0 {
			code = ExitNo
		}
	}
	if code == exitDone {
		return nil
	} else if interrupted {
		code = ExitFailed
	}
	return Exit{Code: code}
}

// Answer ends a command that asks a question. An interrupt has kept it from finding out.
func Answer(c *cli.Context, yes bool) error {
	if yes {
		return nil
	} else if c.Err() != nil {
		return Exit{Code: ExitFailed}
	}
	return Exit{Code: ExitNo}
}
