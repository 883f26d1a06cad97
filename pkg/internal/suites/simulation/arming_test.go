package simulation

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rhel-upgrade/pkg/internal/admin/lifecycle"
	"rhel-upgrade/pkg/internal/admin/upgrade"
	"rhel-upgrade/pkg/internal/common/noderesult"
)

// withAnArmedNode has the patch release come after an hour.
func withAnArmedNode(t *testing.T, update string, test func(*world, *machine)) {
	synctest.Test(t, func(t *testing.T) {
		s := scenario{patch: true, update: update, updateAt: time.Hour, nodes: []nodeSpec{{name: "n00", pool: "worker"}}, maxUnavailable: map[string]int{"worker": 1}}
		w := newWorld(t.Context(), s)
		expect(t, w.runOf(runSpec{errand: lifecycle.ToArm})[0], noderesult.Armed)
		test(w, w.machines[0])
		if w.broken != "" {
			t.Errorf("%s\n%s", w.broken, w.story(*lines))
		}
	})
}

func TestAPatchReleaseIsInstalledInItsOwnRebootAndRolledBack(t *testing.T) {
	withAnArmedNode(t, "reboot", func(w *world, m *machine) {
		w.do(func() { w.render("reboot") })
		time.Sleep(30 * time.Minute)
		w.do(func() {
			w.rule(m.boot == 2 && m.installed == oldPackages, "it has not rebooted for another config, or has installed then")
		})
		time.Sleep(time.Hour)
		w.do(func() { w.rule(m.boot == 3 && m.booted == newPackages, "it has not installed in one reboot") })
		expect(t, w.runOf(runSpec{back: true})[0], noderesult.RolledBack)
	})
}

func TestAPatchReleaseWithNoRebootLeavesItsPackagesToARun(t *testing.T) {
	withAnArmedNode(t, "reload", func(w *world, m *machine) {
		time.Sleep(2 * time.Hour)
		w.do(func() { m.goDown(time.Minute) })
		time.Sleep(time.Hour)
		w.do(func() { w.rule(m.installed == oldPackages && m.arm.Waiting(), "a power cut has spent the arming") })
		results := w.runOf(runSpec{})
		if results[0].Plan.StagedAt.IsZero() {
			t.Error("the run has not taken the armed set")
		}
		w.do(func() { w.checkFinished(results) })
	})
}

func TestANodeThatItsArmingLeftHalfInstalledIsNeverCalledUnchanged(t *testing.T) {
	withAnArmedNode(t, "reboot", func(w *world, m *machine) {
		w.do(func() { m.installFails = true })
		time.Sleep(2 * time.Hour)
		w.when(m.recorded, func() { w.clients[1].traps["n00 hook's failure"] = true })
		failed := w.runOf(runSpec{})[0]
		expect(t, failed, noderesult.Failed, "pre-upgrade hook")
		if !strings.Contains(failed.State, "its packages may have changed") {
			t.Errorf("it is said to be %s", failed.State)
		}
		results := w.runOf(runSpec{})
		w.do(func() { w.checkFinished(results) })
	})
}

// The MCO's reboot cuts the install short. That boot finishes it, and then the arming puts its own record in its place.
func TestAnInstallInPlaceThatAnArmingOvertakesKeepsItsHooks(t *testing.T) {
	withAnArmedNode(t, "reboot", func(w *world, m *machine) {
		w.do(func() { m.harmless, m.slowInstall = true, 100*time.Second })
		time.Sleep(time.Until(w.began.Add(time.Hour - time.Minute)))
		expect(t, w.runOf(runSpec{reboot: upgrade.IfNeeded})[0], noderesult.Upgraded)
		if !m.hooked[lifecycle.PostUpgrade] || m.firedAt.IsZero() {
			t.Errorf("the hooks %v have run, and the arming fired at %v", m.hooked, m.firedAt)
		}
	})
}
