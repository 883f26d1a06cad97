package snapshot

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"rhel-upgrade/pkg/gate"
)

const cases = "../../../gate/testdata/cases/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		place := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(place), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(place, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func sameReport(t *testing.T, want, got *gate.Snapshot) {
	t.Helper()
	if diff := cmp.Diff(must(gate.Assess(want, "")), must(gate.Assess(got, ""))); diff != "" {
		t.Error(diff)
	}
}

func TestEveryFormReadsTheSame(t *testing.T) {
	text := string(must(os.ReadFile(cases + "finished.yaml")))
	want := must(FromPath(cases + "finished.yaml"))
	var list struct{ Items []map[string]any }
	if err := yaml.Unmarshal([]byte(text), &list); err != nil {
		t.Fatal(err)
	}
	var documents, stream string
	gather := map[string]string{
		"timestamp":    "today",
		"chart.yaml":   "{{ not: yaml",
		"version.json": `"1"`,
		"image/cluster-scoped-resources/config.openshift.io/nodes.yaml":        "{apiVersion: config.openshift.io/v1, kind: Node, metadata: {name: cluster}}",
		"image/namespaces/openshift-machine-config-operator/pods/a/a.yaml":     "{apiVersion: v1, kind: Pod, metadata: {ownerReferences: [{kind: Node}]}}",
		"image/namespaces/openshift-machine-config-operator/core/foreign.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + osImagesName + ", namespace: other}}",
	}
	var bareNodes []any
	for i, item := range list.Items {
		documents += "---\n" + string(must(yaml.Marshal(item)))
		stream += string(must(json.Marshal(item))) + "\n"
		if item["kind"] == "Node" {
			bareNodes = append(bareNodes, map[string]any{"metadata": item["metadata"], "status": item["status"]})
			continue
		}
		gather[fmt.Sprintf("image/cluster-scoped-resources/%d.YAML", i)] = string(must(yaml.Marshal(item)))
	}
	gather["image/nodes.json"] = string(must(json.Marshal(map[string]any{"apiVersion": "v1", "kind": "NodeList", "items": bareNodes})))
	asJSON := string(must(yaml.YAMLToJSON([]byte(text))))
	asList := func(items ...map[string]any) string {
		return string(must(yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})))
	}
	lists := []string{asList(list.Items[:3]...), asList(list.Items[3:]...)}
	filler := map[string]any{"kind": "Secret", "data": strings.Repeat("- line\n", 200_000)}
	for name, damaged := range map[string]string{
		"events.yaml":     "apiVersion: v1\nitems:\n- apiVersion: v1\n  involvedObject:\n    apiVersion: v1\n    kind: Node\n  kind: Event\n  message: \"machine-config-daemon, cut sh",
		"pod-events.yaml": "items:\n- involvedObject:\n    fieldPath: spec.containers{machine-config-daemon}\n    kind: Pod\n  message: \"cut sh",
		"pod-events.json": `{"items":[{"involvedObject":{"fieldPath":"spec.containers{machine-config-daemon}","kind":"Pod"},"kind":"Ev`,
		"audit.json.gz":   gzipped(`{"kind":"Event"}`),
		"events.json":     `{"items":[{"involvedObject":{"kind":"Node"},"kind":"Ev`,
		"sets.yaml":       "kind: DaemonSet\nmetadata: {labels: {k8s-app: machine-config-daemon",
		"zeroed.yaml":     "\x00\x00\x00",
	} {
		gather["image/namespaces/openshift-machine-config-operator/core/"+name] = damaged
	}
	windows := strings.NewReplacer("\n", "\r\n")
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()

	for name, files := range map[string]map[string]string{
		"json":                    {"a.json": asJSON},
		"documents":               {"a.yml": documents},
		"json stream":             {"a.json": stream},
		"bom":                     {"a.json": "\ufeff" + asJSON},
		"crlf":                    {"a.yaml": windows.Replace(documents)},
		"utf-16":                  {"a.yaml": must(utf16.String(windows.Replace(text)))},
		"appended":                {"a.yaml": strings.Join(lists, "")},
		"catenated":               {"a.yaml": "\ufeff" + strings.Join(lists, "\ufeff") + asJSON + lists[0]},
		"single objects appended": {"a.yaml": strings.ReplaceAll(documents, "---\n", "")},
		"large":                   {"a.yaml": asList(append(list.Items, filler)...)},
		"large, indented":         {"a.yaml": regexp.MustCompile(`(?m)^[ -]`).ReplaceAllString(asList(append(list.Items, filler)...), "  $0")},
		"large, with an anchor":   {"a.yaml": strings.Replace(asList(append(list.Items, filler)...), "items:\n", "items:\n- &one {kind: Secret}\n- *one\n", 1)},
		"unpacked":                {"a.yaml": text, "a.yaml.gz": gzipped(text)},
		"twice":                   {"a.yaml": text, "b.json": asJSON},
		"must-gather":             gather,
	} {
		t.Run(name, func(t *testing.T) { sameReport(t, want, must(FromPath(folder(t, files)))) })
	}
}

func TestStandardInput(t *testing.T) {
	defer func(original *os.File) { os.Stdin = original }(os.Stdin)
	os.Stdin = must(os.Open(cases + "finished.yaml"))
	defer os.Stdin.Close()
	sameReport(t, must(FromPath(cases+"finished.yaml")), must(FromPath("-")))
}

