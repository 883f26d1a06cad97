//go:build lab

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

func TestHyperkubeAndOpenVSwitchAreSwappedInOneTransaction(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	w.sh("rhel-0", `rpm -e --justdb --nodeps openshift-kubelet; rpm -e --nodeps openvswitch3.1
		dnf -y -q --enablerepo=`+lab.RepoLegacy+` install openshift-hyperkube openvswitch2.17 site-flow-monitor`)
	w.run(3, "--node", "rhel-0").says("would erase site-flow-monitor", "--allow-erase site-flow-monitor")
	w.assertNeverTaken("rhel-0")

	w.run(0, "plan", "--node", "rhel-0", "--allow-erase", "site-*").says(`Erase +openshift-hyperkube`, `Erase +openvswitch2\.17`)
	w.run(0, "--node", "rhel-0", "--allow-erase", "site-*")
	w.assertUpgraded("rhel-0", 1)
	last := w.sh("rhel-0", "dnf -q history info last")
	for _, part := range []string{"openshift-hyperkube-4.15", "openshift-kubelet-4.18", "openvswitch2.17", "openvswitch3.1", "cri-o-1.31"} {
		if !strings.Contains(last, part) {
			t.Errorf("the last transaction lacks %s:\n%s", part, last)
		}
	}
	w.sh("rhel-0", "! rpm -q openshift-hyperkube && ! rpm -q openvswitch2.17")
}

// addModuleData puts a package into a module stream of a repository.
func (w *world) addModuleData(dir, name, stream, rpm string) {
	metadata := w.write(filepath.Join(dir, "modules.yaml"), `---
document: modulemd
version: 2
data:
  name: `+name+`
  stream: `+stream+`
  version: 1
  context: c0ffee00
  arch: x86_64
  summary: A stream
  description: A stream
  license: {module: [MIT]}
  artifacts: {rpms: ["`+rpm+`"]}
...
`, 0o644)
	w.here("createrepo_c", "--no-database", dir)
	w.here("modifyrepo_c", "--mdtype=modules", metadata, filepath.Join(dir, "repodata"))
}

// addModule gives a node an enabled module stream that hides every other build of afterburn.
func (w *world) addModule(node, name string) {
	w.addModuleData(w.NodePath(node, "/srv/"+name), name, "rhel8", "afterburn-0:1.0-1.module_el8.x86_64")
	w.write(w.NodePath(node, "/etc/yum.repos.d/modular.repo"), "[modular]\nbaseurl=file:///srv/"+name+"\n", 0o644)
	w.sh(node, "dnf -y -q module enable "+name+":rhel8")
}

func TestPlanTellsWhyAPackageCannotBeHad(t *testing.T) {
	w := start(t, lab.Options{})
	plan := func(code int, args ...string) *process {
		return w.run(code, append([]string{"plan", "--node", "rhel-0"}, args...)...)
	}
	undo := func() { w.sh("rhel-0", "cp -a /root/dnf/. /etc/dnf; rm -f /etc/dnf/plugins/versionlock.list") }
	w.sh("rhel-0", "cp -a /etc/dnf /root/dnf")

	w.sh("rhel-0", "echo 'exclude=openshift-kube*' >>/etc/dnf/dnf.conf")
	plan(3).says(`openshift-kubelet-4\.18\.\* is excluded in /etc/dnf/dnf.conf`)
	plan(0, "--disable-excludes").says(`Upgrade +openshift-kubelet`)
	undo()

	w.sh("rhel-0", "mkdir -p /etc/dnf/plugins; touch /etc/dnf/plugins/versionlock.list; printf '[main]\nenabled=1\nlocklist=/etc/dnf/plugins/versionlock.list\n' >/etc/dnf/plugins/versionlock.conf; dnf -q versionlock add cri-o")
	plan(3).says(`cri-o-1\.31\.\* is held back by a version lock in /etc/dnf/plugins/versionlock.list`)
	plan(0, "--disable-excludes").says(`Upgrade +cri-o`)
	w.sh("rhel-0", "dnf -q versionlock clear")

	plan(3, "--package", "no-such-thing").says("no enabled repository has no-such-thing")
	plan(3, "--package", "$(reboot)").says(`"\$\(reboot\)" is not the name of a package`)
	plan(3, "--package", "cri-o-1.32.4").says(`cri-o would be at version "1\.32\.4`)
	plan(3, "--to", "4.19").says("does not support package-based RHEL workers")

	// Every failed check is shown at once, and the programs that the config calls count.
	w.sh("rhel-0", `cp /etc/os-release /root/os-release; sed -i --follow-symlinks 's/^VERSION_ID=.*/VERSION_ID="8.2"/' /etc/os-release`)
	plan(3, "--exclude", "afterburn").says("needs RHEL 8.4", "afterburn-hostname.service needs /usr/bin/afterburn")
	w.sh("rhel-0", "cat /root/os-release >/etc/os-release")

	lists := w.write(filepath.Join(w.Home(), "lists.yaml"), "\ufeffversion: 1\r\nchanges:\r\n- {list: support, remove: [tar]}\r\n", 0o644)
	plan(0, "--enable-repo", lab.RepoErrata, "--release-file", lists).says(`Upgrade +systemd`).neverSays(`Upgrade +tar`)
	plan(0, "--enable-repo", lab.RepoErrata, "--no-os-updates").says(`Open +2 advisories`).neverSays(`Upgrade +(systemd|tar)`)

	w.sh("rhel-0", "cd /root; dnf -q download --enablerepo="+lab.RepoErrata+" systemd; rpm -i --force --nodeps systemd-*.rpm")
	plan(3).says("two versions are installed of systemd")
	w.assertNeverTaken("rhel-0")

	w.addModule("rhel-0", "site-tools")
	plan(3).says("afterburn is hidden by a module stream")

	// An enabled container-tools stream is planned around, and disabled only by the upgrade; the admin's locale plays no part.
	w.addModule("rhel-1", "container-tools")
	const state = "grep ^state /etc/dnf/modules.d/container-tools.module"
	w.run(0, "plan", "--node", "rhel-1").says(`Install +afterburn`, "no-container-tools")
	if got := w.sh("rhel-1", state); got != "state=enabled" {
		t.Errorf("after the plan: %s", got)
	}
	w.sh("rhel-1", "printf 'LANG=de_DE.UTF-8\nLANGUAGE=de\nLC_ALL=C.UTF-8\n' | tee /etc/default/locale >>/etc/environment")
	w.run(0, "--node", "rhel-1")
	w.assertUpgraded("rhel-1", 1)
	w.sh("rhel-1", "dnf -q module list --disabled | grep container-tools")
}
