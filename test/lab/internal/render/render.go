// Package render makes the lab's rendered MachineConfigs.
package render

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"rhel-upgrade/test/lab/internal/guest/daemon"
	"rhel-upgrade/test/lab/internal/guest/ondisk"
	"rhel-upgrade/test/lab/internal/rpms"
	"rhel-upgrade/test/lab/internal/site"
)

// Annotations of a rendered config.
const (
	ControllerVersion = daemon.Prefix + "generated-by-controller-version"
	ReleaseVersion    = daemon.Prefix + "release-image-version"
)

// RevisionFile is a managed file that nothing reads.
const RevisionFile = "/etc/lab/revision"

// Inputs decide a rendered config.
type Inputs struct {
	Pool    string
	Release site.Release
	Images  site.Images
	UserCA  string
	// NeedsNewKubelet adds a feature gate that the kubelet knows only from 1.31.
	NeedsNewKubelet bool
}

// The operator gives every pool these, and the daemon applies none on RHEL.
var kernelArguments = []any{"systemd.unified_cgroup_hierarchy=1", `cgroup_no_v1="all"`, "psi=0"}

// MachineConfig renders a config.
func (in Inputs) MachineConfig() *unstructured.Unstructured {
	var ignition ondisk.Ignition
	ignition.Ignition.Version = "3.4.0"
	ignition.Storage.Files, ignition.Systemd.Units = in.files(), in.units()
	config := withSpec(map[string]any{
		"config": ignition, "osImageURL": in.Release.OSImage,
		"fips": false, "kernelType": "default", "kernelArguments": kernelArguments, "extensions": []any{},
	})
	config.SetAnnotations(map[string]string{ControllerVersion: in.Release.ControllerHash, ReleaseVersion: in.Release.Version})
	name(config, in.Pool)
	return config
}

// Standalone is the JSON of a config for a host with no cluster. It names no image, and its kubelet only shows that it could run.
func Standalone(release site.Release) ([]byte, error) {
	const wanted = "\n[Install]\nWantedBy=multi-user.target\n"
	config, err := Revise(Inputs{Pool: "worker", Release: release}.MachineConfig(), "worker", site.Revision{Units: map[string]string{
		"kubelet.service":              "[Unit]\nRequires=crio.service\nAfter=crio.service\n[Service]\nExecStartPre=/usr/bin/kubelet --version\nExecStart=/usr/bin/sleep infinity" + wanted,
		"nodeip-configuration.service": "[Service]\nType=oneshot\nExecStart=/usr/bin/true" + wanted,
	}})
	if err != nil {
		return nil, err
	}
	return config.MarshalJSON()
}

func withSpec(spec any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "machineconfiguration.openshift.io/v1", "kind": "MachineConfig", "spec": generic(spec)}}
}

// Source is the one MachineConfig from which a controller would render a pool's config.
func Source(rendered *unstructured.Unstructured, pool string) *unstructured.Unstructured {
	config := withSpec(rendered.Object["spec"])
	config.SetName("00-" + pool)
	config.SetLabels(map[string]string{daemon.Prefix + "role": pool})
	config.SetAnnotations(map[string]string{ControllerVersion: rendered.GetAnnotations()[ControllerVersion]})
	return config
}

// Revise returns a copy of a rendered config with a change.
func Revise(old *unstructured.Unstructured, pool string, change site.Revision) (*unstructured.Unstructured, error) {
	data, err := old.MarshalJSON()
	if err != nil {
		return nil, err
	}
	parsed, err := ondisk.Parse(data)
	if err != nil {
		return nil, err
	}
	ignition := parsed.Spec.Config
	for _, path := range slices.Sorted(maps.Keys(change.Files)) {
		others := slices.DeleteFunc(ignition.Storage.Files, func(f ondisk.File) bool { return f.Path == path })
		ignition.Storage.Files = append(others, file(path, 0o644, change.Files[path]))
	}
	for _, name := range slices.Sorted(maps.Keys(change.Units)) {
		others := slices.DeleteFunc(ignition.Systemd.Units, func(u ondisk.Unit) bool { return u.Name == name })
		ignition.Systemd.Units = append(others, ondisk.Unit{Name: name, Enabled: new(true), Contents: change.Units[name]})
	}
	config := withSpec(old.Object["spec"])
	config.SetAnnotations(old.GetAnnotations())
	err = unstructured.SetNestedField(config.Object, generic(ignition), "spec", "config")
	if change.OSImage != "" {
		err = errors.Join(err, unstructured.SetNestedField(config.Object, change.OSImage, "spec", "osImageURL"))
	}
	name(config, pool)
	return config, err
}

