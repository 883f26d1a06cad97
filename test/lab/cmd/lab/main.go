// Command lab runs a test cluster with package-based workers. See docs/lab.md.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/lab/internal/cache"
	"rhel-upgrade/test/lab/internal/keeper"
	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/site"
	"rhel-upgrade/test/lab/internal/supervisor"
)

const usage = `usage:
  lab up [--nodes N] [--scenario skew|stuck|drift|paused|current|hosts] [--max-unavailable N]
         [--real-mcd FILE] [--real-mcc FILE]
  lab exec -- COMMAND...              run as the cluster's admin
  lab exec --node NAME -- COMMAND...  run as root on a node, without SSH
  lab update [--no-reboot]            move the cluster to the patch release 4.18.5
  lab down                            remove the lab
  lab prepare                         only fill the cache
  lab prepare-vm                      build the disks for make vm-test
  lab check                           say what this machine lacks for a lab

--dir or LAB_DIR names the state directory; labs with different ones run side by side.
--real-mcd and --real-mcc (or REAL_MCD and REAL_MCC) name the machine-config-daemon and
machine-config-controller binaries of release 4.18, which then run in place of the stand-in.
`

// Several commands end in an exec, which should come from the main thread.
func init() { runtime.LockOSThread() }

type options struct {
	dir      site.Dir
	shape    site.Shape
	node     string
	detach   bool
	noReboot bool
	argv     []string
}

// Those that the usage leaves out are how the lab and its Go handle call this program.
var commands = map[string]func(options) error{
	"up":         up,
	"exec":       execute,
	"update":     update,
	"down":       func(o options) error { return keeper.Down(o.dir) },
	"prepare":    func(o options) error { _, err := cache.Prepare(os.Stderr, o.shape.Real.Daemon); return err },
	"check":      func(options) error { return cache.CheckMachine() },
	"prepare-vm": func(options) error { _, err := cache.PrepareVM(os.Stderr); return err },

	"serve":     func(o options) error { return keeper.Serve(o.dir, o.shape, o.detach) },
	"enter":     func(o options) error { return keeper.Enter(o.dir, o.argv) },
	"boot":      func(o options) error { return node.Boot(o.dir, o.node) },
	"supervise": supervise,
}

func main() {
	command, o, err := parse(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		fmt.Print(usage)
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "lab: %v\n%s", err, usage)
		os.Exit(2)
	}
	if err := commands[command](o); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func parse(args []string) (command string, o options, err error) {
	if len(args) == 0 {
		return "", o, errors.New("no command")
	}
	command = args[0]
	if command == "help" || command == "--help" || command == "-h" {
		return "", o, flag.ErrHelp
	}
	if commands[command] == nil {
		return "", o, fmt.Errorf("unknown command %q", command)
	}
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.SetOutput(new(strings.Builder))
	dir := flags.String("dir", cmp.Or(os.Getenv("LAB_DIR"), filepath.Join(os.TempDir(), "rhel-upgrade-lab")), "")
	flags.IntVar(&o.shape.Nodes, "nodes", 2, "")
	flags.StringVar(&o.shape.Scenario, "scenario", site.Skew, "")
	flags.IntVar(&o.shape.MaxUnavailable, "max-unavailable", 1, "")
	flags.StringVar(&o.shape.Real.Daemon, "real-mcd", "", "")
	flags.StringVar(&o.shape.Real.Controller, "real-mcc", "", "")
	flags.StringVar(&o.node, "node", "", "")
	flags.BoolVar(&o.noReboot, "no-reboot", false, "")
	flags.BoolVar(&o.detach, "detach", false, "")
	if err := flags.Parse(args[1:]); err != nil {
		return "", o, err
	}
	o.argv = flags.Args()
	switch runs := command == "exec" || command == "enter"; {
	case runs && len(o.argv) == 0:
		return "", o, errors.New("exec needs a command to run")
	case !runs && len(o.argv) > 0:
		return "", o, fmt.Errorf("%s takes no argument %q", command, o.argv[0])
	case o.node != "" && command != "exec" && command != "boot":
		return "", o, fmt.Errorf("%s takes no --node", command)
	}
	if command == "up" || command == "prepare" {
		if o.shape.Real, err = o.shape.Real.Resolve(); err != nil {
			return "", o, err
		}
	}
	absolute, err := filepath.Abs(*dir)
	o.dir = site.Dir(absolute)
	return command, o, errors.Join(err, o.shape.Check())
}

func up(o options) error {
	started := time.Now()
	if err := keeper.Up(o.dir, o.shape); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "lab: %s is up with %s after %s\n", o.shape.Scenario, strings.Join(o.shape.NodeNames(), ", "), time.Since(started).Round(100*time.Millisecond))
	return nil
}

func update(o options) error {
	running, err := lab.Attach(string(o.dir))
	if err != nil {
		return err
	}
	return running.Update(!o.noReboot)
}

func execute(o options) error {
	if o.node != "" {
		return keeper.EnterNode(o.dir, o.node, o.argv)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	env := o.dir.AdminEnv(self)
	os.Clearenv()
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
	return keeper.Enter(o.dir, o.argv)
}

func supervise(options) error {
	var plan supervisor.Plan
	if err := json.NewDecoder(os.Stdin).Decode(&plan); err != nil {
		return err
	}
	return supervisor.Run(plan)
}
