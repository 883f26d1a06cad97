package machineconfig_test

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const (
	install   = "[Install]\nWantedBy=multi-user.target\n"
	contents  = `contents: "[Install]\nWantedBy=multi-user.target\n"`
	aUnit     = units + "a.service"
	aDropin   = units + "a.service.d/x.conf"
	aLink     = units + "multi-user.target.wants/a.service"
	packaged  = "/usr/lib/systemd/system/a.service"
	kubeletCA = "/etc/kubernetes/kubelet-ca.crt"
	cloudCA   = "/etc/kubernetes/static-pod-resources/configmaps/cloud-config/ca-bundle.pem"
	registry  = "/etc/mco/internal-registry-pull-secret.json"
)

// Each case is verified, then applied and verified again.
func TestEachRuleOfTheDaemon(t *testing.T) {
	const v2, v3, x = "2.2.0", "3.4.0", "{path: /a, contents: {source: 'data:,x'}}"
	nothing := func(tree) {}
	file := func(name, text string, mode fs.FileMode) func(tree) {
		return func(r tree) { r.write(name, text, mode) }
	}
	enabled := func(at string) func(tree) { return func(r tree) { r.write(at, install, 0o644); r.link(aLink, at) } }
	compressed := gzipped([]byte("x"))

	for _, test := range []struct {
		name, spec   string
		minor        int
		files, units string
		disk         func(tree)
		want         string
		warns        bool
	}{
		{"right, with extra files", v3, 0, x, "", func(r tree) { r.write("/a", "x", 0o644); r.write("/a.rpmnew", "y", 0o644) }, "", false},
		{"missing", v3, 0, x, "", nothing, "missing!", false},
		{"other bytes", v3, 0, x, "", file("/a", "x\n", 0o644), "content!", false},
		{"other mode", v3, 0, x, "", file("/a", "x", 0o600), "mode!", false},
		{"setuid on disk", v3, 0, x, "", file("/a", "x", 0o644|fs.ModeSetuid), "mode!", false},
		{"setuid in the config", v3, 0, "{path: /a, mode: 04755}", "", file("/a", "", 0o755|fs.ModeSetuid), "mode! unsatisfiable!", false},
		{"link to the right bytes", v3, 0, x, "", func(r tree) { r.write("/b", "x", 0o644); r.link("/a", "b") }, "type!", false},
		{"fifo", v3, 0, x, "", func(r tree) { check(syscall.Mkfifo(r.clear("/a"), 0o644)) }, "type!", false},
		{"linked parent", v3, 0, "{path: /usr/local/a}", "", func(r tree) { r.write("/var/local/a", "", 0o644); r.link("/usr/local", "/var/local") }, "", false},
		{"no source", v3, 0, "{path: /a}", "", nothing, "missing!", false},
		{"owner and hash", v2, 0, "{path: /a, user: {id: 77}, contents: {verification: {hash: sha512-00}}}", "", file("/a", "", 0o644), "", false},
		{"gzip", v3, 10, gzipFile("/a", compressed), "", file("/a", "x", 0o644), "", false},
		{"gzip before 4.10", v3, 9, gzipFile("/a", compressed), "", file("/a", string(compressed), 0o644), "", false},
		{"the last file wins", v2, 0, "{path: /a, append: true}," + x, "", file("/a", "x", 0o644), "", false},

		{"kubelet CA in 4.12", v3, 12, "{path: " + kubeletCA + "}", "", file(kubeletCA, "new", 0o644), "content!", false},
		{"kubelet CA in 4.13", v3, 13, "{path: " + kubeletCA + "}", "", file(kubeletCA, "new", 0o644), "", false},
		{"kubelet CA absent", v3, 0, "{path: " + kubeletCA + "}", "", nothing, "", false},
		{"kubelet CA in spec 2", v2, 0, "{path: " + kubeletCA + "}", "", file(kubeletCA, "new", 0o644), "content!", false},
		{"cloud CA in 4.13", v3, 13, "{path: " + cloudCA + "}", "", nothing, "missing!", false},
		{"cloud CA in 4.14", v3, 14, "{path: " + cloudCA + "}", "", nothing, "", false},
		{"registry secret in 4.15", v3, 15, "{path: " + registry + "}", "", nothing, "missing!", false},
		{"registry secret in 4.16", v3, 16, "{path: " + registry + "}", "", nothing, "", false},

		{"unit mode", v3, 0, "", "{name: a.service, " + contents + "}", file(aUnit, install, 0o755), "mode!", false},
		{"unit without contents", v3, 0, "", "{name: a.service}", file(aUnit, "anything", 0o600), "", false},
		{"masked", v3, 13, "", "{name: a.service, mask: true, " + contents + "}", func(r tree) { r.link(aUnit, "/dev/null") }, "", false},
		{"not masked", v3, 13, "", "{name: a.service, mask: true, " + contents + "}", file(aUnit, install, 0o644), "mask!", false},
		{"masked before 4.13", v3, 12, "", "{name: a.service, mask: true, " + contents + "}", func(r tree) { r.link(aUnit, "/dev/null") }, "unsatisfiable!", false},
		{"mask without contents", v3, 0, "", "{name: a.service, mask: true}", nothing, "", true},
		{"unmask without contents", v3, 0, "", "{name: a.service, mask: false}", func(r tree) { r.link(aUnit, "/dev/null") }, "", true},
		{"drop-in", v3, 0, "", "{name: a.service, dropins: [{name: x.conf, contents: '#'}]}", file(aDropin, "", 0o644), "content!", false},
		{"empty drop-in absent", v3, 0, "", "{name: a.service, dropins: [{name: x.conf}]}", nothing, "", false},
		{"empty drop-in dangling", v3, 0, "", "{name: a.service, dropins: [{name: x.conf}]}", func(r tree) { r.link(aDropin, "gone") }, "", false},
		{"empty drop-in empty", v3, 0, "", "{name: a.service, dropins: [{name: x.conf}]}", file(aDropin, "", 0o644), "", false},
		{"empty drop-in private", v3, 0, "", "{name: a.service, dropins: [{name: x.conf}]}", file(aDropin, "", 0o600), "mode!", false},
		{"empty drop-in filled", v3, 0, "", "{name: a.service, dropins: [{name: x.conf}]}", file(aDropin, "x", 0o644), "content!", false},
		{"empty drop-in in spec 2", v2, 0, "", "{name: a.service, dropins: [{name: x.conf}]}", nothing, "missing!", false},
		{"a unit twice alike", v2, 0, "", "{name: a.service, contents: x}, {name: a.service, contents: x}", file(aUnit, "x", 0o644), "", false},
		{"a unit twice unlike", v2, 0, "", "{name: a.service, contents: w}, {name: a.service, contents: x}", file(aUnit, "x", 0o644), "unsatisfiable!", false},

		{"enabled against the config", v3, 18, "", "{name: a.service, enabled: false, " + contents + "}", enabled(aUnit), "enablement!", false},
		{"the same in 4.17", v3, 17, "", "{name: a.service, enabled: false, " + contents + "}", enabled(aUnit), "", true},
		{"the same in spec 2", v2, 0, "", "{name: a.service, enabled: false, " + contents + "}", enabled(aUnit), "", true},
		{"the same without contents", v3, 0, "", "{name: a.service, enabled: false}", enabled(packaged), "", true},
		{"not enabled", v3, 0, "", "{name: a.service, enabled: true, " + contents + "}", file(aUnit, install, 0o644), "enablement", false},
		{"a package's unit not enabled", v2, 0, "", "{name: a.service, enable: true}", file(packaged, install, 0o644), "enablement", false},
		{"masked by someone", v3, 0, "", "{name: a.service, enabled: true}", func(r tree) { enabled(packaged)(r); r.link(aUnit, "/dev/null") }, "enablement", false},
		{"static", v3, 0, "", "{name: a.service, enabled: true}", file(packaged, "[Service]\n", 0o644), "", false},
		{"no value", v3, 0, "", "{name: a.service, " + contents + "}", enabled(aUnit), "", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			r, config := tree(t.TempDir()), parse(test.spec, test.files, test.units)
			test.disk(r)
			before := r.fingerprint()
			if got := r.verify(config, test.minor); kinds(got) != test.want || len(got.Warnings) > 0 != test.warns {
				t.Errorf("got %+v, want %q", got, test.want)
			}
			if !slices.Equal(before, r.fingerprint()) {
				t.Error("Verify wrote")
			}
			_, err := r.apply(config, test.minor)
			if strings.Contains(test.want, "unsatisfiable") {
				if err == nil || !strings.Contains(err.Error(), "cannot be made to match") {
					t.Errorf("Apply: %v", err)
				}
			} else if got := r.verify(config, test.minor); err != nil || len(got.Drift)+len(got.Warnings) > 0 {
				t.Errorf("after Apply: %v, %+v", err, got)
			}
		})
	}
}

