//go:build lab

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rhel-upgrade/test/lab"
)

// here runs a tool on this machine, to make files for a node.
func (w *world) here(argv ...string) string {
	w.t.Helper()
	output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%v: %v\n%s", argv, err, output)
	}
	return string(output)
}

// offer gives rhel-0 an enabled repository of empty, unsigned packages, each "name version release" and more lines of its preamble.
func (w *world) offer(id, settings string, packages ...string) (dir string) {
	dir, work := w.NodePath("rhel-0", "/srv/"+id), w.t.TempDir()
	for _, p := range packages {
		first, more, _ := strings.Cut(p, "\n")
		f := strings.Fields(first)
		spec := w.write(filepath.Join(work, "spec"), "Name: "+f[0]+"\nVersion: "+f[1]+"\nRelease: "+f[2]+"\nSummary: s\nLicense: none\n"+more+"\n%description\ns\n%files\n", 0o644)
		w.here("rpmbuild", "--quiet", "-bb", "--define", "_topdir "+work, "--define", "_dbpath "+work+"/db", "--define", "_rpmdir "+dir, spec)
	}
	w.here("createrepo_c", "--no-database", dir)
	w.write(w.NodePath("rhel-0", "/etc/yum.repos.d/"+id+".repo"), "["+id+"]\nbaseurl=file:///srv/"+id+"\ngpgcheck=0\n"+settings+"\n", 0o644)
	return dir
}

func (p *process) never(text string) *process {
	p.w.t.Helper()
	if strings.Contains(p.stdout.String()+p.stderr.String(), text) {
		p.w.t.Errorf("%v said %q", p.cmd.Args[5:], text)
	}
	return p
}

func TestTheSitesChoicesAreRespected(t *testing.T) {
	w := start(t, lab.Options{Nodes: 1})
	plan := func(code int, args ...string) *process {
		return w.run(code, append([]string{"plan", "--node", "rhel-0"}, args...)...)
	}
	withdraw := func(id string) { w.sh("rhel-0", "rm /etc/yum.repos.d/"+id+".repo") }

	plan(3, "--enable-repo", "erata").says("--enable-repo names erata", "it has: .*errata").never("on the host, then")

	w.offer("vendor", "", "vendor-engine 2.4 1.el8\nObsoletes: runc < 99\nProvides: runc")
	plan(3).says("would erase runc", "to keep runc, add --exclude vendor-engine")
	plan(0, "--exclude", "vendor-engine", "--disable-repo", "vendr").says("--disable-repo names vendr").never("Erase")
	withdraw("vendor")

	w.offer("next", "", "site-agent 1 1.rhaos4.19.el8")
	plan(0, "--package", "site-agent").says("site-agent 1-1.rhaos4.19.el8 is built for a later OpenShift")
	withdraw("next")

	w.sh("rhel-0", "dnf -q versionlock add containers-common")
	plan(3).says("the new cri-o needs another version of containers-common, which is held back by a version lock")
	w.sh("rhel-0", "dnf -q versionlock clear; dnf -q versionlock add tar runc")
	w.offer("needy", "", "nano 9 1.el8\nRequires: tar >= 1.30-10")
	plan(3, "--enable-repo", lab.RepoErrata).says("to keep the hold, leave nano as it is with --exclude nano").never("--disable-excludes")
	withdraw("needy")

	keys := t.TempDir()
	gpg := func(args ...string) string {
		return w.here(append([]string{"gpg", "-q", "--batch", "--homedir", keys}, args...)...)
	}
	defer w.here("gpgconf", "--homedir", keys, "--kill", "gpg-agent")
	signed := w.offer("signed", "repo_gpgcheck=1\ngpgkey=file:///srv/signed/KEY", "site-agent 1 1\nRequires: site-library", "site-library 1 1.module_el8\nModularityLabel: site:stable:1:c0ffee00")
	w.addModuleData(signed, "site", "stable", "site-library-0:1-1.module_el8.x86_64")
	w.here("modifyrepo_c", "--mdtype=modules", w.write(filepath.Join(signed, "modules.yaml"), w.read(filepath.Join(signed, "modules.yaml"))+
		"---\ndocument: modulemd-defaults\nversion: 1\ndata: {module: site, stream: stable}\n...\n", 0o644), filepath.Join(signed, "repodata"))
	gpg("--passphrase", "", "--quick-generate-key", "mirror@lab.test", "rsa2048", "sign", "never")
	gpg("--armor", "--output", filepath.Join(signed, "KEY"), "--export")
	gpg("--armor", "--output", filepath.Join(signed, "repodata/repomd.xml.asc"), "--detach-sign", filepath.Join(signed, "KEY"))
	plan(3).says("metadata of repository signed is not signed with the key").never("route")
	gpg("--armor", "--yes", "--detach-sign", filepath.Join(signed, "repodata/repomd.xml"))
	w.sh("rhel-0", "rm -rf /var/cache/dnf/signed*; printf 'exclude=other\\n  kernel*\\n' >>/etc/dnf/dnf.conf")

	// A directory that SSH sessions see and systemd does not fails as one with the wrong label would.
	w.sh("rhel-0", `mkdir -p /opt/own /etc/systemd/system/ssh.service.d; printf '[Service]\nTemporaryFileSystem=/opt/own\n' >/etc/systemd/system/ssh.service.d/own.conf
		systemctl daemon-reload; systemctl restart ssh`)
	w.run(3, "--node", "rhel-0", "--host-dir", "/opt/own").says("systemd cannot run a program from /opt/own")
	w.assertNeverTaken("rhel-0")

	const held = "rpm -q kernel tar runc"
	before := w.sh("rhel-0", held)
	w.run(0, "--node", "rhel-0", "--enable-repo", lab.RepoErrata+","+lab.RepoPatch, "--package", "site-agent", "--no-gpg-check").
		says(`kernel is excluded in /etc/dnf/dnf.conf`, "runc is held back by a version lock")
	w.assertRecovered(1)
	if after := w.sh("rhel-0", held); after != before {
		t.Errorf("held packages went from\n%s\nto\n%s", before, after)
	}
	if later := w.sh("rhel-0", "rpm -qa | grep rhaos4.19 || true"); later != "" {
		t.Errorf("a 4.18 node has %s", later)
	}
	if reasons := w.sh("rhel-0", `dnf -q repoquery --installed --qf '%{name} %{reason}' 'site-*' conmon-rs`); reasons != "conmon-rs dependency\nsite-agent user\nsite-library dependency" {
		t.Errorf("dnf has the reasons\n%s", reasons)
	}
	w.sh("rhel-0", "dnf -y -q module list --enabled | grep '^site '")

	w.sh("rhel-0", "echo '  cri-o' >>/etc/dnf/dnf.conf")
	plan(0).says("cri-o is excluded in .*the hold is kept")
	w.sh("rhel-0", "sed -i '$d' /etc/dnf/dnf.conf")
	w.offer("needy", "", "nano 9 1.el8\nRequires: tar >= 1.30-10")
	plan(0, "--enable-repo", lab.RepoErrata, "--disable-excludes", "--exclude", "tar").says("tar changes although --exclude names it")
}
