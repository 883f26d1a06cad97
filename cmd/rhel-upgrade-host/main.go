// Command rhel-upgrade-host is rhel-upgrade with its host commands alone. It travels inside the whole program, and is what hosts are sent.
package main

import (
	"os"

	"rhel-upgrade/pkg/hostcli"
)

func main() { os.Exit(hostcli.Main(os.Args, os.Stdout, os.Stderr)) }
