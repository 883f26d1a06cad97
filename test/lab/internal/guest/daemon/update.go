package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

// update takes the node from one config to another, or rewrites the one that it has. After a reboot it does not return.
func (d *daemon) update(node Annotations, from, to *ondisk.MachineConfig) error {
	name := to.Metadata.Name
	d.stopMonitor()
	if !node.Failing() {
		if err := d.api.annotate(Annotations{State: Working}); err != nil {
			return err
		}
	}
	d.updating.Store(true)
	d.api.event("Normal", "AddSigtermProtection", "Adding SIGTERM protection")
	defer d.allowSIGTERM()
	fips, _ := os.ReadFile("/proc/sys/crypto/fips_enabled")
	if err := reconcilable(from, to, bytes.HasPrefix(fips, []byte("1"))); err != nil {
		return err
	}
	change := differenceOf(from, to, forced())
	journal("Starting update from %s to %s: &%+v", from.Metadata.Name, name, change)
	policies, err := d.filePolicies()
	if err != nil {
		return err
	}
	_ = os.Remove(forceFile)
	next := actionFor(change, changedFiles(from, to), policies)
	if next.Type == actionReboot {
		if err := d.drain(node, name); err != nil {
			return err
		}
	}
	if err := d.apply(from, to); err != nil {
		return errors.Join(err, d.apply(to, from))
	}
	journal("Performing post config change action: %s for config %s", next.Type, name)
	switch service := next.Reload.ServiceName; next.Type {
	case actionReboot:
		return d.rebootInto(name)
	case actionReload:
		if out, err := d.disk.System.Systemctl("reload", service); err != nil {
			return fmt.Errorf("could not apply update: reloading %s configuration failed. Error: %s: %w", service, out, err)
		}
		d.api.event("Normal", "ServiceReload", "Config changes do not require reboot. Service %s was reloaded.", service)
		journal("%s service reloaded successfully!", service)
	default:
		d.api.event("Normal", "SkipReboot", "Config changes do not require reboot.")
		journal("Node has Desired Config %s, skipping reboot", name)
	}
	return d.complete(to)
}

func (d *daemon) allowSIGTERM() {
	if d.updating.Swap(false) {
		d.api.event("Normal", "RemoveSigtermProtection", "Removing SIGTERM protection")
	}
}

func (d *daemon) filePolicies() ([]filePolicy, error) {
	var settings struct {
		Status struct {
			NodeDisruptionPolicyStatus struct{ ClusterPolicies struct{ Files []filePolicy } }
		}
	}
	err := d.api.get("/apis/operator.openshift.io/v1/machineconfigurations/cluster", &settings)
	return settings.Status.NodeDisruptionPolicyStatus.ClusterPolicies.Files, err
}

func (d *daemon) drain(node Annotations, config string) error {
	if node[LastAppliedDrain] == Drain+config {
		journal("drain is already completed on this node")
		return nil
	}
	journal("Update prepared; requesting cordon and drain via annotation to controller")
	d.api.event("Normal", "Cordon", "Cordoned node to apply update")
	d.api.event("Normal", "Drain", "Draining node to update config.")
	err := d.request(Drain + config)
	if err == nil {
		journal("drain complete")
	}
	return err
}

func (d *daemon) apply(from, to *ondisk.MachineConfig) error {
	if err := d.disk.Write(to.Spec.Config); err != nil {
		return err
	}
	if err := d.disk.DeleteStale(from.Spec.Config, to.Spec.Config); err != nil {
		return err
	}
	return d.storeCurrentConfig(to)
}

func (d *daemon) rebootInto(config string) error {
	journal("Rebooting node")
	d.allowSIGTERM()
	d.api.event("Normal", "Reboot", "Node will reboot into config %s", config)
	journal("initiating reboot: Node will reboot into config %s", config)
	_ = d.api.annotate(Annotations{PostConfigAction: "Rebooting"})
	if err := reboot(); err != nil {
		return err
	}
	journal("reboot successful")
	time.Sleep(time.Hour)
	return errors.New("failed to reboot")
}

func reboot() error {
	out, err := exec.Command("systemd-run", "--unit", "machine-config-daemon-reboot", "systemctl", "reboot").CombinedOutput()
	if err != nil {
		return fmt.Errorf("reboot command failed: %w: %s", err, out)
	}
	return nil
}
