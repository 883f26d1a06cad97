// Command rhel-upgrade upgrades the package-based RHEL workers of an OpenShift 4 cluster.
package main

import (
	"os"

	"rhel-upgrade/pkg/cli"
)

func main() { os.Exit(cli.Main(os.Args, os.Stdout, os.Stderr)) }
