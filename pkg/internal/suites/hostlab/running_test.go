//go:build lab

package hostlab

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
)

// realLibrary has one for a process to map. Its file's name has the version.
func realLibrary(build int) rpm {
	p, path := pkg(fmt.Sprintf("libsite 1-%d L%[1]d", build)), fmt.Sprint("/usr/lib64/libsite.so.1.", build)
	p.files, p.contents, p.inert = []string{path}, map[string]string{path: string(must(os.ReadFile("/usr/lib/x86_64-linux-gnu/libz.so.1")))}, true
	return p
}

func withFiles(words string, paths ...string) rpm {
	p := pkg(words)
	p.files, p.inert = paths, true
	return p
}

func inPlace(patching agent.Patching) agent.Job {
	job := newJob(patching)
	job.InPlace = true
	return job
}

func (o *outcome) rebootsAs(pattern string) {
	o.h.t.Helper()
	if reasons := strings.Join(o.plan.RebootReasons, "\n"); o.plan.InPlace || !regexp.MustCompile(pattern).MatchString(reasons) {
		o.h.t.Errorf("in place: %v; %q is not among %q", o.plan.InPlace, pattern, reasons)
	}
}

func TestAFixThatSomebodyElseInstalledIsWorkUntilItRuns(t *testing.T) {
	h := newHost(t)
	const module = "/opt/agent/parser.py"
	h.give(realLibrary(1), withFiles("agent 1-1", module))
	h.offer(realLibrary(1), realLibrary(2), withFiles("agent 1-1", module), withFiles("agent 1-2 M2", module))
	h.sh(`systemd-run -q --service-type=exec --setenv=LD_PRELOAD=/usr/lib64/libsite.so.1.1 tail -f /dev/null
		systemd-run -q --service-type=exec python3 -c 'import time; time.sleep(999)'`)
	h.plan(inPlace(byCVE("M2"))).succeeds().rebootsAs(module + ", which is in use by python3")

	h.sh("dnf -q -y upgrade")
	h.hasVerdicts("L2:needs-reboot M2:needs-reboot")
	if o := h.plan(newJob(byCVE("L1"))).succeeds(); o.plan.Installs() {
		t.Errorf("a fix that runs is a reason to reboot: %v", o.plan.RebootReasons)
	}
	h.run(inPlace(agent.Patching{Security: true})).succeeds().rebootsAs("L2 is installed and does not run: tail was started before libsite was updated")
	h.hasVerdicts("")
	if e := h.lastEntry(); ids(e.Fixes) != "L2 M2" || len(e.NeedsReboot) > 0 {
		t.Errorf("%+v", e)
	}
}

func TestTheFixOfAPackageThatReplacedAnotherHasToRunToo(t *testing.T) {
	h := newHost(t)
	heir := withFiles("libheir 2-1 H2", "/usr/lib64/libheir.so.2")
	heir.obsoletes = []string{"libsite"}
	h.give(realLibrary(1))
	h.offer(realLibrary(1), heir)
	h.sh("systemd-run -q --service-type=exec --setenv=LD_PRELOAD=/usr/lib64/libsite.so.1.1 tail -f /dev/null; dnf -q -y upgrade")
	h.hasVerdicts("H2:needs-reboot")
	h.reboot()
	h.hasVerdicts("")
}

// stubborn is a kernel whose scripts leave the default where it is.
func stubborn(build int) rpm {
	p := kernel(build)
	p.post = ""
	return p
}

