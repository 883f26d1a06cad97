//go:build lab

package hostlab

import (
	"slices"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/release"
)

// withErrata has alpha and beta at 1-1, and an erratum for each on offer.
func withErrata(t *testing.T) *host {
	h := newHost(t)
	h.give(pkg("alpha 1-1"), pkg("beta 1-1"))
	h.offer(firstErrata...)
	return h
}

var (
	firstErrata = []rpm{pkg("alpha 1-1"), pkg("beta 1-1"), pkg("alpha 1-2 A2"), pkg("beta 1-2 B2")}
	laterErrata = append([]rpm{pkg("alpha 1-3 A3")}, firstErrata...)
)

func TestWhatAStoppedRunLeftDecidesNothing(t *testing.T) {
	h := withErrata(t)
	h.stopAfterStaging(security()).succeeds()
	h.offer(pkg("alpha 1-1"), pkg("beta 1-1"), pkg("alpha 1-3 A3")) // beta's erratum is withdrawn
	h.run(security()).succeeds()
	h.has("alpha beta", "alpha-1-3 beta-1-1")
}

func TestWhatAStoppedRunLeftSavesADownload(t *testing.T) {
	h := withErrata(t)
	h.stopAfterStaging(security()).succeeds()
	h.sh("rm /srv/site/*.rpm") // the metadata stays
	h.run(security()).succeeds()
	h.has("alpha beta", "alpha-1-2 beta-1-2")
}

func TestAPlanNamesWhatItsStagedSetWaives(t *testing.T) {
	h := withErrata(t)
	job := security()
	job.Packages.AllowErase = []string{"site-*"}
	h.stage(job).succeeds()
	if waived := h.plan(security()).succeeds().plan.Waived; !slices.Contains(waived, "--allow-erase site-*") {
		t.Errorf("the plan waives %q", waived)
	}
}

func TestARunKeepsToItsOwnSet(t *testing.T) {
	h := withErrata(t)
	job := security()
	h.stopAfterStaging(job).succeeds()
	h.offer(laterErrata...)
	h.run(job).succeeds()
	h.has("alpha beta", "alpha-1-2 beta-1-2")
}

func TestAStagedSetFixesTheVersionsAndHidesNoErrata(t *testing.T) {
	h := withErrata(t)
	h.stage(security()).succeeds()
	h.offer(laterErrata...)
	if errata := h.plan(security()).succeeds().plan.Errata; ids(errata.Fixes) != "A2 B2" || ids(errata.Open) != "A3" || gapsOfRepos(errata) != 0 {
		t.Errorf("with the repository: %+v", errata)
	}
	h.sh("rm -r /srv/site")
	if errata := h.run(security()).succeeds().plan.Errata; ids(errata.Fixes) != "A2 B2" || gapsOfRepos(errata) == 0 {
		t.Errorf("without it: %+v", errata)
	}
	h.has("alpha beta", "alpha-1-2 beta-1-2")
}

func TestASetWithNothingLeftIsNoSet(t *testing.T) {
	h := withErrata(t)
	h.stage(security()).succeeds()
	h.sh("dnf -q -y upgrade")
	h.offer(laterErrata...)
	h.run(security()).succeeds()
	h.has("alpha beta", "alpha-1-3 beta-1-2")
}

var holds = map[string]func(*host, string){"exclude": (*host).exclude, "version lock": (*host).lock}

func TestAHoldAfterStagingHolds(t *testing.T) {
	t.Parallel()
	for kind, hold := range holds {
		t.Run(kind, func(t *testing.T) {
			h := withErrata(t)
			h.stage(security()).succeeds()
			hold(h, "beta")
			h.sh("rm -r /srv/site")
			o := h.run(security()).succeeds().says("beta is .*" + kind)
			h.has("alpha beta", "alpha-1-2 beta-1-1")
			if fixed := ids(h.lastEntry().Fixes); fixed != "A2" || ids(o.plan.Errata.Open) != "B2" {
				t.Errorf("the history has %s as fixed, and the plan %+v", fixed, o.plan.Errata)
			}
		})
	}
}