func name(config *unstructured.Unstructured, pool string) {
	spec, _ := json.Marshal(config.Object["spec"])
	sum := sha256.Sum256(append(spec, pool...))
	config.SetName(fmt.Sprintf("rendered-%s-%x", pool, sum[:16]))
}

// generic turns a value of this package's making into maps and slices.
func generic(value any) (out any) {
	data, _ := json.Marshal(value)
	_ = json.Unmarshal(data, &out)
	return out
}

func file(path string, mode int, text string) ondisk.File {
	f := ondisk.File{Path: path, Mode: &mode, Overwrite: true}
	f.Contents.Source = "data:," + strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	return f
}

func (in Inputs) files() []ondisk.File {
	runtime, gates := "runc", ""
	if in.Release == site.New {
		runtime = "crun"
	}
	if in.NeedsNewKubelet {
		gates = "featureGates:\n  ImageVolume: false\n"
	}
	header := "# Managed by the machine-config operator " + in.Release.Version + ".\n"
	login := base64.StdEncoding.EncodeToString([]byte(site.RegistryUser + ":" + site.RegistryPassword))
	files := []ondisk.File{
		file("/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt", 0o600, in.UserCA),
		file("/etc/containers/storage.conf", 0o644, header+rpms.StorageConf),
		file("/etc/containers/registries.conf", 0o644, "unqualified-search-registries = []\n"),
		file("/etc/containers/policy.json", 0o644, `{"default": [{"type": "insecureAcceptAnything"}], "transports": {}}`+"\n"),
		file("/etc/crio/crio.conf.d/00-default", 0o644, header+fmt.Sprintf(crioConf, runtime, in.Images.Pause)),
		file("/etc/kubernetes/kubelet.conf", 0o644, header+kubeletConf+gates),
		file("/etc/mco/proxy.env", 0o644, "# The cluster's proxy.\nHTTP_PROXY="+site.ProxyURL+"\nHTTPS_PROXY="+site.ProxyURL+"\nNO_PROXY="+site.NoProxy+"\n"),
		file("/var/lib/kubelet/config.json", 0o600, `{"auths":{"`+site.RegistryHost+`":{"auth":"`+login+`"}}}`+"\n"),
		file(RevisionFile, 0o644, "first\n"),
	}
	if in.Release == site.New {
		files = append(files, file("/usr/local/bin/afterburn-hostname", 0o755, "#!/bin/sh\nexec /usr/bin/afterburn --provider none --hostname=/run/afterburn.hostname\n"))
	}
	return files
}

func (in Inputs) units() []ondisk.Unit {
	on := new(true)
	proxy := ondisk.Dropin{Name: "10-mco-default-env.conf", Contents: "[Service]\nEnvironmentFile=/etc/mco/proxy.env\n"}
	image := in.Images.OldUnit
	if in.Release == site.New {
		image = in.Images.Unit
	}
	units := []ondisk.Unit{
		{Name: "crio.service", Dropins: []ondisk.Dropin{proxy}},
		{Name: "kubelet.service", Enabled: on, Contents: fmt.Sprintf(kubeletUnit, in.Images.Pause), Dropins: []ondisk.Dropin{proxy, {Name: "01-kubens.conf"}}},
		// It does not pull, so that every pull in the proxy's log is the product's.
		{Name: "nodeip-configuration.service", Enabled: on, Contents: fmt.Sprintf(oneShotUnit, "/usr/bin/podman image exists "+image)},
		{Name: "openvswitch.service", Enabled: on},
		{Name: "ovsdb-server.service", Enabled: on},
	}
	if in.Release == site.New {
		units = append(units, ondisk.Unit{Name: "afterburn-hostname.service", Enabled: on, Contents: fmt.Sprintf(oneShotUnit, "/usr/local/bin/afterburn-hostname")})
	}
	return units
}