func TestANewKernelIsMadeTheDefaultAndHasToRun(t *testing.T) {
	h := hostWithKernels(t, 1)
	h.offer(kernel(1), stubborn(2))
	h.write("/etc/sysconfig/kernel", "UPDATEDEFAULT=no\n")
	h.plan(security()).fails().says("pinned to kernel "+uname(1)+" by UPDATEDEFAULT=no", `--exclude 'kernel\*'.*UPDATEDEFAULT=yes`)
	h.sh("rm /etc/sysconfig/kernel")

	// This boot loader takes no notice of its default.
	h.sh("cp /boot/default /boot/stuck; sed -i s,/boot/default,/boot/stuck, /etc/systemd/system/uname.service")
	h.run(security()).fails().says("booted kernel " + uname(1) + ", and not " + uname(2))
	if e := h.lastEntry(); len(e.Fixes) > 0 || ids(e.NeedsReboot) != "K2" || e.Outcome != "failed" {
		t.Errorf("%+v", e)
	}
	ask[agent.Staging](h, agent.Request{Op: agent.OpForgetRun})
	h.hasVerdicts("K2:needs-reboot")

	h.sh("sed -i s,/boot/stuck,/boot/default, /etc/systemd/system/uname.service")
	h.run(security()).succeeds()
	h.is(running, uname(2))
	if e := h.lastEntry(); ids(e.Fixes) != "K2" || len(e.NeedsReboot) > 0 {
		t.Errorf("%+v", e)
	}
}

func TestAKernelThatNeverReachedBootFailsBeforeTheReboot(t *testing.T) {
	h := hostWithKernels(t, 1)
	broken := stubborn(2)
	broken.files, broken.post = nil, "if [ -e /root/mended ]; then echo k >/boot/vmlinuz-"+uname(2)+"; echo i >/boot/initramfs-"+uname(2)+".img; fi"
	h.offer(kernel(1), broken)
	boot := h.sh(bootID)
	h.run(security()).fails().says("kernel " + uname(2) + " is installed, but is not in /boot")
	h.is(bootID+"; cat /boot/default", boot+" /boot/vmlinuz-"+uname(1))
	if fixed := h.lastEntry().Fixes; len(fixed) > 0 {
		t.Errorf("the history has %v as fixed", fixed)
	}
	h.sh("touch /root/mended")
	h.run(security()).succeeds()
	h.is(running, uname(2))
}

func TestAnInstalledKernelIsWorkUnlessTheAdminHasTurnedFromIt(t *testing.T) {
	h := hostWithKernels(t, 1)
	h.give(stubborn(2), pkg("alpha 1-1"))
	h.offer(kernel(1), stubborn(2), pkg("alpha 1-1"), pkg("alpha 1-2 A2"))
	h.write("/etc/sysconfig/kernel", "UPDATEDEFAULT=yes\n")
	h.plan(security()).fails().says("somebody seems to have chosen the older one", "grubby --set-default /boot/vmlinuz-"+uname(2))
	keeping := security()
	keeping.Packages.Exclude = []string{"kernel*"}
	if o := h.plan(keeping).succeeds(); o.plan.Kernel != "" || ids(o.plan.Errata.Open) != "K2" {
		t.Errorf("%+v", o.plan)
	}
	h.sh("rm /etc/sysconfig/kernel")
	h.run(security()).succeeds()
	h.is(running, uname(2))

	if o := h.run(back()).succeeds(); ids(o.plan.Errata.Reopens) != "A2 K2" || ids(h.lastEntry().Reopens) != "A2 K2" {
		t.Errorf("the plan has %+v, and the history %+v", o.plan.Errata, h.lastEntry())
	}
	h.is(running, uname(1))
	o := h.plan(newJob(byCVE("K2"))).succeeds()
	if unmet := fmt.Sprint(o.plan.Errata.Unmet); o.plan.Installs() || !strings.Contains(unmet, "was rolled back") {
		t.Errorf("it has the work %v, and says %s", o.plan.RebootReasons, unmet)
	}
}

// buildWatcher makes a package with file triggers that leave a mark.
func (h *host) buildWatcher(build int) string {
	work := h.t.TempDir()
	spec := fmt.Sprintf("Name: watcher\nVersion: 1\nRelease: %d\nSummary: s\nLicense: none\n%%description\ns\n"+
		"%%transfiletriggerin -- /opt/plugins\ntouch /root/fired\n%%transfiletriggerpostun -- /opt/plugins\ntouch /root/fired\n%%files\n", build)
	h.check(os.WriteFile(work+"/spec", []byte(spec), 0o644))
	h.here("rpmbuild", "--quiet", "-bb", "-D", "_topdir "+work, "-D", "_dbpath "+work+"/db", "-D", "_rpmdir "+h.path("/srv/site"), work+"/spec")
	return fmt.Sprintf("/srv/site/x86_64/watcher-1-%d.x86_64.rpm", build)
}