func TestAHoldJustBeforeTheInstallStopsIt(t *testing.T) {
	h := withErrata(t)
	job := security()
	o := h.stopAfterStaging(job).succeeds()
	h.exclude("beta")
	h.install(job, o)
	o.fails().says("holds have changed")
	h.has("alpha beta", "alpha-1-1 beta-1-1")
	h.is("systemctl is-active kubelet", "active")
}

func TestAHoldUnderASavedPlanIsRefusedByName(t *testing.T) {
	h := withErrata(t)
	job := security()
	job.Approved = &h.plan(job).succeeds().plan.Changes
	h.stage(job).succeeds()
	h.lock("beta")
	h.run(job).fails().says("approved transaction: beta is held back by a version lock")
	h.sh("rm -r /var/lib/rhel-upgrade/staged")
	h.run(job).fails().says("approved transaction: beta-1-2.x86_64 is held back by a version lock")
	h.has("alpha beta", "alpha-1-1 beta-1-1")
}

// failAt has a package's %pre fail, until the hook is removed.
func (h *host) failAt(name string) {
	h.write(stepHook, "#!/bin/sh\n[ \"$1 $2\" != 'pre "+name+"' ]\n")
}

func TestAHoldAfterAFailedInstallHolds(t *testing.T) {
	h := withErrata(t)
	h.failAt("beta")
	h.run(security()).fails()
	h.exclude("beta")
	h.sh("rm " + stepHook)
	h.run(security()).succeeds().says("beta is excluded")
	h.has("alpha beta", "alpha-1-2 beta-1-1")
}

func TestAHoldDoesNotLeaveAHalfInstalledHostBroken(t *testing.T) {
	h := newHost(t)
	app := func(version string) rpm {
		return rpm{name: "app", version: version, requires: []string{"lib = " + version}}
	}
	h.give(app("1-1"), pkg("lib 1-1"))
	h.offer(app("1-2"), pkg("lib 1-2"))
	h.failAt("app")
	h.run(allUpdates()).fails()
	h.exclude("app")
	h.sh("rm " + stepHook)
	h.run(allUpdates()).succeeds().says("app.* cannot be finished without it")
	h.has("app lib", "app-1-2 lib-1-2")
}

func TestAnErasedPackageStaysErased(t *testing.T) {
	h := withErrata(t)
	h.give(pkg("gamma 1-1"))
	h.offer(append(firstErrata, pkg("gamma 1-1"), pkg("gamma 1-2 C2"))...)
	h.stage(security()).succeeds()
	h.sh("rpm -e beta")
	h.run(security()).succeeds().says("beta is left out")
	h.has("alpha beta gamma", "alpha-1-2 gamma-1-2")

	h.sh("rpm -e gamma")
	h.run(back()).succeeds().says("gamma does not come back")
	h.has("alpha beta gamma", "alpha-1-1")
}

func TestARollbackKeepsToHoldsUntilTheyAreLifted(t *testing.T) {
	h := withErrata(t)
	h.run(security()).succeeds()
	h.exclude("beta")
	h.run(back()).succeeds().says("beta is excluded")
	h.has("alpha beta", "alpha-1-1 beta-1-2")
	h.run(back()).fails().says("beta is excluded", "--disable-excludes")

	job := back()
	job.Packages.DisableExcludes = true
	h.stopAfterStaging(job).succeeds()
	h.run(back()).fails() // the option does not outlive its run
	h.run(job).succeeds()
	h.has("alpha beta", "alpha-1-1 beta-1-1")
}

func TestExcludingTheBadBuildAloneDoesNotStopItsRollback(t *testing.T) {
	h := withErrata(t)
	h.run(security()).succeeds()
	h.exclude("beta-1-2")
	h.run(back()).succeeds()
	h.run(security()).succeeds()
	h.has("alpha beta", "alpha-1-2 beta-1-1")
}