func TestExplicitModeZero(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can read such a file")
	}
	r := tree(t.TempDir())
	must(r.apply(parse("3.4.0", "{path: /a, mode: 0, user: {id: 77}}", ""), 0))
	if info := must(os.Stat(string(r) + "/a")); info.Mode() != 0 || info.Sys().(*syscall.Stat_t).Uid != 77 {
		t.Errorf("%+v", info)
	}
}

func TestDiffShowsOnlyWhatAnyoneCouldRead(t *testing.T) {
	for _, test := range []struct {
		wanted string
		found  fs.FileMode
		shown  bool
	}{{"0644", 0o644, true}, {"0600", 0o644, false}, {"0644", 0o640, false}} {
		r := tree(t.TempDir())
		r.write("/a", "same\nPROXY=http://me:hunter2@new.test\n", test.found)
		config := parse("3.4.0", "{path: /a, mode: "+test.wanted+", contents: {source: 'data:,same%0APROXY%3Dhttp%3A%2F%2Fme%3Ahunter2%40old.test%0A'}}", "")
		want := ""
		if test.shown {
			want = "--- /a (config)\n+++ /a (disk)\n@@ -1,2 +1,2 @@\n same\n-PROXY=http://me:xxxxx@old.test\n+PROXY=http://me:xxxxx@new.test\n"
		}
		if got := r.verify(config, 0).Drift[0].Diff; got != want {
			t.Errorf("%+v: %q", test, got)
		}
	}
}
