package resolve

import (
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/hosttest"
	"rhel-upgrade/pkg/internal/host/packages"
)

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
	tr := &Transaction{Manager: &packages.Manager{}, Needs: needs, session: knowing{traits: traits}}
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
	tr := &Transaction{Needs: release.Needs{Minor: 18}}
	for after, culprit := range map[string]string{
		"cri-o x86_64 1:1.31.5-1, openshift-kubelet x86_64 4.18.0-1": "",
		"cri-o x86_64 1:1.31.5-1":                                    "openshift-hyperkube",
		"cri-o x86_64 1.30.1-1, openshift-kubelet x86_64 4.18.0-1":   "cri-o",
	} {
		if err := tr.CheckPins(builds(after)); (err == nil) != (culprit == "") || err != nil && !strings.HasPrefix(err.Error(), culprit) {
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