func TestAHeldPackageIsNotObsoleted(t *testing.T) {
	h := newHost(t)
	h.give(pkg("old 1-1"))
	h.offer(rpm{name: "new", version: "2-1", obsoletes: []string{"old"}})
	h.stage(allUpdates()).succeeds()
	h.exclude("old")
	h.run(allUpdates())
	h.has("old new", "old-1-1")
}

func TestAnHeirComesInOneArchitectureAndFixesItsErratum(t *testing.T) {
	h := newHost(t)
	heir := func(arch string) rpm {
		p := library("libnew", "2-1", arch)
		p.obsoletes, p.erratum, p.severity = []string{"libold"}, "N2", "Critical"
		return p
	}
	h.give(library("libold", "1-1", "x86_64"))
	h.offer(heir("x86_64"), heir("i686"))
	o := h.run(security()).succeeds()
	h.is("rpm -qa libold libnew", "libnew-2-1.x86_64")
	if ids(o.plan.Errata.Fixes) != "N2" {
		t.Errorf("%+v", o.plan.Errata)
	}
}

func TestAStreamThatTheAdminHasLeftIsNotInstalledOrEnabled(t *testing.T) {
	h := withErrata(t)
	h.offer(append(firstErrata, rpm{name: "modular", version: "1-1", stream: "tools:a"})...)
	job := newJob(agent.Patching{Security: true})
	job.Packages.Add = []string{"modular"}
	h.stage(job).succeeds()
	h.sh("dnf -q -y module disable tools")
	h.run(job).succeeds().says("modular is of the module stream tools:a")
	h.has("alpha modular", "alpha-1-2")
	h.is("grep state /etc/dnf/modules.d/tools.module", "state=disabled")
}

func TestAnOldOpenVSwitchStaysIfTheNewOneIsHeld(t *testing.T) {
	h := withErrata(t)
	h.sh("rpm -e --justdb openvswitch3.1")
	h.give(pkg("openvswitch2.17 1-1"))
	h.offer(append(firstErrata, pkg("openvswitch3.1 1-1"))...)
	job := security()
	job.Packages.Overrides = append(job.Packages.Overrides, release.Change{List: "support", Add: []string{"openvswitch3.1"}})
	h.arm(job).succeeds()
	h.exclude("openvswitch3.1")
	h.reboot()
	h.has("alpha 'openvswitch*'", "alpha-1-2 openvswitch2.17-1-1")
}

func TestFinishingDoesNotObsoleteAHeldPackage(t *testing.T) {
	h := newHost(t)
	h.give(pkg("app 1-1"), pkg("app-libs 1-1"), pkg("alpha 1-1"))
	h.offer(rpm{name: "app", version: "1-2", obsoletes: []string{"app-libs"}}, pkg("alpha 1-2"))
	h.failAt("app")
	h.run(allUpdates()).fails()
	h.exclude("app-libs")
	h.sh("rm " + stepHook)
	h.run(allUpdates()).succeeds()
	h.has("alpha 'app*'", "alpha-1-2 app-1-1 app-libs-1-1")
}

func TestASavedPlanDoesNotBringBackADriverThatWasErased(t *testing.T) {
	h := newHost(t)
	h.give(sideBySide("kmod-hba", "1-1"))
	h.offer(sideBySide("kmod-hba", "1-2"))
	job := allUpdates()
	job.Approved = &h.plan(job).succeeds().plan.Changes
	h.sh("rpm -e kmod-hba")
	h.run(job).fails().says("not the approved one")
}

