package gate_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/release"
)

func TestAnArmingBlocksOnlyANewMinor(t *testing.T) {
	for _, armed := range []string{`{"version":2,"to":"4.16"}`, `{"version":2,"to":"4.17","patch":20}`, `{"version":2,"to":"4.18","problem":"no room"}`} {
		c := cluster{load(t, "before-a-new-minor")}
		c.annotate(nodestate.ArmedAnnotation, armed)
		for to, want := range map[string]gate.Severity{"4.18": gate.Blocker, "4.17.12": gate.Warning} {
			r := assessUpdate(t, c.Snapshot, to)
			if found := cmp.Or(find(r, "ArmingFailed:rhel-0"), find(r, "NodeNotArmed:rhel-0")); found == nil || found.Severity != want {
				t.Errorf("%s, to %s: %+v", armed, to, found)
			}
		}
	}
}

func TestAPausedPoolMaySkipAnOddRelease(t *testing.T) {
	c := cluster{load(t, "paused-before-an-odd-release")}
	c.moveTo("4.17.9", "1.30.7")
	for _, name := range []string{"rhel-0", "rhel-1", "coreos-0"} {
		node := c.node(name)
		node.Status.NodeInfo.KubeletVersion = "v1.29.8"
		c.Config(node.Annotations[nodestate.CurrentConfig]).Annotations[release.VersionAnnotation] = "4.16.9"
		node.Annotations[nodestate.ArmedAnnotation] = `{"version":1,"to":"4.18"}`
	}
	if r := assessUpdate(t, c.Snapshot, "4.18"); !r.Passed || find(r, "PoolPaused") == nil {
		t.Errorf("%+v", r.Findings)
	}
}

func TestAPatchArmingShowsUntilTheNodeShowsItsInstall(t *testing.T) {
	for want, change := range map[string]func(*nodestate.Marks, nodestate.Marks){
		"so the packages": func(then *nodestate.Marks, now nodestate.Marks) { then.Config = now.Config },
		"may still wait":  func(*nodestate.Marks, nodestate.Marks) {},
		"a new OS image":  func(then *nodestate.Marks, _ nodestate.Marks) { then.OSImage = "older" },
		"a newer runtime": func(then *nodestate.Marks, _ nodestate.Marks) { then.Runtime = "older" },
	} {
		c := cluster{load(t, "after-a-patch-release")}
		now := nodestate.MarksOf(c.node("rhel-0"), c.target().Spec.OSImageURL)
		armed := nodestate.Armed{Version: 2, To: 18, Patch: 3, At: now}
		armed.At.Boot, armed.At.Config = "earlier", "earlier"
		change(&armed.At, now)
		text, _ := json.Marshal(armed)
		c.annotate(nodestate.ArmedAnnotation, string(text))
		found := find(assess(t, c.Snapshot, ""), "ArmedPackagesWait:rhel-0")
		if installed := strings.HasPrefix(want, "a new"); installed != (found == nil) || !installed && !strings.Contains(found.Message, want) {
			t.Errorf("%s: %+v", want, found)
		}
		unseen := find(assess(t, c.Snapshot, ""), "ArmedInstallUnseen:rhel-0")
		if onlyRebooted := strings.HasPrefix(want, "a new OS"); onlyRebooted != (unseen != nil) {
			t.Errorf("%s: %+v", want, unseen)
		}
	}
}

func TestAnUpdateThatCannotComeNextIsAnError(t *testing.T) {
	for to, want := range map[string]string{"4.16": "already past", "4.17.2": "already past", "4.19": "4.18 first", "next": "write it like"} {
		if _, err := gate.AssessUpdate(load(t, "before-a-new-minor"), "", to); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", to, err)
		}
	}
}

func TestARHELWorkerHasItsPatchSkew(t *testing.T) {
	for _, node := range assess(t, load(t, "after-a-patch-release"), "worker").Nodes {
		if isRHEL := node.OS == gate.RHEL; isRHEL != (node.PatchSkew != nil) || isRHEL && *node.PatchSkew != (gate.PatchSkew{Kubelet: 2}) {
			t.Errorf("%s: %+v", node.Name, node.PatchSkew)
		}
	}
}
