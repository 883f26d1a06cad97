// Package cli is rhel-upgrade's command line.
package cli

import (
	"io"

	"rhel-upgrade/pkg/internal/admin/cli"
)

// Main runs a command line, the program's name included, and returns its exit code.
func Main(args []string, stdout, stderr io.Writer) int { return cli.Main(args, stdout, stderr) }