func TestTheErrataOfAModuleThatIsSetAsideAreOpen(t *testing.T) {
	h := newHost(t)
	tool := func(version, erratum string) rpm {
		return rpm{name: "buildah", version: version, stream: "container-tools:a", erratum: erratum, severity: "Low"}
	}
	h.give(tool("1-1.module+el8", ""))
	h.offer(tool("1-1.module+el8", ""), tool("1-2.module+el8", "M2"))
	for _, state := range []string{"enable container-tools:a", "disable container-tools"} {
		h.sh("dnf -q -y module " + state)
		if errata := h.plan(security()).succeeds().plan.Errata; ids(errata.Open) != "M2" {
			t.Errorf("after %s: %+v", state, errata)
		}
	}
}

func TestALockedPackageThatAnUpdateNeedsIsNamed(t *testing.T) {
	h := newHost(t)
	h.give(pkg("app 1-1"), pkg("lib 1-1"), pkg("current 1-1"))
	h.offer(rpm{name: "app", version: "1-2", requires: []string{"lib >= 1-2"}}, pkg("lib 1-2"), pkg("current 1-1"))
	h.lock("lib current")
	job := security()
	job.Packages.Patching = agent.Patching{}
	job.Packages.Overrides = append(job.Packages.Overrides, release.Change{List: "support", Add: []string{"app", "lib", "current"}})
	h.plan(job).fails().says("the new app needs another version of lib, which is held back by a version lock", "--exclude app")
	job.Packages.Exclude = []string{"app"}
	h.plan(job).succeeds().says("lib is held back", "current is held back")
}

func TestAPackageThatRPMErasedForAFailedHeirIsNotTakenForTheAdminsErasure(t *testing.T) {
	t.Parallel()
	for want, job := range map[string]agent.Job{"new-2-1": allUpdates(), "old-1-1": back()} {
		t.Run(want, func(t *testing.T) {
			h := newHost(t)
			h.give(pkg("old 1-1"))
			h.offer(pkg("old 1-1"), rpm{name: "new", version: "2-1", obsoletes: []string{"old"}})
			h.failAt("new")
			h.run(allUpdates()).fails()
			h.sh("rm " + stepHook)
			h.run(job).succeeds()
			h.has("old new", want)
		})
	}
}

func TestAHalfInstalledHostThatHasLostItsSetIsFinished(t *testing.T) {
	h := withErrata(t)
	h.write(stepHook, "#!/bin/sh\n[ $1 = post ] || exit 0; rm $0; pkill -KILL -x dnf\n")
	h.run(security()).fails()
	h.sh("rm -r /var/lib/rhel-upgrade/staged")
	h.run(security()).fails().says("two versions are installed", "dnf remove --duplicates")
	h.sh("dnf -q -y remove --duplicates")
	h.run(security()).succeeds().says("its staged set is gone").neverSays("installed again")
	h.has("alpha beta", "alpha-1-2 beta-1-2")
}

func TestARollbackReopensOnlyTheErrataOfWhatGoesBack(t *testing.T) {
	h := withErrata(t)
	h.run(security()).succeeds()
	h.exclude("beta")
	if errata := h.run(back()).succeeds().plan.Errata; ids(errata.Open) != "A2" || ids(errata.Reopens)+ids(h.lastEntry().Reopens) != "A2A2" || len(errata.Fixes)+len(h.lastEntry().Fixes) > 0 {
		t.Errorf("the plan has %+v, and the history %+v", errata, h.lastEntry().Fixes)
	}
}

func TestAPlanSaysThatARepositorysExcludeWouldStopTheRollback(t *testing.T) {
	h := newHost(t)
	h.give(pkg("old 1-1"))
	h.offer(pkg("old 1-1"), rpm{name: "new", version: "2-1", obsoletes: []string{"old"}})
	h.sh("echo exclude=old >>" + siteRepo)
	h.run(allUpdates()).succeeds().says("a rollback would need --disable-excludes.* old, which is excluded")
	job := back()
	job.Packages.DisableExcludes = true
	h.run(job).succeeds()
	h.has("old new", "old-1-1")
}
