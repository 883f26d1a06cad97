//go:build lab

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/observe"
)

func TestMainJobUpgradeOneNodeAndThenChangeNothing(t *testing.T) {
	w := start(t, lab.Options{})
	replicas := w.history.Serving("")
	w.run(0, "--node", "rhel-0")

	w.assertUpgraded("rhel-0", 1)
	w.assertSchedulable("rhel-0", true)
	w.assertNeverTaken("rhel-1")
	if !exists(w.NodePath("rhel-0", storageConf+".rpmsave")) {
		t.Error("no RPM overwrote storage.conf, so restoring it proves nothing")
	}
	if fewest := w.history.FewestServing(); fewest != replicas-1 {
		t.Errorf("%d of %d pods served at the worst moment; the budget allows one to be down", fewest, replicas)
	}
	cordons, pulls := w.history.Cordons("rhel-0"), 0
	if len(cordons) != 1 {
		t.Fatalf("%d cordons", len(cordons))
	}
	for _, request := range w.ProxyLog() {
		if strings.Contains(request.Target, lab.RegistryHost) && request.Client == "rhel-0" {
			pulls++
		}
		if request.Time.After(cordons[0].Start) {
			t.Errorf("after the cordon the proxy saw %+v", request)
		}
	}
	if pulls == 0 {
		t.Error("the proxy saw no pull")
	}
	images := w.Images()
	w.sh("rhel-0", "for image in "+images.Daemon+" "+images.Pause+" "+images.Unit+"; do podman image exists $image; done")
	w.sh("rhel-0", "systemctl is-enabled crio ipsec; grep -x /var/lib/kubelet /etc/selinux/fixfiles_exclude_dirs; grep nssdir=/var/lib/ipsec/nss /etc/ipsec.conf")
	if events := w.admin("oc", "describe", "node", "rhel-0"); !strings.Contains(events, "RHELUpgradeDrain") || !strings.Contains(events, "RHELUpgradeUncordon") {
		t.Errorf("the steps are not Events on the Node:\n%s", events)
	}

	const installTimes = "rpm -qa --qf '%{NAME} %{INSTALLTID}\n' | sort"
	before := w.sh("rhel-0", installTimes)
	w.run(0, "--node", "RHEL-0").says("unchanged")
	w.run(3, "rollback", "--node", "rhel-0").says("across a minor release")
	w.assertKeepsOnlyItsHistory("rhel-0")
	if len(w.history.Cordons("rhel-0")) != 1 || w.sh("rhel-0", installTimes) != before {
		t.Error("the second run cordoned or installed")
	}
	w.assertUpgraded("rhel-0", 1)
}

// The control: without the tool, the same packages do degrade the node. The tool then mends that too.
func TestBareDnfUpgradeDegradesTheNode(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	w.expectDrift = true
	w.sh("rhel-0", "dnf -y -q upgrade --disablerepo="+lab.Repo419)
	w.eventually("MCD is Degraded and has recorded an Event", func() bool {
		return w.node("rhel-0").Annotations[mcoState] == "Degraded" && strings.Contains(strings.Join(w.history.Drift(), "\n"), "Event: ")
	})
	w.run(0, "--node", "rhel-0")
	w.assertUpgraded("rhel-0", 1)
	w.assertSchedulable("rhel-0", true)
}

func TestStuckNodeComesBackAndTheMCOLiftsItsOwnCordon(t *testing.T) {
	w := start(t, lab.Options{Scenario: lab.Stuck})
	w.run(3, "--node", "rhel-1").says("stalled by rhel-0")
	w.assertNeverTaken("rhel-1")

	if strings.Contains(w.run(0, "plan", "--pool", "worker").says("persistent-journal: keeps the journal").stdout.String(), "the next one") {
		t.Error("a run that has the whole pool warns of the next node")
	}
	boots := w.Boots("rhel-0")
	w.run(0, "--node", "rhel-0").says("the MCO will reboot the next one.*arm --to 4.18 --node rhel-1", `OUT-OF-SERVICE\nrhel-0 .*s +\w+s\n`)
	w.assertUpgraded("rhel-0", boots)
	w.assertSchedulable("rhel-0", true)
	annotations := w.node("rhel-0").Annotations
	if drain := annotations["machineconfiguration.openshift.io/lastAppliedDrain"]; drain != "uncordon-"+annotations["machineconfiguration.openshift.io/currentConfig"] {
		t.Errorf("the MCO did not lift the cordon: %v", annotations)
	}

	// Now the next one is down, and waits for no node that refuses.
	w.eventually("the MCO has stranded rhel-1", func() bool { return w.Boots("rhel-1") == 2 && !observe.Ready(w.node("rhel-1")) })
	w.sh("rhel-0", "rm /root/.ssh/authorized_keys")
	w.run(3, "--pool", "worker").says("rhel-0: refused")
	w.assertUpgraded("rhel-1", 2)
}

