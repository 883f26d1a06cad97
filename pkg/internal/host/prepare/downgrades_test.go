package prepare

import (
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/hoststate"
)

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
