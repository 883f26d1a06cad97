package machineconfig_test

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"rhel-upgrade/pkg/machineconfig"
)

const bookkeeping = "/etc/machine-config-daemon/"

func TestAnyDamageIsMendedOnce(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" { // -rapid.seed=N tries others
		check(seed.Value.Set("4018"))
	}
	const (
		files = "{path: /etc/a/one, contents: {source: 'data:,1'}}, {path: /etc/a/b/two, mode: 0600, contents: {source: 'data:,2'}}, {path: /usr/local/bin/three, mode: 0755}"
		all   = "{name: a.service, enabled: true, " + contents + ", dropins: [{name: x.conf, contents: '#'}, {name: empty.conf}]}," +
			"{name: off.service, enabled: false, " + contents + "}, {name: masked.service, mask: true, " + contents + "}"
	)
	rapid.Check(t, func(rt *rapid.T) {
		r := tree(must(os.MkdirTemp("", "machineconfig")))
		defer os.RemoveAll(string(r))
		config := parse(rapid.SampledFrom([]string{"2.2.0", "3.4.0"}).Draw(rt, "spec"), files, all)
		must(r.apply(config, 0))

		targets := append(config.Paths(), aLink, units+"multi-user.target.wants/off.service", units+"multi-user.target.wants", units+"a.service.d", "/etc/a", "/etc/a/b")
		for range rapid.IntRange(1, 8).Draw(rt, "blows") {
			name := rapid.SampledFrom(targets).Draw(rt, "path")
			place := string(r) + name
			if parent, err := os.Stat(filepath.Dir(place)); err != nil || !parent.IsDir() {
				continue // an earlier blow took it
			}
			switch blow := rapid.IntRange(0, 7).Draw(rt, "blow"); {
			case blow == 0:
				if info, err := os.Lstat(place); err == nil && info.Mode().IsRegular() {
					check(os.Chmod(place, fs.FileMode(rapid.IntRange(0o400, 0o777).Draw(rt, "mode"))))
				}
			case os.RemoveAll(place) != nil:
				rt.Fatal("cannot remove", name)
			case blow == 1:
				_ = os.WriteFile(place, rapid.SliceOf(rapid.Byte()).Draw(rt, "bytes"), 0o644)
			case blow == 2:
				_ = os.MkdirAll(place+"/inside", 0o755)
			case blow == 3:
				_ = os.Symlink("gone", place)
			case blow == 4:
				_ = syscall.Mkfifo(place, 0o644)
			case blow == 5:
				_ = os.Mkdir(place, 0o755)
			case blow == 6 && slices.Contains(config.Paths(), name): // a loop
				_ = os.Symlink(filepath.Base(place), place)
			}
		}

		found := r.verify(config, 0)
		if mended := must(r.apply(config, 0)); len(mended.Drift) < len(found.Drift) {
			rt.Fatalf("found %+v, mended %+v", found, mended)
		}
		if after := r.verify(config, 0); len(after.Drift)+len(after.Warnings) > 0 {
			rt.Fatalf("%+v", after)
		}
		if r.read("/etc/a/b/two") != "2" || r.mode("/etc/a/b/two") != 0o600 || r.read(aUnit) != install {
			rt.Fatal("the tree is wrong although Verify is content")
		}
		before := r.fingerprint()
		if again := must(r.apply(config, 0)); len(again.Drift) > 0 || !slices.Equal(before, r.fingerprint()) {
			rt.Fatalf("the second Apply wrote: %+v", again)
		}
	})
}

