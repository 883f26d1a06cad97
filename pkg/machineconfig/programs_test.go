package machineconfig_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rhel-upgrade/pkg/machineconfig"
)

func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}

func run(t *testing.T, argv ...string) {
	t.Helper()
	if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, output)
	}
}

func TestEnablementAgreesWithSystemctl(t *testing.T) {
	needs(t, "systemctl")
	for _, name := range []string{"many.service", "alias-only.service", "also.service", "static.service", "t@one.service", "t@.service", "dropin.service"} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := tree(t.TempDir()), tree(t.TempDir())
			for file, text := range map[string]string{
				"many.service":            "[Service]\nExecStart=/bin/true \\\n  more\n[Install]\n# WantedBy=no.target\nWantedBy=a.target \\\n b.target\nWantedBy = c.target\nRequiredBy=d.service\nAlias=other.service\n",
				"alias-only.service":      "[Install]\nAlias=nick.service\n",
				"also.service":            install + "Also=helper.socket\n",
				"helper.socket":           "[Install]\nWantedBy=sockets.target\nAlso=also.service\n",
				"static.service":          "[Service]\nExecStart=/bin/true\n",
				"t@.service":              "[Install]\nWantedBy=group-%i.target\nDefaultInstance=zero\n",
				"dropin.service":          install,
				"dropin.service.d/a.conf": "[Install]\nWantedBy=\nWantedBy=instead.target\n",
			} {
				ours.write("/usr/lib/systemd/system/"+file, text, 0o644)
				theirs.write("/usr/lib/systemd/system/"+file, text, 0o644)
			}
			on, off := parse("3.4.0", "", "{name: "+name+", enabled: true}"), parse("3.4.0", "", "{name: "+name+", enabled: false}")
			must(ours.apply(on, 0))
			run(t, "systemctl", "--root", string(theirs), "enable", name)
			if !slices.Equal(ours.links(), theirs.links()) || kinds(theirs.verify(on, 0)) != "" {
				t.Errorf("enabled: ours %q, systemctl's %q", ours.links(), theirs.links())
			}

			must(ours.apply(off, 0))
			run(t, "systemctl", "--root", string(theirs), "disable", name)
			// Also= is not followed to disable: the config does not speak of that unit.
			left := slices.DeleteFunc(ours.links(), func(link string) bool { return strings.Contains(link, "helper.socket") })
			if !slices.Equal(left, theirs.links()) {
				t.Errorf("disabled: ours %q, systemctl's %q", left, theirs.links())
			}
		})
	}
}

func TestDriftNamesTheRPM(t *testing.T) {
	needs(t, "rpm", "rpmbuild")
	build, r := tree(t.TempDir()), tree(t.TempDir())
	build.write("/a.spec", "Name: owner\nVersion: 1\nRelease: 1\nSummary: s\nLicense: none\nBuildArch: noarch\n%description\n"+
		"%install\nmkdir -p %{buildroot}/etc\ntouch %{buildroot}/etc/owned %{buildroot}/etc/deleted\n%files\n/etc/owned\n/etc/deleted\n", 0o644)
	run(t, "rpmbuild", "-bb", "--define", "_topdir "+string(build), "--define", "_dbpath "+string(build)+"/db", string(build)+"/a.spec")
	run(t, "rpm", "--dbpath", string(r)+"/var/lib/rpm", "--install", "--justdb", "--nodeps", must(filepath.Glob(string(build) + "/RPMS/noarch/*.rpm"))[0])
	r.write("/etc/owned", "from the package", 0o644)
	r.write("/etc/unowned", "by hand", 0o644)

	config, before := parse("3.4.0", "{path: /etc/unowned}, {path: /etc/owned}, {path: /etc/deleted}", ""), r.fingerprint()
	result := r.verify(config, 0)
	if d := result.Drift; d[0].Package != "" || d[1].Package != "owner" || d[2].Package != "owner" || len(result.Warnings) > 0 {
		t.Errorf("%+v", result)
	}
	if !slices.Equal(before, r.fingerprint()) {
		t.Error("Verify wrote")
	}
	must(r.apply(config, 0))
	if r.read(bookkeeping+"orig/etc/owned.mcdorig") != "from the package" || !r.has(bookkeeping+"noorig/etc/unowned.mcdnoorig") {
		t.Error(r.fingerprint())
	}

	t.Setenv("PATH", "")
	r.write("/etc/owned", "again", 0o644)
	if result := r.verify(config, 0); kinds(result) != "content!" || len(result.Warnings) != 1 {
		t.Errorf("without rpm: %+v", result)
	}
}

func TestAMissingUnitIsAnErrorOnThisMachine(t *testing.T) {
	_, err := machineconfig.Verify(t.Context(), parse("3.4.0", "", "{name: no-machine-has-this.service, enabled: true}"), machineconfig.Options{})
	if !errors.Is(err, machineconfig.ErrUnitMissing) || !strings.Contains(err.Error(), "no-machine-has-this.service") {
		t.Error(err)
	}
}
