package host

import (
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/host/hosttest"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/release"
	"rhel-upgrade/pkg/machineconfig"
)

func hostWith(t *testing.T, files map[string]string) *Host {
	return at(hosttest.Tree(t, files), func(string) {})
}

func TestFIPSMustMatchTheClusterEitherWay(t *testing.T) {
	for _, onHost := range []string{"0\n", "1\n"} {
		for _, wanted := range []bool{false, true} {
			err := hostWith(t, map[string]string{"/proc/sys/crypto/fips_enabled": onHost}).checkFIPS(&machineconfig.Config{FIPS: wanted})
			if (err == nil) != (wanted == (onHost == "1\n")) {
				t.Errorf("%q and %v: %v", onHost, wanted, err)
			}
		}
	}
}

func TestTheExpectedConfigIsTheOneThatMCDValidates(t *testing.T) {
	config := func(name string) string {
		return `{"metadata":{"name":"` + name + `"},"spec":{"config":{"ignition":{"version":"3.4.0"}}}}`
	}
	const firstBoot = "/etc/machine-config-daemon/node-annotations.json"
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{machineconfig.CurrentConfigPath: config("on-disk")}, "on-disk"},
		{map[string]string{machineconfig.CurrentConfigPath: config("on-disk"), firstBoot: "{}"}, "annotated"},
		{map[string]string{machineconfig.CurrentConfigPath: config("on-disk") + "}}"}, "on-disk"},
		{nil, "annotated"},
	} {
		if got, err := hostWith(t, c.files).expectedConfig([]byte(config("annotated"))); err != nil || got.Name != c.want {
			t.Errorf("%v: %v, %v", c.files, got, err)
		}
	}
	if _, err := hostWith(t, map[string]string{machineconfig.CurrentConfigPath: "{"}).expectedConfig([]byte(config("annotated"))); err == nil {
		t.Error("an unreadable currentconfig was passed over")
	}
}

// knowing is a session that only has traits.
type knowing struct {
	packages.Session
	traits map[packages.Package]packages.Traits
}

func (k knowing) Traits() map[packages.Package]packages.Traits { return k.traits }

func builds(text string) packages.List {
	return packages.ParseList(strings.ReplaceAll(text, ", ", "\n"))
}

func TestOnlyExpectedErasuresPass(t *testing.T) {
	needs, _ := release.For(18, 8, "x86_64", nil)
	livePatch := builds("kpatch-patch-4_18_0-553_5_1 x86_64 1-1")
	traits := map[packages.Package]packages.Traits{livePatch[0]: {Requires: []string{"kernel-uname-r = 4.18.0-553.5.1.el8_10.x86_64"}}}
	tr := &transaction{Manager: &packages.Manager{}, needs: needs, session: knowing{traits: traits}}
	for gone, passes := range map[string]bool{
		"openshift-hyperkube x86_64 4.15-1, openvswitch2.17 x86_64 1-1, old x86_64 1-1": true,
		"openvswitch3.1 x86_64 1-1": false,
		"kmod-hba x86_64 1-1":       false,
		"kernel-core x86_64 4.18.0-553.5.1.el8_10, kpatch-patch-4_18_0-553_5_1 x86_64 1-1": true,
		"kernel-core x86_64 4.18.0-553.el8_10, kpatch-patch-4_18_0-553_5_1 x86_64 1-1":     false,
	} {
		move := packages.Move{
			Before: builds(gone), After: builds("kernel-core x86_64 5-1, new x86_64 1-1, openshift-kubelet x86_64 4.18-1, openvswitch3.1 i686 1-1"),
			SideBySide: []string{"kernel-core", "kmod-hba"}, Kernels: []string{"kernel-core"}, Obsoleted: map[string]string{"old": "new"},
		}
		if err := tr.checkErasures(move); (err == nil) != passes {
			t.Errorf("%s: %v", gone, err)
		}
	}
}

func TestOnlyTheReleasesVersionsPass(t *testing.T) {
	tr := &transaction{needs: release.Needs{Minor: 18}}
	for after, culprit := range map[string]string{
		"cri-o x86_64 1:1.31.5-1, openshift-kubelet x86_64 4.18.0-1": "",
		"cri-o x86_64 1:1.31.5-1":                                    "openshift-hyperkube",
		"cri-o x86_64 1.30.1-1, openshift-kubelet x86_64 4.18.0-1":   "cri-o",
	} {
		if err := tr.checkPins(builds(after)); (err == nil) != (culprit == "") || err != nil && !strings.HasPrefix(err.Error(), culprit) {
			t.Errorf("%s: %v", after, err)
		}
	}
}

func TestAHostWhoseSubscriptionManagesNoRepositoriesIsToldSo(t *testing.T) {
	root := hosttest.Tree(t, map[string]string{"etc/rhsm/rhsm.conf": "manage_repos = 0\n"})
	if hint := subscriptionHint(t.Context(), root); !strings.Contains(hint, "--rhsm.manage_repos=1") {
		t.Errorf("the hint is %q", hint)
	}
}

func TestEachUnsupportedDowngradeHasToBeNamed(t *testing.T) {
	changes := []hoststate.Change{
		{Action: hoststate.Downgrade, Name: "glibc-langpack-en"}, {Action: hoststate.Downgrade, Name: "dbus-daemon"},
		{Action: hoststate.Downgrade, Name: "python3-dbus"}, {Action: hoststate.Erase, Name: "selinux-policy-mls"},
	}
	for allowed, want := range map[string]string{"": "dbus and glibc,", "GLIBC": "downgrade dbus,", "glibc-common dbus": ""} {
		if err := checkSupported(changes, strings.Fields(allowed)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", allowed, err)
		}
	}
}

func TestTheLastErrorIsQuotedWithoutItsPassword(t *testing.T) {
	for log, want := range map[string]string{
		"E0101 first\nE0101 proxy http://me:hush@proxy\nI0101 bye\n": "E0101 proxy http://me:",
		"time=1 level=fatal msg=no\nlevel=info msg=bye\n":            "level=fatal",
		"starting\nerror while loading shared libraries\n":           "shared libraries",
	} {
		if got := lastError(log); !strings.Contains(got, want) || strings.Contains(got, "hush") {
			t.Errorf("%q gives %q", log, got)
		}
	}
}
