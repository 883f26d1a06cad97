package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"rhel-upgrade/test/lab"
)

func snapshotMeasure(format string, nodes int) string {
	return fmt.Sprintf("status --from, %s, %d nodes", format, nodes)
}

// measureSnapshots saves the cluster as an admin would, less the unused configs, and with so many copies of one of its many nodes.
func (s site) measureSnapshots() {
	const kinds = "clusterversions,clusteroperators,configmaps,machineconfigpools,machineconfigs,nodes"
	var list unstructured.UnstructuredList
	check(list.UnmarshalJSON(must(s.Command(s.ctx, "oc", "get", "-n", lab.MCONamespace, kinds, "-o", "json").Output())))
	var model unstructured.Unstructured
	var others []any
	for _, item := range list.Items {
		if strings.HasPrefix(item.GetName(), "worker-") {
			model = item
		} else if !strings.Contains(item.GetName(), "unused") {
			others = append(others, item.Object)
		}
	}
	for _, nodes := range []int{manyNodes, 10 * manyNodes} {
		for name, format := range formats {
			path := filepath.Join(s.Home(), "snapshot")
			file := must(os.Create(path))
			must(file.WriteString(format.head))
			for _, item := range others {
				must(file.WriteString(format.item(item) + format.between))
			}
			node := format.item(model.Object)
			for i := range nodes {
				after := map[bool]string{false: format.between, true: format.tail}[i == nodes-1]
				must(file.WriteString(strings.ReplaceAll(node, model.GetName(), fmt.Sprintf("worker-%05d", i)) + after))
			}
			check(file.Close())
			for range *runs {
				seconds, memory := usage(exec.Command("bin/rhel-upgrade", "status", "--from", path))
				results.add(snapshotMeasure(name, nodes), seconds)
				results.add(snapshotMeasure(name, nodes)+", MiB", memory)
			}
		}
	}
}

// formats lay a list out as oc does.
var formats = map[string]struct {
	head, between, tail string
	item                func(any) string
}{
	"JSON": {"{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n", ",\n", "\n    ],\n    \"kind\": \"List\"\n}\n", func(item any) string {
		return "        " + string(must(json.MarshalIndent(item, "        ", "    ")))
	}},
	"YAML": {"apiVersion: v1\nitems:\n", "", "kind: List\n", func(item any) string { return string(must(yaml.Marshal([]any{item}))) }},
}
