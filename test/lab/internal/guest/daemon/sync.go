package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

const forceFile = "/run/machine-config-daemon-force"

func forced() bool {
	_, err := os.Stat(forceFile)
	return err == nil
}

// sync takes the node one step towards its desired config.
func (d *daemon) sync() error {
	node, err := d.api.annotations()
	if err == nil && node[PostConfigAction] != "" {
		err = d.api.annotate(Annotations{PostConfigAction: ""})
	}
	if err != nil {
		return err
	}
	if !d.started {
		err := d.firstSync(node)
		d.started = err == nil
		return err
	}
	if node.Settled() || node[DesiredDrain] != node[LastAppliedDrain] {
		return nil
	}
	expected, desired, err := d.expectedAndDesired(node)
	if err != nil {
		return err
	}
	if !forced() {
		if err := d.validate(expected, "PreflightConfigDriftCheckFailed"); err != nil {
			return err
		}
	}
	return d.update(node, expected, desired)
}

// firstSync is tried until it succeeds once.
func (d *daemon) firstSync(node Annotations) error {
	if err := d.joinCluster(&node); err != nil {
		return err
	}
	expected, desired, err := d.expectedAndDesired(node)
	if err != nil {
		return err
	}
	if name := expected.Metadata.Name; name != node[CurrentConfig] {
		journal("Disk currentConfig %q overrides node's currentConfig annotation %q", name, node[CurrentConfig])
	}
	logf("Validating against current config %s", expected.Metadata.Name)
	if forced() {
		journal("Skipping on-disk validation; %s present", forceFile)
		return d.update(node, expected, desired)
	}
	if err := d.validate(expected, "OnDiskStateValidationFailed"); err != nil {
		return errors.Join(err, d.startMonitor(expected))
	}
	journal("Validated on-disk state")
	if expected.Metadata.Name == desired.Metadata.Name {
		return d.complete(expected)
	}
	d.api.event("Normal", "BootResync", "Booting node %s, currentConfig %s, desiredConfig %s", d.api.node, expected.Metadata.Name, desired.Metadata.Name)
	return d.update(node, expected, desired)
}

// joinCluster gives a new node its annotations and its currentconfig.
func (d *daemon) joinCluster(node *Annotations) error {
	data, err := os.ReadFile(FirstAnnotationsPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := errors.Join(err, json.Unmarshal(data, node)); err != nil {
		return err
	}
	if err := d.api.annotate(*node); err != nil {
		return err
	}
	config, err := d.machineConfig((*node)[CurrentConfig])
	if err != nil {
		return err
	}
	journal("No bootstrap pivot required; unlinking bootstrap node annotations")
	return errors.Join(d.storeCurrentConfig(config), os.Rename(FirstAnnotationsPath, "/etc/machine-config-daemon/node-annotation.json.bak"))
}

func (d *daemon) validate(config *ondisk.MachineConfig, failureEvent string) error {
	err := d.disk.Validate(config.Spec.Config)
	if err != nil {
		err = fmt.Errorf("unexpected on-disk state validating against %s: %w", config.Metadata.Name, err)
		d.api.event("Warning", failureEvent, "%v", err)
	}
	return err
}

// complete ends an update, a start or a recovery on a disk that is valid.
func (d *daemon) complete(config *ondisk.MachineConfig) error {
	name := config.Metadata.Name
	if err := d.request(Uncordon + name); err != nil {
		return err
	}
	journal("Update completed for config %s and node has been successfully uncordoned", name)
	d.api.event("Normal", "Uncordon", "Update completed for config %s and node has been uncordoned", name)
	d.api.event("Normal", "NodeDone", "Setting node %s, currentConfig %s to Done", d.api.node, name)
	if err := d.api.annotate(Annotations{CurrentConfig: name, State: Done, Reason: ""}); err != nil {
		return err
	}
	return d.startMonitor(config)
}

// request asks the controller to drain or uncordon, and waits. It does nothing if that is what it last did.
func (d *daemon) request(action string) error {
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
		logf("%v", err)
	}
}
