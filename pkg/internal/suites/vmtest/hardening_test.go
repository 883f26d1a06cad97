//go:build vm

package vmtest

import (
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/test/lab/vm"
)

// assertLabelled asks the policy what it would change.
func (m *machine) assertLabelled(paths string) {
	m.t.Helper()
	m.is("restorecon -n -v -R "+paths, "")
}

func TestAnArmedHostInstallsAtBootAndKeepsItsLabels(t *testing.T) {
	t.Parallel()
	m := switchOn(t, must(vm.New(shortDir(t), vm.Older)))
	const database = "/var/lib/ipsec/nss"
	m.sh("chcon -R -t ipsec_key_file_t " + database + "; rm -r /usr/local/bin /etc/crio")
	if m.sh("restorecon -n -v -R "+database) == "" {
		t.Fatal("the policy knows the database's files already, so this proves nothing")
	}

	host, job := must(m.dial(*binary)), agent.Job{To: 18}
	ask[agent.Staging](m, host, agent.Request{Op: agent.OpArm, Job: job, Plan: m.plan(host, job), BootID: m.sh(bootID), Entry: &agent.Entry{}})
	host.Close()
	m.is("stat -c %C /usr/local/sbin/"+agent.KeptProgram+" | cut -d: -f3", "bin_t")
	const ours = "/usr/local/sbin /var/lib/rhel-upgrade /etc/systemd/system"
	m.assertLabelled(ours)

	m.reboot()
	m.is("kubelet --version | cut -d. -f1,2", "Kubernetes v1.31")
	m.assertSound()
	m.is("stat -c %C "+database+"/cert9.db | cut -d: -f3", "ipsec_key_file_t")
	m.assertLabelled("/etc /usr/local /usr/share/containers /var/lib/kubelet /var/lib/ipsec /var/lib/cni /var/log/journal -i " + m.assertConfigWhole())
}

func TestFapolicydRefusesAnUploadAndLetsTheRPMWork(t *testing.T) {
	m := startCurrent(t)
	m.sh(startFapolicyd)
	_, err := m.dial(*binary)
	if err == nil {
		t.Fatal("the upload ran")
	} else if p := problem.From(err); !strings.Contains(p.Cause, "fapolicyd") || !strings.Contains(p.Next, "RPM") {
		t.Error(p)
	}
	host := must(m.dial(""))
	m.plan(host, agent.Job{To: 18})
	host.Close()
	m.upgrade(patchButKernel)
	m.is(listPackages, current.patchedButKernel)
	m.assertSound()
}

// Debian's fapolicyd cannot read the RPM database, so it is told the RPM's files, and judges only where a copy of the product can be.
const startFapolicyd = `cd /etc/fapolicyd; rm -f rules.d/*
printf '%s\n' 'allow perm=execute all : trust=1' 'deny perm=execute all : dir=/usr/local/' 'deny perm=execute all : path=/usr/bin/rhel-upgrade' 'allow perm=any all : all' >rules.d/10-lab.rules
sed -i 's/^trust.*/trust = file/; s/^watch_fs.*/watch_fs = ext4/; s/^\(.id\) = .*/\1 = root/' fapolicyd.conf
rpm -q --qf '[%{FILENAMES} %{FILESIZES} %{FILEDIGESTS}\n]' rhel-upgrade | grep '^/usr/bin/rhel-upgrade ' >fapolicyd.trust; systemctl enable --now fapolicyd
cp /usr/bin/true /usr/local/bin; while /usr/local/bin/true 2>/dev/null; do systemctl -q is-active fapolicyd; sleep 1; done`
