// Package daemon is the node side of the stand-in for the Machine Config Operator.
package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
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
	listed   []string // the configs that existed at the start
	started  bool     // a first sync has succeeded
	updating atomic.Bool
	monitor  *monitor // nil until the disk has been looked at, and during an update
}

// Start runs the daemon; it returns only on failure or after --once-from.
func Start(options Options) (err error) {
	logf("Version: stand-in")
	if options.Node == "" {
		return errors.New("node-name is required")
	}
	d := &daemon{disk: ondisk.Disk{Root: "/", System: system{}}}
	if options.OnceFrom != "" {
		if err := enter(options.RootMount); err != nil {
			return err
		}
		return d.once(options)
	}
	if options.RootMount != "/" {
		return restartOnHost(options.RootMount)
	}
	if d.api, err = newAPI(options.Node); err != nil {
		return err
	}
	if err := d.awaitCluster(); err != nil {
		return err
	}
	journal("Starting to manage node: %s", options.Node)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	go d.exitWhenIdle(stop)
	go d.keepCertificates()
	d.run()
	return nil
}

func enter(root string) error {
	if err := errors.Join(syscall.Chroot(root), os.Chdir("/")); err != nil {
		return fmt.Errorf("entering %s: %w", root, err)
	}
	return nil
}

// restartOnHost becomes a copy of this program on the host, which is the process that an outsider sees.
func restartOnHost(root string) error {
	const program, secrets = "/run/bin/machine-config-daemon", "/run/secrets"
	self, err := os.ReadFile("/usr/bin/machine-config-daemon")
	err = errors.Join(err, ondisk.Disk{Root: root}.WriteFile(program, self, 0o755),
		os.MkdirAll(root+secrets, 0o755), syscall.Mount(secrets, root+secrets, "", syscall.MS_BIND|syscall.MS_REC, ""), enter(root))
	if err != nil {
		return err
	}
	return syscall.Exec(program, slices.Concat([]string{program}, os.Args[1:], []string{"--root-mount=/"}), os.Environ())
}

// awaitCluster gives up after a minute without the feature gates, as the real daemon does.
func (d *daemon) awaitCluster() error {
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		err := d.api.get("/apis/config.openshift.io/v1/featuregates/cluster", &object{})
		if err == nil {
			err = d.listConfigs()
		}
		if err == nil || time.Since(start) > time.Minute {
			return err
		}
	}
}

func (d *daemon) exitWhenIdle(stop <-chan os.Signal) {
	for range stop {
		if !d.updating.Load() {
			logf("Shutting down MachineConfigDaemon")
			os.Exit(0)
		}
		d.api.event("Warning", "GotSigtermDuringUpdate", "Got SIGTERM but actively updating")
	}
}

func (d *daemon) run() {
	const retry = 2 * time.Second
	changed := d.api.watch("/api/v1/nodes", d.api.node)
	for {
		err := d.sync()
		if err == nil {
			<-changed
			continue
		}
		logf("%v", err)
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

type system struct{}

func (system) Systemctl(args ...string) (string, error) {
	out, err := exec.Command("systemctl", args...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (system) Packaged(path string) bool { return exec.Command("rpm", "-qf", path).Run() == nil }
