package settings

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/hosttest"
	"rhel-upgrade/pkg/internal/host/packages"
)

func TestSettingsKeepWhatIsThereAndCanBeRepeated(t *testing.T) {
	const record = "#!/bin/sh\necho \"${0##*/} $*\" >>\"$CALLS\"\n"
	root := hosttest.Tree(t, map[string]string{
		"etc/selinux/fixfiles_exclude_dirs": "/srv/data", "etc/ipsec.conf": "config setup\n    nssdir=/etc/ipsec.d\n\tlogfile=x\n",
		"usr/share/containers/containers.conf": "[network]\nnetwork_backend = \"cni\"\n", "sys/fs/selinux/enforce": "1",
		"bin/systemctl": record, "bin/restorecon": record, "bin/semanage": record, "bin/ipsec": record + ": >\"$3/cert9.db\"\n",
		// As openshift-ansible leaves a host: with a rule for the directory alone.
		"bin/matchpathcon": "#!/bin/sh\ncase $2 in */nss) echo u:r:ipsec_key_file_t:s0;; esac\nwhile read -r call; do case $call in semanage*) echo u:r:ipsec_key_file_t:s0;; esac; done <\"$CALLS\"\n",
	})
	h := Host{Root: root, Installed: packages.List{{Name: "libreswan", Version: "4-1"}, {Name: "podman", Version: "4:5.2.2-1"}}}
	t.Setenv("PATH", filepath.Join(h.Root, "bin"))
	t.Setenv("CALLS", filepath.Join(h.Root, "calls"))
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(h.Root, name))
		return string(data)
	}
	pending := func() []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(byName)), func(name string) bool { return !h.Pending(t.Context(), name) })
	}
	if pending(); len(pending()) != len(byName)-1 { // asking changes nothing, and the module is the package manager's
		t.Errorf("pending at first: %v", pending())
	}
	for range 2 {
		if err := h.Apply(t.Context(), slices.Sorted(maps.Keys(byName))); err != nil {
			t.Fatal(err)
		}
		if left := pending(); len(left) > 0 {
			t.Errorf("still pending: %v", left)
		}
		for name, want := range map[string]string{
			"etc/selinux/fixfiles_exclude_dirs":    "/srv/data\n/var/lib/kubelet\n",
			"etc/ipsec.conf":                       "config setup\n\tnssdir=/var/lib/ipsec/nss\n\tlogfile=x\n",
			"usr/share/containers/containers.conf": "[network]\nnetwork_backend = \"netavark\"\n",
		} {
			if got := read(name); got != want {
				t.Errorf("%s is %q", name, got)
			}
		}
		if calls := read("calls"); strings.Count(calls, "ipsec initnss") != 1 || strings.Count(calls, "semanage fcontext") != 1 {
			t.Error(calls)
		}
	}
}

func TestAPlanCanSayWhatEachSettingDoes(t *testing.T) {
	for name := range byName {
		if release.SettingEffect(name) == "" {
			t.Error(name)
		}
	}
}