func TestTimeZonesAndAnIdleTriggerGoInWithNoReboot(t *testing.T) {
	h := newHost(t)
	const here, there = "/usr/share/zoneinfo/Here", "/usr/share/zoneinfo/There"
	tzdata := func(build int, rulesHere string) rpm {
		p := withFiles(fmt.Sprint("tzdata 1-", build), here, there)
		p.contents = map[string]string{here: rulesHere}
		return p
	}
	glibc := pkg("glibc-common 1-1")
	glibc.requires = []string{"tzdata"}
	h.give(tzdata(1, "as ever"), glibc)
	h.offer(tzdata(2, "as ever"))
	h.sh("ln -sf " + here + " /etc/localtime; rpm -i " + h.buildWatcher(1))
	h.buildWatcher(2)
	h.here("createrepo_c", "--no-database", h.path("/srv/site"))

	boot := h.sh(bootID)
	h.run(inPlace(agent.Patching{All: true})).succeeds()
	h.has("tzdata watcher", "tzdata-1-2 watcher-1-2")
	h.is(bootID+"; ls /root/fired 2>/dev/null || :", boot)

	h.give(withFiles("plugin 1-1", "/opt/plugins/one"))
	h.offer(tzdata(3, "with summer time"))
	h.buildWatcher(3)
	h.here("createrepo_c", "--no-database", h.path("/srv/site"))
	job := inPlace(agent.Patching{All: true})
	h.plan(job).succeeds().rebootsAs("watcher runs a script on the files in /opt/plugins")
	job.Packages.Exclude = []string{"watcher"}
	h.stopAfterStaging(job).succeeds()
	h.plan(job).succeeds().rebootsAs("tzdata changes " + here + ", the time zone of the host")
}

func TestAnInstalledKernelIsNotBootedWithoutItsDriverOrAgainstAHold(t *testing.T) {
	h := hostWithKernels(t, 1)
	h.give(stubborn(2), driver(1), pkg("alpha 1-1"))
	h.offer(kernel(1), stubborn(2), pkg("alpha 1-1"), pkg("alpha 1-2 A2"))
	if o := h.plan(security()); o.err == nil || !strings.Contains(o.err.Error(), "would have none for the new kernel "+uname(2)) {
		t.Errorf("the plan has %v", o.err)
	}
	h.exclude("kernel*")
	if o := h.run(security()).succeeds(); ids(o.standing.Open) != "K2" || o.standing.Open[0].Obstacle != agent.Held {
		t.Errorf("%+v", o.standing)
	}
}

func TestAnApprovedFixThatDoesNotRunIsUnmet(t *testing.T) {
	h := newHost(t)
	h.give(realLibrary(1))
	h.offer(realLibrary(1), realLibrary(2))
	job := inPlace(agent.Patching{Security: true})
	job.Approved = &h.plan(job).succeeds().plan.Changes
	h.sh("systemd-run -q --service-type=exec --setenv=LD_PRELOAD=/usr/lib64/libsite.so.1.1 tail -f /dev/null; dnf -q -y upgrade")
	if o := h.plan(job).succeeds(); o.plan.Installs() || !strings.Contains(fmt.Sprint(o.plan.Errata.Unmet), "L2 is not fixed") {
		t.Errorf("%+v, %+v", o.plan, o.plan.Errata)
	}
}

func TestARunThatSeesAnothersInstallThroughAnswersForItsOwnOptions(t *testing.T) {
	h := newHost(t)
	h.give(pkg("alpha 1-1"), pkg("beta 1-1"))
	h.offer(pkg("alpha 1-2 1"), pkg("beta 1-2 2"))
	first := inPlace(byCVE("1"))
	o := h.stopAfterStaging(first).succeeds()
	h.install(newJob(byCVE("2", "99")), o)
	h.has("alpha beta", "alpha-1-2 beta-1-1")
	for _, cause := range []string{"2 is not fixed", "none of the host's repositories knows CVE-2031-99"} {
		if unmet := fmt.Sprint(o.succeeds().standing.Unmet); !strings.Contains(unmet, cause) {
			t.Errorf("%q is not in %s", cause, unmet)
		}
	}
}
