package install

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/release"
)

func TestARefusedRebootFailsTheRunAndKeepsTheHoldAndTheBootUnit(t *testing.T) {
	for _, wanted := range []hoststate.Run{{}, {Unattended: true}} {
		m, _ := story{act: failingAt(Reboot, requesting(wanted))}.play(t)
		run, over, err := Follow(t.Context(), m)
		if err != nil || !over || run.Phase != hoststate.Failed || !m.held() || !m.footprint.BootUnit || m.disk.Staged == nil {
			t.Errorf("%+v (%v), with %+v", run, err, m.footprint)
		}
	}
}

func TestARunThatChangedNothingStartsTheServicesAgain(t *testing.T) {
	m, _ := stories["an upgrade that gives up"].play(t)
	if !m.serving || m.disk.Run.Phase != hoststate.GaveUp || m.footprint.BootUnit {
		t.Errorf("serving %v, %+v, with %+v", m.serving, m.disk.Run, m.footprint)
	}
}

func TestAFailedArmingKeepsItsCause(t *testing.T) {
	for name, keepsSet := range map[string]bool{"an armed boot that cannot load": false, "an armed boot that fails": true} {
		m, _ := stories[name].play(t)
		if m.disk.Arm.Problem.Cause != "the step fails" || (len(m.disk.Staged) > 0) != keepsSet || (m.disk.Run != nil) != keepsSet {
			t.Errorf("%s: %+v", name, m.disk)
		}
	}
}

func TestAnInstallThatNobodyConfirmsLeavesNothing(t *testing.T) {
	for _, name := range []string{"an upgrade by hand", "an armed boot", "an armed boot with a kernel"} {
		m, _ := stories[name].play(t)
		if m.disk.Run != nil || m.disk.Arm != nil || len(m.disk.Staged) > 0 || m.footprint != (Footprint{}) {
			t.Errorf("%s: %+v, with %+v", name, m.disk, m.footprint)
		}
	}
}

func TestEveryRequestGetsAnAnswer(t *testing.T) {
	wanted := hoststate.Run{BootID: "now", Started: time.Unix(2, 0), InPlace: true}
	earlier := func(phase hoststate.Phase) Disk {
		return Disk{BootID: "now", Run: &hoststate.Run{Phase: phase, Changed: true}}
	}
	for want, c := range map[string]struct {
		disk     Disk
		activity Activity
	}{
		"begun already":   {disk: Disk{BootID: "later", Run: &wanted}},
		"rebooted before": {disk: Disk{BootID: "later"}},
		"shutting down":   {Disk{BootID: "now"}, Activity{ShuttingDown: true}},
		"under way":       {Disk{BootID: "now"}, Activity{AtWork: true}},
		"to be confirmed": {disk: earlier(hoststate.Mended)},
		"did not finish":  {disk: earlier(hoststate.Failed)},
	} {
		if _, _, err := OnRequest(c.disk, c.activity, wanted); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestNoBootTriesAgainWhatHasHung(t *testing.T) {
	running := Disk{Run: &hoststate.Run{Phase: hoststate.Installing, Changed: true}}
	hung, _ := OnFailure(running, Failure{At: FinishPackages, Cause: errors.New("too slow"), Hung: true})
	if _, steps, err := OnBoot(hung, time.Time{}); !slices.Equal(steps, []Step{HoldServices}) || err == nil || err.Error() != "too slow" {
		t.Error(steps, err)
	}
}

func TestOnlyAFirstAttemptCanHaveChangedNothing(t *testing.T) {
	running := Disk{Run: &hoststate.Run{Phase: hoststate.Installing, Changed: true}}
	for step, want := range map[Step]hoststate.Status{ChangePackages: hoststate.EndedUnchanged, FinishPackages: hoststate.Interrupted} {
		if failed, _ := OnFailure(running, Failure{At: step, Cause: errFault, Untouched: true}); failed.status() != want {
			t.Errorf("%s: %+v", step, failed.Run)
		}
	}
}

func TestAPatchArmingAndTheMinorsOwnSetLeaveEachOtherAlone(t *testing.T) {
	if m, _ := stories["the boot of a patch release"].play(t); m.disk.Arm != nil || !slices.Equal(m.disk.Staged, []release.Version{newRelease}) {
		t.Errorf("after its boot: %+v", m.disk)
	}
	errata := func(m *memory) {
		m.disk.Config = Config{}
		upgraded(m)
	}
	if m, _ := (story{before: armedForAPatch, act: errata}).play(t); !m.disk.Arm.Waiting() || !slices.Equal(m.disk.Staged, []release.Version{patchRelease}) {
		t.Errorf("after errata: %+v", m.disk)
	}
	later := func(m *memory) { _ = Arm(t.Context(), m, hoststate.Arm{To: 18, Patch: 20}) }
	if m, _ := (story{before: armedForAPatch, act: later}).play(t); slices.Contains(m.disk.Staged, patchRelease) {
		t.Errorf("after another arming: %+v", m.disk)
	}
}
