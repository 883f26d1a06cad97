//go:build lab

package hostlab

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/test/lab"
)

func TestARefusedRebootIsAFailureThatTheNextBootMends(t *testing.T) {
	h := withErrata(t)
	job := security()
	h.stopAfterStaging(job).succeeds()
	h.sh("systemctl -q mask --runtime reboot.target")
	facts := h.facts()
	ask[hoststate.Run](h, agent.Request{Op: agent.OpInstall, Run: &hoststate.Run{To: job.To, BootID: facts.BootID, Started: time.Now(), Config: facts.Config.Name}})
	h.eventually("the install has ended", func() bool { return !h.facts().Installing })
	h.is("ls /etc/rhel-upgrade.hold; systemctl is-enabled rhel-upgrade-boot || :", "/etc/rhel-upgrade.hold enabled")

	h.sh("systemctl -q unmask --runtime reboot.target")
	h.reboot()
	h.has("alpha", "alpha-1-2")
	h.is("systemctl is-active kubelet || :", "active")
}

// byHand runs host upgrade, on a host that has no pods.
func (h *host) byHand() (said string, err error) {
	h.write("/usr/local/bin/crictl", "#!/bin/sh\necho {}\n")
	return h.try("rhel-upgrade host upgrade --to 4.18 --enable-repo " + lab.RepoErrata)
}

func TestHostUpgradeFailsOnAHostThatIsShuttingDown(t *testing.T) {
	h := newHostAt(t, lab.NewRelease)
	before := h.packages()
	h.sh("systemd-run -q --unit slow --property After=multi-user.target --property ExecStop='/bin/sleep 80' sleep infinity; systemctl reboot")
	if said, err := h.byHand(); err == nil || !strings.Contains(said, "the host is shutting down") || !slices.Equal(h.packages(), before) {
		t.Errorf("%v: %s", err, said)
	}
}

func TestHostUpgradeFailsIfItsRebootIsRefused(t *testing.T) {
	h := newHostAt(t, lab.NewRelease)
	h.sh("systemctl -q mask --runtime reboot.target")
	if said, err := h.byHand(); err == nil || !strings.Contains(said, "refused the reboot") {
		t.Errorf("%v: %s", err, said)
	}
}

// mountLate has each boot mount a directory slowly, with its own contents, and show an empty one until then.
func (h *host) mountLate(dir, options string) {
	h.write("/etc/systemd/system/slow-disk.service", "[Unit]\nDefaultDependencies=no\n[Service]\nType=oneshot\nExecStart=/bin/sleep 3\n")
	h.sh(fmt.Sprintf("mkdir -p %[1]s; mv %[1]s /srv/disk; mkdir %[1]s; echo '/srv/disk %[1]s none bind,x-systemd.requires=slow-disk.service,%[2]s' >>/etc/fstab; systemctl daemon-reload; systemctl start %[1]s", dir, options))
}

func TestTheBootUnitWaitsForItsMounts(t *testing.T) {
	t.Parallel()
	for dir, options := range map[string]string{"/boot": "nofail", "/var/lib/rhel-upgrade": "_netdev"} {
		t.Run(options, func(t *testing.T) {
			h := withErrata(t)
			h.mountLate(dir, options)
			h.write("/etc/systemd/system/site-network.service", "[Unit]\nWants=network.target\nBefore=network.target\nAfter=network-pre.target\n"+
				"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n")
			h.write("/etc/systemd/system/rhel-upgrade-boot.service.d/spy.conf", "[Service]\nExecStartPre=/usr/bin/mountpoint "+dir+"\n")
			h.sh("systemctl -q enable site-network")
			h.arm(security()).succeeds()
			h.reboot()
			h.has("alpha", "alpha-1-2")
			h.is("systemctl is-active site-network network.target; journalctl -b | grep 'ordering cycle' || :", "active active")
		})
	}
}
