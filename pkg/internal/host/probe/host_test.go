package probe

import (
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/host/hosttest"
	"rhel-upgrade/pkg/machineconfig"
)

func hostWith(t *testing.T, files map[string]string) *Host {
	return At(hosttest.Tree(t, files), func(string) {})
}

func TestFIPSMustMatchTheClusterEitherWay(t *testing.T) {
	for _, onHost := range []string{"0\n", "1\n"} {
		for _, wanted := range []bool{false, true} {
			err := hostWith(t, map[string]string{"/proc/sys/crypto/fips_enabled": onHost}).CheckFIPS(&machineconfig.Config{FIPS: wanted})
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
		if got, err := hostWith(t, c.files).ExpectedConfig([]byte(config("annotated"))); err != nil || got.Name != c.want {
			t.Errorf("%v: %v, %v", c.files, got, err)
		}
	}
	if _, err := hostWith(t, map[string]string{machineconfig.CurrentConfigPath: "{"}).ExpectedConfig([]byte(config("annotated"))); err == nil {
		t.Error("an unreadable currentconfig was passed over")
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
