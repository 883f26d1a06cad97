// Command mcd stands in for the machine-config daemon.
package main

import (
	"flag"
	"log"
	"os"

	"rhel-upgrade/test/lab/internal/guest/daemon"
)

func main() {
	if len(os.Args) < 2 || os.Args[1] != "start" {
		log.Fatal("usage: machine-config-daemon start [options]")
	}
	var options daemon.Options
	flags := flag.NewFlagSet("start", flag.ExitOnError)
	flags.StringVar(&options.Node, "node-name", os.Getenv("NODE_NAME"), "the Node that this machine is")
	flags.StringVar(&options.RootMount, "root-mount", "/rootfs", "where the node's root is mounted")
	flags.StringVar(&options.OnceFrom, "once-from", "", "apply this Ignition config or MachineConfig and exit")
	flags.BoolVar(&options.SkipReboot, "skip-reboot", false, "with --once-from, do not reboot")
	flags.String("payload-version", "", "the release; ignored")
	_ = flags.Parse(os.Args[2:])
	if err := daemon.Start(options); err != nil {
		log.Fatal(err)
	}
}
