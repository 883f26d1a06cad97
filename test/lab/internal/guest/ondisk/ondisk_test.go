package ondisk

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

type fakeSystem struct {
	packaged []string
	enabled  map[string]bool
}

func (f fakeSystem) Packaged(path string) bool { return slices.Contains(f.packaged, path) }

func (f fakeSystem) Systemctl(args ...string) (string, error) {
	for _, unit := range args[1:] {
		switch args[0] {
		case "enable", "disable":
			f.enabled[unit] = args[0] == "enable"
		case "is-enabled":
			return map[bool]string{true: "enabled", false: "disabled"}[f.enabled[unit]], nil
		}
	}
	return "", nil
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func config(t *testing.T, text string) (c Ignition) {
	ok(t, json.Unmarshal([]byte(text), &c))
	return c
}

const sample = `{"storage": {"files": [
	{"path": "/etc/a", "contents": {"source": "data:,one+two%0A"}},
	{"path": "/etc/empty", "mode": 384},
	{"path": "/etc/kubernetes/kubelet-ca.crt", "contents": {"source": "data:,ca"}}]},
"systemd": {"units": [
	{"name": "on.service", "enabled": true, "contents": "on", "dropins": [{"name": "set.conf", "contents": "x"}, {"name": "unset.conf"}]},
	{"name": "off.service", "enabled": false, "contents": "off"},
	{"name": "masked.service", "mask": true, "contents": "masked"}]}}`

func TestValidate(t *testing.T) {
	write := func(path, text string) func(Disk) error {
		return func(d Disk) error { return d.WriteFile(path, []byte(text), 0o644) }
	}
	systemctl := func(args ...string) func(Disk) error {
		return func(d Disk) error { _, err := d.System.Systemctl(args...); return err }
	}
	for name, c := range map[string]struct {
		change func(Disk) error
		want   string
	}{
		"same bytes, plus kept": {write("/etc/a", "one+two\n"), ""},
		"extra file":            {write("/etc/a.rpmnew", "x"), ""},
		"skipped path":          {write("/etc/kubernetes/kubelet-ca.crt", "rotated"), ""},
		"empty drop-in present": {write("/etc/systemd/system/on.service.d/unset.conf", ""), ""},
		"lost enablement":       {systemctl("disable", "on.service"), ""},
		"content":               {write("/etc/a", "one two\n"), `content mismatch for file "/etc/a"`},
		"mode":                  {write("/etc/empty", ""), `mode mismatch for file: "/etc/empty"; expected: -rw-------/384/0600; received: -rw-r--r--/420/0644`},
		"missing":               {func(d Disk) error { return d.remove("/etc/empty") }, `could not stat file "/etc/empty"`},
		"link to the right bytes": {func(d Disk) error {
			ok(t, os.Rename(d.at("/etc/a"), d.at("/etc/b")))
			return os.Symlink("b", d.at("/etc/a"))
		}, `mode mismatch for file: "/etc/a"`},
		"unit":                 {write("/etc/systemd/system/on.service", "x"), "content mismatch"},
		"drop-in":              {write("/etc/systemd/system/on.service.d/set.conf", "y"), "content mismatch"},
		"empty drop-in filled": {write("/etc/systemd/system/on.service.d/unset.conf", "y"), "content mismatch"},
		"unmasked":             {write("/etc/systemd/system/masked.service", "masked"), "state validation: invalid unit masked setting"},
		"wrongly enabled":      {systemctl("enable", "off.service"), `unit "off.service" expected enabled=false`},
	} {
		t.Run(name, func(t *testing.T) {
			disk := Disk{Root: t.TempDir(), System: fakeSystem{enabled: map[string]bool{}}}
			ok(t, disk.Write(config(t, sample)))
			ok(t, c.change(disk))
			err := disk.Validate(config(t, sample))
			if (err == nil) != (c.want == "") || (err != nil && !strings.HasPrefix(err.Error(), c.want)) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestCompressedContents(t *testing.T) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	_, _ = zip.Write([]byte("inflated"))
	ok(t, zip.Close())
	var file File
	file.Contents.Source, file.Contents.Compression = "data:;base64,"+base64.StdEncoding.EncodeToString(packed.Bytes()), "gzip"
	if got, err := file.bytes(); string(got) != "inflated" {
		t.Errorf("got %q, %v", got, err)
	}
	file.Contents.Compression = "xz"
	if _, err := file.bytes(); err == nil {
		t.Error("xz was accepted")
	}
}

func TestUnreadableConfigsAreRefused(t *testing.T) {
	for _, text := range []string{
		`{"ignition": {"version": "3.5.0"}}`,
		`{"ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "/a"}, {"path": "/a"}]}}`,
	} {
		if config(t, text).Check() == nil {
			t.Errorf("accepted %s", text)
		}
	}
}

func TestStalePathsFollowTheBookkeeping(t *testing.T) {
	disk := Disk{Root: t.TempDir(), System: fakeSystem{packaged: []string{"/packaged", "/forgotten", "/marked"}}}
	for _, path := range []string{"/packaged", "/forgotten", "/marked", "/unowned"} {
		ok(t, disk.WriteFile(path, []byte("original"), 0o640))
	}
	old := config(t, `{"storage": {"files": [{"path": "/packaged"}, {"path": "/forgotten"}, {"path": "/marked"}, {"path": "/unowned"}, {"path": "/new"}, {"path": "/kept"}]}}`)
	ok(t, disk.Write(old))
	ok(t, disk.Write(old)) // must not refresh the backup
	ok(t, disk.remove(backupOf("/forgotten")))
	ok(t, disk.WriteFile(markerOf("/marked"), nil, 0o644))

	ok(t, disk.DeleteStale(old, config(t, `{"storage": {"files": [{"path": "/kept"}]}}`)))
	ok(t, disk.validateFile("/packaged", []byte("original"), 0o640))
	for path, want := range map[string]bool{"/forgotten": false, "/marked": false, "/unowned": false, "/new": false, "/kept": true} {
		if disk.exists(path) != want {
			t.Errorf("%s exists: %v", path, !want)
		}
	}
}