func TestNothingEscapesTheRoot(t *testing.T) {
	outer := tree(t.TempDir())
	r, outside := outer+"/root", outer+"/outside"
	outside.write("/a", "private", 0o644)
	r.link("/etc/absolute", string(outside))
	r.link("/etc/relative", "../../outside")
	r.link("/etc/last", string(outside)+"/a")
	for _, name := range []string{"/etc/systemd", "/etc/machine-config-daemon", "/var"} {
		r.link(name, string(outside))
	}
	before := outside.fingerprint()
	config := parse("3.4.0", "{path: /etc/absolute/a}, {path: /etc/relative/a}, {path: /etc/last}", "{name: a.service, enabled: true, "+contents+"}")
	if got := kinds(r.verify(config, 0)); got != "missing! missing! type! missing! enablement" {
		t.Error(got)
	}
	must(r.apply(config, 0))
	if !slices.Equal(before, outside.fingerprint()) || !r.has("/outside/a") {
		t.Error(outside.fingerprint())
	}
	if _, err := r.apply(&machineconfig.Config{Files: []machineconfig.File{{Path: "/../outside/a"}}}, 0); err == nil {
		t.Error("a Config built by hand should be checked too")
	}
	if _, err := (outer + "/typo").apply(config, 0); err == nil || outer.has("/typo") {
		t.Errorf("a root that does not exist: %v", err)
	}
}

func TestApplyLosesNothing(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	r, config := tree(t.TempDir()), parse("3.4.0", "{path: /etc/a}, {path: /etc/dir}, {path: /new/b}, {path: "+kubeletCA+"}", "")
	r.write("/etc/dir/kept", "inside", 0o644)
	r.write(kubeletCA, "rotated", 0o644)
	r.write(machineconfig.CurrentConfigPath, "theirs", 0o644)
	for _, text := range []string{"first", "second"} {
		r.write("/etc/a", text, 0o644)
		must(r.apply(config, 0))
	}
	for name, want := range map[string]string{
		"/var/backup/etc/a": "first", "/var/backup/etc/a.1": "second", "/etc/.dir.displaced/kept": "inside", kubeletCA: "rotated", machineconfig.CurrentConfigPath: "theirs",
	} {
		if got := r.read(name); got != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
	for name, want := range map[string]fs.FileMode{"/var": 0o755, "/var/backup": 0o700, "/var/backup/etc/a": 0o600, "/new": 0o755, "/new/b": 0o644} {
		if got := r.mode(name).Perm(); got != want {
			t.Errorf("%s has mode %v", name, got)
		}
	}
}

func TestBookkeeping(t *testing.T) {
	r := tree(t.TempDir())
	for _, name := range []string{"/etc/unowned", "/etc/twin", "/usr/etc/twin", "/etc/recorded", "/etc/marked", "/usr/etc/marked"} {
		r.write(name, "found", 0o640)
	}
	r.write(bookkeeping+"orig/etc/recorded.mcdorig", "older", 0o644)
	r.write(bookkeeping+"noorig/etc/marked.mcdnoorig", "", 0o644)
	must(r.apply(parse("3.4.0", "{path: /etc/absent}, {path: /etc/unowned}, {path: /etc/twin}, {path: /etc/recorded}, {path: /etc/marked}", "{name: a.service, "+contents+"}"), 0))

	var got []string
	for _, dir := range []string{"noorig/etc", "orig/etc"} {
		for _, entry := range must(os.ReadDir(string(r) + bookkeeping + dir)) {
			got = append(got, entry.Name()+"="+r.read(bookkeeping+dir+"/"+entry.Name()))
		}
	}
	if want := "absent.mcdnoorig= marked.mcdnoorig= unowned.mcdnoorig= recorded.mcdorig=older twin.mcdorig=found"; strings.Join(got, " ") != want {
		t.Error(got)
	}
	if mode := r.mode(bookkeeping + "orig/etc/twin.mcdorig"); mode != 0o640 {
		t.Error(mode)
	}
}

func TestATreeNeedsNoProgramsAndMayLackUnits(t *testing.T) {
	t.Setenv("PATH", "")
	r := tree(t.TempDir())
	result := must(r.apply(parse("3.4.0", "{path: /a}", "{name: a.service, enabled: true, "+contents+"}, {name: absent.service, enabled: true}, {name: gone.service, enabled: false}"), 0))
	if !r.has(aLink) || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "absent.service") {
		t.Errorf("%+v", result)
	}
}
