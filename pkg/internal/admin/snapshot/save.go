package snapshot

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/common/redact"
	"rhel-upgrade/pkg/internal/common/release"
)

const (
	formatAPIVersion = "rhel-upgrade/snapshot"
	formatVersion    = 1
)

// Save writes a snapshot that FromPath reads, atomically and with no secrets.
func Save(name string, s *gate.Snapshot) error {
	items := []object{}
	add := func(k *kind, o object) {
		o = withoutSecrets(o)
		o.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
		items = append(items, o)
	}
	if s.ClusterVersion != nil {
		add(clusterVersions, s.ClusterVersion)
	}
	for i := range s.Operators {
		add(operators, &s.Operators[i])
	}
	if s.OSImages != nil {
		add(configMaps, s.OSImages)
	}
	for i := range s.Pools {
		add(pools, &s.Pools[i])
	}
	for i := range s.Configs {
		add(configs, &s.Configs[i])
	}
	for i := range s.Nodes {
		add(nodes, &s.Nodes[i])
	}

	for i := range s.DaemonPods {
		add(daemonPods, &s.DaemonPods[i])
	}
	document := map[string]any{"apiVersion": formatAPIVersion, "formatVersion": formatVersion, "kind": "List", "items": items}
	if !s.ReadAt.IsZero() {
		document["readAt"] = s.ReadAt.UTC()
	}
	// Indented, so that each string has its own line and hiding a password cannot run into the next.
	text, err := json.MarshalIndent(document, "", " ")
	if err != nil {
		return fmt.Errorf("saving the snapshot: %w", err)
	}
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot save the snapshot as %s, which is not a regular file; give a file's name", name)
	}
	if err := renameio.WriteFile(name, []byte(redact.String(string(text))+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(name))); err != nil {
		return fmt.Errorf("saving the snapshot as %s: %w", name, err)
	}
	return nil
}

func withoutSecrets(original object) object {
	o := trim(original.DeepCopyObject().(object))
	// Anyone can annotate, with anything.
	maps.DeleteFunc(o.GetAnnotations(), func(key, _ string) bool {
		return !strings.HasPrefix(key, mcfgv1.GroupName+"/") && !strings.HasPrefix(key, "rhel-upgrade/")
	})
	if config, ok := o.(*mcfgv1.MachineConfig); ok {
		for i, argument := range config.Spec.KernelArguments {
			if name, _, hasValue := strings.Cut(argument, "="); hasValue && !release.SetByAnyOperator(argument) {
				config.Spec.KernelArguments[i] = name + "=" + redact.Hidden
			}
		}
	}
	return o
}
