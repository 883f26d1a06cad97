package machineconfig_test

import (
	"bytes"
	"os"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"rhel-upgrade/pkg/machineconfig"
)

const sample = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: rendered-worker-1
  annotations:
    machineconfiguration.openshift.io/release-image-version: 4.18.3
    machineconfiguration.openshift.io/generated-by-controller-version: abc
spec:
  osImageURL: registry.example.com/os
  fips: true
  config:
    ignition:
      version: 3.4.0
    storage:
      files:
      - path: /etc/a
        mode: 0600
        contents:
          source: data:,a+b%0A
      - path: /etc/b
        contents:
          source: data:text/plain;charset=utf-8;base64,Ygo=
    systemd:
      units:
      - name: a.service
        enabled: true
        contents: |
          [Install]
          WantedBy=multi-user.target
      - name: b.service
        dropins:
        - name: 10.conf
`

func TestParseReadsEveryFormAlike(t *testing.T) {
	want := must(machineconfig.Parse([]byte(sample)))
	if got := []any{want.Name, want.Release, want.ControllerVersion, want.OSImageURL, want.FIPS, string(want.Files[0].Contents), int(want.Files[0].Mode), string(want.Files[1].Contents), int(want.Files[1].Mode)}; !reflect.DeepEqual(got,
		[]any{"rendered-worker-1", "4.18.3", "abc", "registry.example.com/os", true, "a+b\n", 0o600, "b\n", 0o644}) {
		t.Error(got)
	}
	if got := want.Paths(); !slices.Equal(got, []string{"/etc/a", "/etc/b", units + "a.service", units + "b.service.d/10.conf"}) {
		t.Error(got)
	}
	asJSON, crlf := string(must(yaml.YAMLToJSON([]byte(sample)))), strings.ReplaceAll(sample, "\n", "\r\n")
	for name, text := range map[string]string{
		"json": asJSON, "bom": "\ufeff" + asJSON, "crlf": crlf, "separators": "---\n" + sample + "---\n",
		"utf-16le": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"utf-16be": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(asJSON)),
	} {
		if got, err := machineconfig.Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestParseReadsEverySpec(t *testing.T) {
	for _, version := range []string{"2.2.0", "3.0.0", "3.1.0", "3.2.0", "3.3.0", "3.4.0", "3.5.0"} {
		if c := parse(version, "{path: /a, contents: {source: 'data:,x'}}", ""); string(c.Files[0].Contents) != "x" {
			t.Errorf("%s: %+v", version, c)
		}
	}
}

var refused = map[string]string{
	"":                        "empty",
	"hunter2":                 "not a JSON or YAML object",
	"a: *hunter2":             "not valid JSON or YAML",
	`{"a": "hunter2`:          "not valid JSON or YAML",
	"kind: List":              "neither",
	"kind: MachineConfig":     "no spec.config",
	sample + "---\n" + sample: "more than one",
	ignition("3.6.0", "", ""): "3.0.0 to 3.5.0",
	ignition("3.4.0", "{path: /a, mode: hunter2}", ""):                                       "wrong type",
	ignition("2.2.0", "{path: /a, mode: 99999}", ""):                                         "not a file mode",
	ignition("3.4.0", "{path: /a}, {path: /a}", ""):                                          "duplicate",
	ignition("3.4.0", "{path: /a, append: [{source: 'data:,hunter2'}]}", ""):                 "append",
	ignition("2.2.0", "{path: /a, append: true}", ""):                                        "append",
	ignition("3.4.0", "{path: /a, contents: {source: 'https://a:hunter2@example.com'}}", ""): "not a data: URL",
	ignition("3.4.0", "{path: /a, contents: {source: 'data:hunter2'}}", ""):                  "malformed",
	ignition("3.4.0", "{path: /a, contents: {source: 'data:,a', compression: xz}}", ""):      "not gzip",
	ignition("3.4.0", gzipFile("/a", []byte("hunter2")), ""):                                 "damaged",
	ignition("3.4.0", "", `{name: a.service, contents: "[Unit] hunter2\n"}`):                 "units.0.contents",
	ignition("2.2.0", "{path: /etc/../../a}", ""):                                            "must be absolute",
	ignition("2.2.0", "{path: etc/a}", ""):                                                   "must be absolute",
	ignition("2.2.0", "", "{name: ../a.service}"):                                            "plain file name",
	ignition("3.4.0", "", "{name: a.service, dropins: [{name: ../../a.conf}]}"):              "plain file name",
}