func TestTheNewerOfTwoCopiesWins(t *testing.T) {
	node := "{kind: Node, metadata: {name: a, resourceVersion: '%d'}}"
	s := must(FromPath(folder(t, map[string]string{"1.yaml": fmt.Sprintf(node, 9), "2.yaml": fmt.Sprintf(node, 10), "3.yaml": fmt.Sprintf(node, 8)})))
	if len(s.Nodes) != 1 || s.Nodes[0].ResourceVersion != "10" {
		t.Error(s.Nodes)
	}
}

func TestBadInputNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "no nodes, pools",
		"NAME STATUS\nrhel-0 Ready": "no nodes, pools",
		"apiVersion: v1\nitems:\n- kind: Node\n  metadata: {name: a}\n":                             "truncated",
		`{"kind":"NodeList","items":` + strings.Repeat("[", 4500) + strings.Repeat("]", 4500) + "}": "nested more than",
		`{"items":[{"kind":"Node"},` + strings.Repeat("0,", mostObjects) + "0]}":                    "more than 100000 objects",
		"kind: Node\nspec: [" + strings.Repeat("a,", largestObject/2):                               "larger than 8 MiB",
		"  apiVersion: v1\n  kind: Node\n  apiVersion: v1\n  kind: Node\n":                          "run into each other",
		"  kind: Node\nkind: Node\n":                                                                "run into each other",
		"{kind: Node}\nkind: Node\n":                                                                "run into each other",
		"kind: Node\r---\rkind: Node\r":                                                             "run into each other",
		"kind: Node\nspec: *hunter2\n":                                                              "not valid YAML or JSON",
		`{"kind": "Node", "metadata": {"name": "a"`:                                                 "not valid YAML or JSON",
		"{kind: Node, metadata: {name: a}, spec: {unschedulable: 3}}":                               `Node "a" is malformed`,
		`{"apiVersion": "rhel-upgrade/snapshot", "formatVersion": 2}`:                               "has format 2",
		"kind: Node\n---\nkind: Node\nspec:\n  unschedulable: true\n":                               "appears twice",
	} {
		root := folder(t, map[string]string{"a.yaml": text})
		for _, name := range []string{root, filepath.Join(root, "a.yaml")} {
			if _, err := FromPath(name); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%.100q: got %v, want %s", text, err, want)
			}
		}
	}
}

func gzipped(text string) string {
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	must(packer.Write([]byte(text)))
	packer.Close()
	return packed.String()
}

func TestCompressedFilesAreNamedAsSuch(t *testing.T) {
	packed := gzipped(string(must(os.ReadFile(cases + "finished.yaml"))))
	root := folder(t, map[string]string{"packed/a.yaml.gz": packed, "misnamed/a.yaml": packed})
	for name, want := range map[string]string{"packed": "compressed", "misnamed": "compressed", "packed/a.yaml.gz": "compressed"} {
		if _, err := FromPath(filepath.Join(root, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSaveKeepsEveryVerdict(t *testing.T) {
	for _, file := range must(filepath.Glob(cases + "*.yaml")) {
		s, saved := must(FromPath(file)), filepath.Join(t.TempDir(), "saved.json")
		if err := Save(saved, s); err != nil {
			t.Fatal(err)
		}
		sameReport(t, s, must(FromPath(saved)))
	}
}

func TestSaveHoldsNoSecretsAndChangesNothing(t *testing.T) {
	s, saved := must(FromPath(cases+"finished.yaml")), filepath.Join(t.TempDir(), "saved.json")
	s.Configs[0].Spec.Config.Raw = []byte(`{"source":"data:,hunter2"}`)
	s.Configs[0].Spec.KernelArguments = []string{"password=hunter2"}
	s.Configs[0].Annotations[corev1.LastAppliedConfigAnnotation] = "hunter2"
	s.Nodes[0].Annotations["example.com/token"] = "hunter2"
	s.Nodes[0].Annotations["machineconfiguration.openshift.io/reason"] = `dialing "http://me:hunter2@proxy.example.com"`
	if err := Save(saved, s); err != nil {
		t.Fatal(err)
	}
	if text := string(must(os.ReadFile(saved))); strings.Contains(text, "hunter2") || !strings.Contains(text, "proxy.example.com") {
		t.Error(text)
	}
	sameReport(t, s, must(FromPath(saved)))
	if n := strings.Count(string(must(json.Marshal(s))), "hunter2"); n != 5 {
		t.Errorf("Save changed its argument: %d of 5 values left", n)
	}
	if err := Save(filepath.Dir(saved), s); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Error(err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(must(os.ReadFile(cases + "finished.yaml")))
	f.Add([]byte(`{"kind":"NodeList","items":[{"metadata":{"name":"a"}},null,[1]]}`))
	f.Add([]byte("kind: MachineConfigPool\nspec: {paused: true, nodeSelector: {matchExpressions: [{}]}}\n---\nkind: Node\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		objects := newStore()
		if (&files{store: objects}).addText(text) != nil {
			return
		}
		s := objects.snapshot(time.Time{})
		r := must(gate.Assess(s, ""))
		if r.Passed && (s.Release() == "" || len(s.Nodes) == 0 || len(s.Pools) == 0) || len(r.Nodes) != len(s.Nodes) {
			t.Errorf("%+v", r)
		}
	})
}
