package daemon

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"

	"rhel-upgrade/test/lab/internal/guest/ondisk"
)

const group = "/apis/machineconfiguration.openshift.io/v1/"

// listConfigs notes which configs exist as the daemon starts.
func (d *daemon) listConfigs() error {
	var list struct{ Items []ondisk.MachineConfig }
	err := d.api.get(group+"machineconfigs", &list)
	for _, config := range list.Items {
		d.listed = append(d.listed, config.Metadata.Name)
	}
	return err
}

// machineConfig gives a config as the real daemon's cache holds it: one that came by a watch has lost its kind.
func (d *daemon) machineConfig(name string) (*ondisk.MachineConfig, error) {
	var config struct {
		APIVersion string `json:"apiVersion,omitempty"`
		Kind       string `json:"kind,omitempty"`
		Metadata   object `json:"metadata"`
		Spec       object `json:"spec"`
	}
	config.Spec = object{"baseOSExtensionsContainerImage": ""}
	if err := d.api.get(group+"machineconfigs/"+name, &config); err != nil {
		return nil, err
	}
	if !slices.Contains(d.listed, name) {
		config.APIVersion, config.Kind = "", ""
	}
	data, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	return ondisk.Parse(data)
}

// expectedAndDesired reads the node's configs. What was last written counts, whatever the annotation says.
func (d *daemon) expectedAndDesired(node Annotations) (expected, desired *ondisk.MachineConfig, err error) {
	if expected, err = d.machineConfig(node[CurrentConfig]); err != nil {
		return nil, nil, err
	}
	if desired, err = d.machineConfig(node[DesiredConfig]); err != nil {
		return nil, nil, err
	}
	data, err := os.ReadFile(ondisk.CurrentConfigPath)
	if errors.Is(err, fs.ErrNotExist) {
		return expected, desired, nil
	} else if err == nil {
		expected, err = ondisk.Parse(data)
	}
	return expected, desired, err
}

func (d *daemon) storeCurrentConfig(config *ondisk.MachineConfig) error {
	return errors.Join(d.disk.WriteFile(ondisk.CurrentConfigPath, config.Raw, 0o644), d.disk.WriteFile("/etc/machine-config-daemon/currentimage", nil, 0o644))
}

// keepCertificates writes the kubelet's CAs whenever the ControllerConfig changes. No rendered config has them.
func (d *daemon) keepCertificates() {
	const name = "machine-config-controller"
	for range d.api.watch(group+"controllerconfigs", name) {
		var config struct {
			Metadata struct{ ResourceVersion string }
			Spec     struct{ KubeAPIServerServingCAData []byte }
		}
		err := d.api.get(group+"controllerconfigs/"+name, &config)
		if err == nil {
			err = d.disk.WriteFile("/etc/kubernetes/kubelet-ca.crt", config.Spec.KubeAPIServerServingCAData, 0o644)
		}
		if err == nil {
			err = d.api.annotate(Annotations{Prefix + "lastSyncedControllerConfigResourceVersion": config.Metadata.ResourceVersion})
		}
		if err != nil {
			logf("syncing certificates: %v", err)
		}
	}
}
