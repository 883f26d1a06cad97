//go:build vm

package vmtest

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/admin/remote"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/test/lab"
	"rhel-upgrade/test/lab/vm"
)

var (
	binary = flag.String("binary", "", "the product, to upload")
	rpm    = flag.String("rpm", "", "the product's RPM")
)

// current is up to date with the release, has the product's RPM, and has a patch release on offer.
var current struct {
	sync.Once
	dir    string
	frozen *vm.Guest
	// Its packages now, after the patch release, and after that without its kernel.
	before, patched, patchedButKernel string
}

func TestMain(m *testing.M) {
	current.dir = must(os.MkdirTemp("", "vm-"))
	defer os.RemoveAll(current.dir)
	m.Run()
}

// That is RHEL's choice, and the harder one for GRUB. Only the guest's own kernel can fill such a file system with labelled files.
const bootOnXFS = `cp -a /boot /root; umount /boot; mkfs.xfs -q -f /dev/vda1; sed -i 's|/boot ext4 noauto_da_alloc|/boot xfs defaults|' /etc/fstab; systemctl daemon-reload
mount /boot; cp -a /root/boot/. /boot; rm -r /root/boot; restorecon -R /boot; umount /boot; mount /boot`

func startCurrent(t *testing.T) *machine {
	t.Parallel()
	current.Do(func() {
		m := switchOn(t, must(vm.New(current.dir, vm.Newer)))
		m.installProduct()
		m.sh(bootOnXFS)
		current.before = m.sh(listPackages)
		// What dnf would do, asked of a copy of the database.
		const pretend = `cp -a /var/lib/rpm /tmp/db; rpm() { command rpm --dbpath /tmp/db "$@" 2>/dev/null; }; cd /srv/` + lab.RepoPatch + `
			rpm -U --justdb --noscripts --noplugins --nosignature --nodigest $(ls *.rpm | grep -v ^kernel); ` + listPackages + `; echo
			rpm -i --justdb --noscripts --noplugins --nosignature --nodigest kernel*.rpm; ` + listPackages + `; rm -r /tmp/db`
		current.patchedButKernel, current.patched, _ = strings.Cut(m.sh(pretend), "\n\n")
		m.sh("dnf -q --enablerepo " + lab.RepoPatch + " makecache; sync")
		m.check(m.Freeze())
		current.frozen = m.Guest
	})
	if current.frozen == nil {
		t.Fatal("the first test could not prepare the guest")
	}
	return switchOn(t, must(current.frozen.Copy(shortDir(t))))
}

func (m *machine) installProduct() {
	install := m.Command(m.t.Context(), "cat >/tmp/product.rpm; rpm -i /tmp/product.rpm; rm /tmp/product.rpm")
	install.Stdin = strings.NewReader(string(must(os.ReadFile(*rpm))))
	if output, err := install.CombinedOutput(); err != nil {
		m.t.Fatalf("%v: %s", err, output)
	}
}

const (
	patch          = "rhel-upgrade host upgrade --to 4.18 --enable-repo " + lab.RepoPatch
	patchButKernel = patch + " --exclude kernel"
)

// upgrade does not mind that the reboot may take the answer with it.
func (m *machine) upgrade(command string) {
	m.t.Helper()
	m.rebootsBy(func() {
		if said, err := m.try(command); err != nil && strings.Contains(said, "Next") {
			m.t.Fatal(said)
		}
	})
}

// dial reaches the host side as the admin's side does. With no program to upload, it takes the RPM's.
func (m *machine) dial(program string) (*agent.Client, error) {
	settings := remote.Settings{ConfigFile: m.SSHConfig(), Program: program}
	return new(remote.Dialer).Dial(m.t.Context(), settings, []string{"guest"}, func() {})
}

func ask[T any](m *machine, host *agent.Client, request agent.Request) (answer T) {
	m.t.Helper()
	m.check(host.Call(m.t.Context(), request, &answer, func(string) {}))
	return answer
}

func (m *machine) plan(host *agent.Client, job agent.Job) *agent.Plan {
	m.t.Helper()
	plan := ask[*agent.Plan](m, host, agent.Request{Op: agent.OpPlan, Job: job})
	if len(plan.Problems) > 0 {
		m.t.Fatal(plan.Problems)
	}
	return plan
}

// rollBack sends the requests of the rollback command, up to the reboot.
func (m *machine) rollBack() {
	host := must(m.dial(""))
	defer host.Close()
	job := agent.Job{To: 18, Rollback: true, RollbackOptions: agent.RollbackOptions{AllowDowngrade: []string{"selinux-policy"}}}
	job.Undo = ask[agent.Changes](m, host, agent.Request{Op: agent.OpChanges}).Last.ID
	ask[agent.Staging](m, host, agent.Request{Op: agent.OpStage, Job: job, Plan: m.plan(host, job)})
	facts := ask[agent.Facts](m, host, agent.Request{Op: agent.OpFacts})
	run := &hoststate.Run{To: job.To, BootID: facts.BootID, Started: time.Now().UTC(), Config: facts.Config.Name, RequireEmpty: true, Rollback: true}
	m.rebootsBy(func() {
		_ = host.Call(m.t.Context(), agent.Request{Op: agent.OpInstall, Run: run}, run, func(string) {}) // the reboot may take the answer
		if run.Problem != nil {
			m.t.Fatal(run.Problem)
		}
	})
}

// assertConfigWhole reads currentconfig by itself, and returns the paths of its files.
func (m *machine) assertConfigWhole() (paths string) {
	m.t.Helper()
	var config struct {
		Spec struct {
			Config struct {
				Storage struct {
					Files []struct {
						Path     string
						Mode     int
						Contents struct{ Source string }
					}
				}
			}
		}
	}
	m.check(json.Unmarshal([]byte(m.sh("cat /etc/machine-config-daemon/currentconfig")), &config))
	var want string
	for _, file := range config.Spec.Config.Storage.Files {
		paths += " " + file.Path
		want += fmt.Sprintf("%s %o\n%s", file.Path, file.Mode, must(url.PathUnescape(strings.TrimPrefix(file.Contents.Source, "data:,"))))
	}
	m.is("for file in"+paths+"; do stat -c '%n %a' $file; cat $file; done", strings.TrimSpace(want))
	return paths
}