func TestParseRefusesWithoutQuoting(t *testing.T) {
	for text, want := range refused {
		if _, err := machineconfig.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestInflateLimit(t *testing.T) {
	mebibyte := gzipped(make([]byte, 1<<20))
	// Members of a gzip stream follow one another. The damaged end shows whether anything read that far.
	gibibyte := []byte(ignition("3.4.0", gzipFile("/a", append(bytes.Repeat(mebibyte, 1024), "damaged"...)), ""))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := machineconfig.Parse(gibibyte)
	runtime.ReadMemStats(&after)
	if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), "64 MiB") || allocated > 128 {
		t.Errorf("%v, after allocating %d MiB", err, allocated)
	}

	forty := bytes.Repeat(mebibyte, 40)
	if c := parse("3.4.0", gzipFile("/a", forty), ""); len(c.Files[0].Contents) != 40<<20 {
		t.Error(len(c.Files[0].Contents))
	}
	if _, err := machineconfig.Parse([]byte(ignition("3.4.0", gzipFile("/a", forty)+","+gzipFile("/b", forty), ""))); err == nil {
		t.Error("the limit should hold for all files together")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(ignition("2.2.0", gzipFile("/a", gzipped([]byte("a"))), "{name: a.service, mask: true}")))
	for text := range refused {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := machineconfig.Parse(data)
		if err != nil {
			return
		}
		for _, name := range config.Paths() {
			if !strings.HasPrefix(path.Join("/root", name), "/root/") {
				t.Errorf("%q leaves the root", name)
			}
		}
	})
}

// The real 4.18 daemon wrote this, in the lab, for a config that was rendered while it ran.
func writtenByMCD() string { return string(must(os.ReadFile("testdata/currentconfig-4.18"))) }

func TestCurrentConfigIsReadAsMCDReadsIt(t *testing.T) {
	written := writtenByMCD()
	if strings.Contains(written, `"kind"`) {
		t.Fatal("the fixture should have no kind")
	}
	want, err := machineconfig.Parse([]byte(written)) // as with --config and a copy of the file
	if err != nil || !strings.HasPrefix(want.Name, "rendered-worker-") || want.Release != "4.18.3" || len(want.Files) != 10 {
		t.Fatalf("%+v, %v", want, err)
	}
	with := func(field string) string { return "{" + field + "," + written[1:] }
	for name, text := range map[string]string{
		"as written": written, "from a list": with(`"kind":"MachineConfig","apiVersion":"machineconfiguration.openshift.io/v1"`),
		"an empty kind": with(`"kind":""`), "any kind": with(`"kind":"machineconfig"`), "unknown fields": with(`"status":{},"ignition":{}`),
		"other letter case": strings.NewReplacer(`"metadata"`, `"Metadata"`, `"spec"`, `"SPEC"`).Replace(written),
		"a final CRLF":      written + "\r\n", "the tail of a longer file": written + `rnelType":"default"}}`,
		"a second value": written + "\n" + written, "trailing NULs": written + "\x00\x00",
	} {
		if got, err := machineconfig.ParseCurrent([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, text := range []string{"", "{}", written[:len(written)/2]} {
		if _, err := machineconfig.ParseCurrent([]byte(text)); err == nil {
			t.Errorf("%.20q was accepted", text)
		}
	}
}

// Ignition refuses this only from the version that 4.13 has, so an earlier daemon may well have written it.
func TestAUnitMayAlsoBeListedAsAFile(t *testing.T) {
	config, err := machineconfig.Parse([]byte(ignition("3.2.0", "{path: "+units+"a.service, contents: {source: 'data:,%5BUnit%5D'}}", `{name: a.service, contents: "[Unit]"}`)))
	if err != nil || !slices.Equal(config.Paths(), []string{units + "a.service"}) {
		t.Errorf("%+v, %v", config, err)
	}
}
