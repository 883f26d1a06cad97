package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"time"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

const forceFile = "/run/machine-config-daemon-force"

// sync takes the node one step towards its desired config.
func (d *daemon) sync() error {
	node, err := d.api.annotations()
	if err != nil {
		return err
	}
	if d.monitor != nil && node.Settled() {
		return nil
	}
	expected, err := d.api.machineConfig(node[CurrentConfig])
	if err != nil {
		return err
	}
	desired, err := d.api.machineConfig(node[DesiredConfig])
	if err != nil {
		return err
	}
	// What was last written counts, whatever the annotations say.
	if written, err := readCurrentConfig(); err == nil {
		expected = written
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	forced := os.Remove(forceFile) == nil
	if err := d.disk.Validate(expected.Spec.Config); err != nil && !forced {
		return fmt.Errorf("unexpected on-disk state validating against %s: %w", expected.Metadata.Name, err)
	}
	if forced || expected.Metadata.Name != desired.Metadata.Name {
		return d.update(node, expected, desired)
	}
	return d.complete(node, expected)
}

func readCurrentConfig() (*ondisk.MachineConfig, error) {
	data, err := os.ReadFile(ondisk.CurrentConfigPath)
	if err != nil {
		return nil, err
	}
	return ondisk.Parse(data)
}

// update returns only on failure; success ends in a reboot.
func (d *daemon) update(node Annotations, from, to *ondisk.MachineConfig) error {
	log.Printf("Starting update from %s to %s", from.Metadata.Name, to.Metadata.Name)
	d.updating.Store(true)
	defer d.updating.Store(false)
	d.stopMonitor()
	fips, _ := os.ReadFile("/proc/sys/crypto/fips_enabled")
	if err := reconcilable(from, to, bytes.HasPrefix(fips, []byte("1"))); err != nil {
		return err
	}
	if !node.Failing() {
		if err := d.api.annotate(Annotations{State: Working}); err != nil {
			return err
		}
	}
	if err := d.request(node, Drain+to.Metadata.Name); err != nil {
		return err
	}
	if err := d.apply(from, to); err != nil {
		return errors.Join(err, d.apply(to, from))
	}
	_ = d.api.annotate(Annotations{PostConfigAction: "Rebooting"})
	d.api.event("Normal", "Reboot", "Node will reboot into config "+to.Metadata.Name)
	d.updating.Store(false)
	if err := reboot(); err != nil {
		return err
	}
	time.Sleep(time.Hour)
	return errors.New("failed to reboot")
}

func (d *daemon) apply(from, to *ondisk.MachineConfig) error {
	if err := d.disk.Write(to.Spec.Config); err != nil {
		return err
	}
	if err := d.disk.DeleteStale(from.Spec.Config, to.Spec.Config); err != nil {
		return err
	}
	return d.disk.WriteFile(ondisk.CurrentConfigPath, to.Raw, 0o644)
}

// complete ends an update, a start or a recovery on a disk that is valid.
func (d *daemon) complete(node Annotations, config *ondisk.MachineConfig) error {
	name := config.Metadata.Name
	if err := d.request(node, Uncordon+name); err != nil {
		return err
	}
	if !node.Settled() || node[PostConfigAction] != "" {
		if err := d.api.annotate(Annotations{CurrentConfig: name, State: Done, Reason: "", PostConfigAction: ""}); err != nil {
			return err
		}
		d.api.event("Normal", "NodeDone", "Setting node "+d.api.node+", currentConfig "+name+" to Done")
	}
	log.Printf("In desired config %s", name)
	return d.startMonitor(config)
}

// request asks the controller to drain or uncordon, unless that is what it last did, and waits.
func (d *daemon) request(node Annotations, action string) error {
	if node[DesiredDrain] == action && node[LastAppliedDrain] == action {
		return nil
	}
	if err := d.api.annotate(Annotations{DesiredDrain: action}); err != nil {
		return err
	}
	for {
		if node, err := d.api.annotations(); err == nil && node[LastAppliedDrain] == action {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (d *daemon) degrade(cause error) {
	if err := d.api.annotate(failure(cause)); err != nil {
		log.Print(err)
	}
}