func TestRefusalsNameTheCauseAndLeaveTheNodeInService(t *testing.T) {
	w := start(t, lab.Options{})
	packages := w.packages("rhel-0")
	w.run(3, "--node", "rhel-9").says(`no node "rhel-9"`)
	w.run(3, "--node", lab.CoreOSNode).says("runs CoreOS")
	w.run(3, "--node", lab.MasterNode).says("control-plane")
	w.run(2, "--pool", "infra").says(`no pool "infra"; the pools are: master, worker`)
	w.run(3, "--node", "rhel-0", "--ssh-host", "rhel-1").says(`SSH host \(rhel-1.*is not node rhel-0`)

	empty := w.write(filepath.Join(w.Home(), "no-keys"), "User root\nUserKnownHostsFile ~/.ssh/none\n", 0o600)
	w.run(3, "--node", "rhel-0", "--ssh-config", empty).says("host key of rhel-0 is unknown")

	w.run(3, "--node", "rhel-0", "--disable-repo", lab.Repo418).says(`no enabled repository has .*cri-o-1\.31.*openshift-kubelet-4\.18`)
	if w.packages("rhel-0") != packages {
		t.Error("the packages changed")
	}
	w.run(3, "--node", "rhel-0", "--enable-repo", lab.RepoBadSig).says("signature check.*openshift-clients")
	w.assertNoTraces("rhel-0")

	w.admin("oc", "patch", "proxy", "cluster", "--subresource=status", "--type=merge", "-p", `{"status":{"httpsProxy":"http://`+lab.ProxyUser+`:n0t-it@`+lab.ProxyAddress+`"}}`)
	w.run(3, "--node", "rhel-0").says("proxy login: .* refused")
	w.check(w.SetProxyPassword("changed"))
	w.run(3, "--node", "rhel-1").says("repository .* login .* was refused")
	if strings.Contains(w.printed.String(), "n0t-it") {
		t.Error("the wrong password was shown")
	}

	w.sh("rhel-1", "touch /run/ostree-booted")
	w.run(3, "--node", "rhel-1").says("ostree")
	for _, node := range []string{"rhel-0", "rhel-1"} {
		w.assertNeverTaken(node)
	}
	if len(w.history.Cordons(lab.CoreOSNode))+len(w.history.Cordons(lab.MasterNode)) > 0 {
		t.Error("a CoreOS node was cordoned")
	}
}

func TestHostCommandsUpgradeADrainedNodeByHand(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	w.copyToolToHost()
	byHand := func(args ...string) *process {
		return w.beginProgram(nil, "ssh", append([]string{"rhel-0", "/root/tool", "host"}, args...)...)
	}
	byHand("status").exits(0).says(`Kubelet +v1\.30`, "1 minor behind", "0 differences")
	byHand("upgrade", "--to", "4.17").exits(3).says("config is of release 4.18")
	byHand("upgrade", "--to", "4.18").exits(3).says("not drained")

	w.sh("rhel-0", "chmod 600 /etc/containers/policy.json")
	w.expectDrift = true
	byHand("verify").exits(3).says("policy.json")
	byHand("apply").exits(0)
	w.sh("rhel-0", `test "$(stat -c %a /etc/containers/policy.json)" = 644`)

	w.admin("oc", "adm", "drain", "rhel-0", "--ignore-daemonsets")
	byHand("upgrade", "--to", "4.18").wait() // the reboot may cut off its exit status
	w.eventually("the node is back", func() bool {
		node := w.node("rhel-0")
		return strings.HasPrefix(node.Status.NodeInfo.KubeletVersion, "v1.31") && len(w.history.DaemonStarts("rhel-0")) > 1 && node.Annotations[mcoState] == "Done"
	})
	w.assertUpgraded("rhel-0", 1)
	w.assertSchedulable("rhel-0", false)
}
