// Package daemon is the node side of the stand-in for the Machine Config Operator.
package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

// Options are those of `machine-config-daemon start`.
type Options struct {
	Node, RootMount, OnceFrom string
	SkipReboot                bool
}

type daemon struct {
	api      *api
	disk     ondisk.Disk
	updating atomic.Bool
	monitor  *monitor // nil until the disk has been found valid, and during an update
}

// Start runs the daemon; it returns only on failure or after --once-from.
func Start(options Options) error {
	if options.Node == "" {
		return errors.New("node-name is required")
	}
	d := &daemon{disk: ondisk.Disk{Root: "/", System: system{}}}
	if options.OnceFrom == "" {
		var err error
		if d.api, err = newAPI(options.Node); err != nil {
			return err
		}
	}
	if err := errors.Join(syscall.Chroot(options.RootMount), os.Chdir("/")); err != nil {
		return fmt.Errorf("entering %s: %w", options.RootMount, err)
	}
	if options.OnceFrom != "" {
		return d.once(options)
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	go d.exitWhenIdle(stop)
	d.run()
	return nil
}

func (d *daemon) exitWhenIdle(stop <-chan os.Signal) {
	for range stop {
		if !d.updating.Load() {
			log.Print("Shutting down MachineConfigDaemon")
			os.Exit(0)
		}
		log.Print("Got SIGTERM, but actively updating")
	}
}

func (d *daemon) run() {
	const retry = 2 * time.Second
	changed := d.api.watchNode()
	for {
		err := d.sync()
		if err == nil {
			<-changed
			continue
		}
		log.Print(err)
		if !errors.Is(err, errUnreachable) {
			d.degrade(err)
		}
		time.Sleep(retry)
	}
}

func (d *daemon) once(options Options) error {
	data, err := os.ReadFile(options.OnceFrom)
	if err != nil {
		return err
	}
	var ignition ondisk.Ignition
	if json.Unmarshal(data, &ignition) == nil && ignition.Ignition.Version != "" {
		if err = ignition.Check(); err == nil {
			err = d.disk.Write(ignition)
		}
		_ = os.Remove("/etc/ignition-machine-config-encapsulated.json")
	} else {
		var config *ondisk.MachineConfig
		if config, err = ondisk.Parse(data); err == nil {
			err = d.apply(&ondisk.MachineConfig{}, config)
		}
	}
	if err != nil || options.SkipReboot {
		return err
	}
	return reboot()
}

func reboot() error {
	out, err := exec.Command("systemd-run", "--unit", "machine-config-daemon-reboot", "systemctl", "reboot").CombinedOutput()
	if err != nil {
		return fmt.Errorf("reboot command failed: %w: %s", err, out)
	}
	return nil
}

type system struct{}

func (system) Systemctl(args ...string) (string, error) {
	out, err := exec.Command("systemctl", args...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (system) Packaged(path string) bool { return exec.Command("rpm", "-qf", path).Run() == nil }
