package release

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func needs(t *testing.T, minor Minor, rhel int, arch string, overrides ...Change) Needs {
	t.Helper()
	n, err := For(minor, rhel, arch, overrides)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestEachReleaseHasOneKubeletAndAtMostOneOpenVSwitch(t *testing.T) {
	streams := map[Minor]string{6: "2.13", 7: "2.13", 8: "2.13", 9: "2.15", 10: "2.15", 11: "2.17"}
	for minor := Oldest; minor <= Newest; minor++ {
		rhel, kubelet, want := 8, Hyperkube, []string{"openvswitch" + streams[minor]}
		if minor < 9 {
			rhel = 7
		}
		if minor >= 16 {
			kubelet = Kubelet
		}
		if minor < 6 {
			want = nil
		} else if minor >= 12 {
			want = []string{"openvswitch3.1"}
		}
		n := needs(t, minor, rhel, "x86_64")
		if got := slices.DeleteFunc(slices.Clone(n.Support), func(p string) bool { return !strings.HasPrefix(p, "openvswitch") }); !slices.Equal(got, want) {
			t.Errorf("%s has %v, want %v", minor, got, want)
		}
		if !slices.Contains(n.Node, kubelet) || slices.Contains(n.Node, Hyperkube) == slices.Contains(n.Node, Kubelet) || n.Retires(Hyperkube) != (minor >= 16) {
			t.Errorf("%s has %v", minor, n.Node)
		}
	}
}

func TestListsFollowTheHost(t *testing.T) {
	if n := needs(t, 9, 7, "s390x"); !slices.Contains(n.Support, "ceph-common") || !slices.Contains(n.Support, "s390utils-base") || slices.Contains(n.Support, "irqbalance") {
		t.Error(n.Support)
	}
	if n := needs(t, 18, 9, "aarch64"); !slices.Contains(n.Support, "openvswitch3.1") || !slices.Contains(n.Support, "irqbalance") || slices.Contains(n.Support, "ceph-common") {
		t.Error(n.Support)
	}
}

func TestPinsCannotMatchAnotherMinor(t *testing.T) {
	n := needs(t, 2, 7, "x86_64")
	if got := n.Spec("cri-o") + " " + n.Spec(Hyperkube) + " " + n.Spec("tar"); got != "cri-o-1.14.* openshift-hyperkube-4.2.* tar" {
		t.Error(got)
	}
}

func TestRHELVersions(t *testing.T) {
	for _, c := range []struct {
		minor   Minor
		version string
		ok      bool
	}{{8, "7.9", true}, {8, "8.4", false}, {9, "8.4", true}, {10, "7.9", false}, {18, "8.2", false}, {18, "8.10", true}, {17, "9.4", false}, {18, "9.4", true}, {18, "", false}} {
		if err := needs(t, c.minor, 8, "x86_64").CheckRHEL(c.version); (err == nil) != c.ok {
			t.Errorf("%s on %q: %v", c.minor, c.version, err)
		}
	}
}

func TestANewerReleaseIsRefusedWithTheReason(t *testing.T) {
	if _, err := For(19, 9, "x86_64", nil); err == nil || !strings.Contains(err.Error(), "4.18 is the last") {
		t.Error(err)
	}
}

func TestAReleaseFileOverridesTheLists(t *testing.T) {
	changes, err := ParseChanges([]byte("version: 1\nchanges:\n- {list: Support, set: []}\n- {list: node, from: \"4.10\", add: [extra]}\n"))
	if err != nil {
		t.Fatal(err)
	}
	if n := needs(t, 9, 7, "aarch64", changes...); slices.Contains(n.Support, "tar") || slices.Contains(n.Node, "extra") {
		t.Error(n)
	}
	if n := needs(t, 10, 8, "x86_64", changes...); !slices.Contains(n.Node, "extra") {
		t.Error(n)
	}
	for text, cause := range map[string]string{
		"changes: []":                                     "version: 1",
		"version: 1\nchanges: [{list: nodes}]":            `"nodes"`,
		"version: 1\nchanges: [{list: node, ad: [x]}]":    `"ad"`,
		"version: 1\nchanges: [{list: node, from: 4.10}]": "quotes",
	} {
		if _, err := ParseChanges([]byte(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestTheGlobsMatchTheLaterBuildsAlone(t *testing.T) {
	for minor := Oldest; minor <= Newest; minor++ {
		for built := Oldest; built < 30; built++ {
			version := "1-2.rhaos" + built.String() + ".el8"
			matched := slices.ContainsFunc(minor.LaterBuilds(), func(glob string) bool {
				matched, _ := path.Match(glob, version)
				return matched
			})
			if later := built > minor; matched != later || minor.BuiltForLater(version) != later {
				t.Errorf("%s for %s: %v", version, minor, minor.LaterBuilds())
			}
		}
	}
}
