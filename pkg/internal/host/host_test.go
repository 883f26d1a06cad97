package host

import (
	"slices"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/hosttest"
	"rhel-upgrade/pkg/internal/host/packages"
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

func TestOnlyExpectedErasuresAndTheReleasesVersionsPass(t *testing.T) {
	needs, _ := release.For(18, 8, "x86_64", nil)
	installed := packages.Installed{{Name: "cri-o", Version: "1.30.1-1"}, {Name: release.Hyperkube, Version: "4.15.0-1"}}
	tr := &transaction{Manager: &packages.Manager{Installed: installed}, needs: needs}
	changes := []agent.Change{
		{Action: agent.Erase, Name: release.Hyperkube}, {Action: agent.Erase, Name: "kernel-core"}, {Action: agent.Erase, Name: "openvswitch2.17"},
		{Action: agent.Erase, Name: "old", ReplacedBy: "new"}, {Action: agent.Upgrade, Name: "cri-o", To: "1:1.31.5-1"},
	}
	if err := tr.checkErasures(changes); err != nil {
		t.Error(err)
	}
	if err := tr.checkErasures(append(changes, agent.Change{Action: agent.Erase, Name: "openvswitch3.1"})); err == nil {
		t.Error("the release's own Open vSwitch may be erased")
	}
	livePatch := agent.Change{Action: agent.Erase, Name: "kpatch-patch-4_18_0-553_5_1"}
	for kernel, goesWithIt := range map[string]bool{"4.18.0-553.5.1.el8_10": true, "4.18.0-553.el8_10": false} {
		if err := tr.checkErasures([]agent.Change{livePatch, {Action: agent.Erase, Name: "kernel", From: kernel}}); (err == nil) != goesWithIt {
			t.Errorf("with kernel %s: %v", kernel, err)
		}
	}
	if err := tr.checkPins(changes); err == nil {
		t.Error("the kubelet may be erased with no replacement")
	}
	changes = append(changes, agent.Change{Action: agent.Install, Name: release.Kubelet, To: "4.18.0-1"})
	if err := tr.checkPins(changes); err != nil {
		t.Error(err)
	}
	if err := tr.checkPins(slices.Delete(changes, 4, 5)); err == nil || !strings.Contains(err.Error(), "cri-o") {
		t.Errorf("CRI-O may stay behind: %v", err)
	}
}

func TestEachUnsupportedDowngradeHasToBeNamed(t *testing.T) {
	changes := []agent.Change{
		{Action: agent.Downgrade, Name: "glibc-langpack-en"}, {Action: agent.Downgrade, Name: "dbus-daemon"},
		{Action: agent.Downgrade, Name: "python3-dbus"}, {Action: agent.Erase, Name: "selinux-policy-mls"},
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
