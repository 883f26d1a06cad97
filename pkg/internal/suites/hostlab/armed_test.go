//go:build lab

package hostlab

import (
	"crypto/rand"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/test/lab"
)

// armedHost runs 4.17, and is armed for 4.18 and for all that the repository "site" offers. The lab's other repositories are then gone.
func armedHost(t *testing.T, installed []rpm, offered ...rpm) *host {
	h := newHostAt(t, lab.OldRelease)
	h.give(installed...)
	h.offer(offered...)
	options := agent.PackageOptions{Patching: agent.Patching{All: true}, NoGPGCheck: true, EnableRepos: []string{"patch"}}
	h.arm(agent.Job{To: 18, Change: rand.Text(), Packages: options}).succeeds()
	h.sh("find /etc/yum.repos.d -type f ! -name site.repo -delete")
	return h
}

func patchWindow() agent.Job {
	job := allUpdates()
	job.To = 17
	return job
}

func (h *host) bootsIntoNewRelease() {
	h.t.Helper()
	h.rebootIntoNewConfig()
	h.eventually("the install at boot is over", func() bool {
		said, _ := h.try("systemctl is-active rhel-upgrade-boot kubelet; systemctl is-system-running")
		return strings.HasPrefix(said, "inactive\nactive") || strings.HasPrefix(said, "failed")
	})
	if entry := h.lastEntry(); entry.Outcome != agent.Completed {
		h.t.Errorf("the install at boot: %s, %s", entry.Outcome, entry.Problem)
	}
	h.is("rpm -q --qf %{VERSION} openshift-kubelet | cut -c1-4", "4.18")
}

func TestAnArmingSurvivesAPatchWindow(t *testing.T) {
	h := armedHost(t, []rpm{pkg("alpha 1-1")}, pkg("alpha 1-2"))
	h.offer(pkg("alpha 1-3"), pkg("oci-umount 9-1")) // the new CRI-O obsoletes the latter
	h.run(patchWindow()).succeeds()
	h.has("oci-umount", "oci-umount-9-1")
	h.bootsIntoNewRelease()
	h.has("alpha oci-umount", "alpha-1-3")
}

func TestAnArmingSurvivesWhatTheAdminDoes(t *testing.T) {
	lib, heir := pkg("lib 1-2"), rpm{name: "heir", version: "1-2", obsoletes: []string{"latecomer"}}
	h := armedHost(t, []rpm{pkg("updated 1-1"), pkg("held 1-1"), pkg("erased 1-1"), pkg("lib 1-1"), pkg("heir 1-1"), pkg("plain 1-1")},
		pkg("updated 1-2"), pkg("held 1-2"), pkg("erased 1-2"), lib, heir, pkg("plain 1-2"))
	h.offer(pkg("updated 1-3"), pkg("oci-umount 9-1"))
	h.sh("dnf -q -y update; rpm -e erased")
	h.lock("held")
	h.give(pkg("latecomer 1-1"), rpm{name: "picky", version: "1-1", requires: []string{"lib = 1-1"}})

	h.bootsIntoNewRelease()
	h.has("updated held erased lib picky heir latecomer plain", "heir-1-1 held-1-1 latecomer-1-1 lib-1-1 picky-1-1 plain-1-2 updated-1-3")
	history := &outcome{h: h, said: h.lastEntry().Warnings}
	history.says("held is held back by a version lock", "erased is left out", `leaves out heir, lib\b`).neverSays("updated")
}

func TestARunThatWouldVoidAnArmingIsRefused(t *testing.T) {
	h := armedHost(t, []rpm{pkg("agent 1-1")}, pkg("agent 1-1"))
	h.offer(rpm{name: "agent", version: "1-2", requires: []string{"cri-o < 1.31"}})
	h.run(patchWindow()).fails().says("armed for 4.18", "disarm")
	h.has("agent", "agent-1-1")
	h.bootsIntoNewRelease()
}

func TestAHoldOnTheKubeletHoldsAtBoot(t *testing.T) {
	h := armedHost(t, []rpm{pkg("alpha 1-1")}, pkg("alpha 1-2"))
	h.exclude("openshift-kubelet")
	before := h.packages()
	h.rebootIntoNewConfig()
	if arm := h.facts().Arm; arm == nil || arm.Problem == nil || !strings.Contains(arm.Problem.Cause, "is excluded in /etc/dnf/dnf.conf") {
		t.Errorf("the arming is %+v", arm)
	}
	h.is(listPackages+" | LC_ALL=C sort", strings.Join(before, " "))
}

func (h *host) armForPatchRelease() {
	job := allUpdates()
	job.Patch = 5
	h.arm(job).succeeds()
}

// ridesPatchRelease leaves what MCD does before its reboot: the config, and its word in the journal.
func (h *host) ridesPatchRelease() {
	h.t.Helper()
	const next = "rendered-worker-next"
	h.sh(`sed -i 's/"4.18.3"/"4.18.5"/g; s/` + h.facts().Config.Name + `/` + next + `/g' /etc/machine-config-daemon/currentconfig
		logger 'machine-config-daemon[1]: "initiating reboot: Node will reboot into config ` + next + `"'
		journalctl --sync`)
	h.reboot()
	h.eventually("the kubelet runs", func() bool {
		said, _ := h.try("systemctl is-active rhel-upgrade-boot kubelet")
		return strings.HasPrefix(said, "inactive\nactive")
	})
}

func TestTheRollbackOfAPatchReleaseLeavesWhatTheAdminUpdatedBeforeIt(t *testing.T) {
	h := newHost(t)
	h.give(pkg("alpha 1-1"), pkg("beta 1-1"))
	h.offer(pkg("alpha 1-1"), pkg("alpha 1-2"), pkg("beta 1-1"), pkg("beta 1-2"))
	h.armForPatchRelease()
	h.sh("dnf -q -y upgrade beta")
	h.ridesPatchRelease()
	h.has("alpha beta", "alpha-1-2 beta-1-2")
	h.run(back()).succeeds()
	h.has("alpha beta", "alpha-1-1 beta-1-2")
}

func TestAnArmedFixForWhatStartsEarlyInTheBootRuns(t *testing.T) {
	h := newHost(t)
	h.give(realLibrary(1))
	h.offer(realLibrary(1), realLibrary(2))
	h.write("/etc/systemd/system/early.service", `[Unit]
		DefaultDependencies=no
		Before=sysinit.target
		[Service]
		Type=exec
		Environment=LD_PRELOAD=/usr/lib64/libsite.so.1.1
		ExecStart=tail -f /dev/null
		[Install]
		WantedBy=sysinit.target`)
	h.sh("systemctl -q enable early")
	h.armForPatchRelease()
	h.ridesPatchRelease()
	h.is("systemctl is-active early", "active")
	h.is("grep -c libsite /proc/$(systemctl show -p MainPID --value early)/maps || true", "0")
	if e := h.lastEntry(); ids(e.Fixes) != "L2" {
		t.Errorf("%+v", e)
	}
}
