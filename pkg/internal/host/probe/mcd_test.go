package probe

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const mcdCommand = "/run/bin/machine-config-daemon\x00start\x00--payload-version=4.18.3\x00--root-mount=/\x00"

func TestMCDIsFoundByItsProcessAlone(t *testing.T) {
	h := hostWith(t, map[string]string{
		"/proc/10/cmdline": mcdCommand, "/proc/11/cmdline": "/usr/bin/conmon\x00-n\x00machine-config-daemon\x00start\x00",
		"/proc/12/cmdline": "machine-config-daemon\x00version\x00", "/proc/13/cmdline": "",
	})
	if got := h.MCDProcesses(); !slices.Equal(got, []int{10}) {
		t.Error(got)
	}
}

func TestOnlyTheRunningDaemonsOwnValidationCounts(t *testing.T) {
	// The real 4.18 daemon wrote this in the lab, as process 149.
	data, err := os.ReadFile("testdata/mcd-4.18.log")
	if err != nil {
		t.Fatal(err)
	}
	whole := string(data)
	early := whole[:strings.LastIndex(whole[:strings.Index(whole, "Validated on-disk")], "\n")+1]
	// As the source of the releases up to 4.11 has it.
	old := func(messages ...string) (log string) {
		for _, message := range messages {
			log += "2021-03-01T10:00:00.000000000+00:00 stderr F I0301 10:00:00.000000     149 daemon.go:1079] " + message + "\n"
		}
		return log
	}
	const started, passed = "Version: v4.6.0 (abc)", "Validated on-disk state"
	running, ended := strings.Repeat("a", 64), strings.Repeat("b", 64)
	for name, c := range map[string]struct {
		log  string
		want validation
	}{
		"4.18":                              {whole, validated},
		"4.18, before it has validated":     {early, validating},
		"4.6":                               {old(started, passed), validated},
		"4.5 with a force file":             {old(started, "Skipping on-disk validation; /run/machine-config-daemon-force present", passed), skipped},
		"appended to the last boot's":       {whole + early, validating},
		"appended to, and validated":        {old(started, "Skipping on-disk validation") + whole, validated},
		"the last boot's, not yet added to": {strings.ReplaceAll(whole, " 149 ", " 150 "), unchecked},
		"empty":                             {"", unchecked},
		"4.18 with a force file":            {early + old("Skipping on-disk validation"), skipped},
	} {
		link := strings.Replace(mcdLogs, "*", "zmpm7", 1)
		h := hostWith(t, map[string]string{
			"/proc/149/cmdline": mcdCommand, link + running + ".log": c.log, link + ended + ".log": whole,
			"/proc/149/cgroup": "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod9aed9d6b_3f78.slice/crio-" + running + ".scope/container\n",
		})
		if got := h.mcdValidation(); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
		if err := os.RemoveAll(h.Path("/proc/149")); err != nil || h.mcdValidation() != unchecked {
			t.Errorf("%s: a daemon that has ended counts (%v)", name, err)
		}
	}
}
