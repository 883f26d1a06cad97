//go:build lab

package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"rhel-upgrade/test/lab"
)

var allFaults = flag.Bool("all-faults", false, "run the whole fault matrix, not only its fixed sample")

// sample is the part of the matrix that every test run covers.
var sample = []string{
	"kill_at_install", "ssh_cut_at_stage", "power_cut_at_install", "api_server_restarts", "mco_retargets", "no_on_a_drained_node",
	"interrupt_through_a_pipe", "armed_install_fails", "failed_install_goes_back", "rollback_power_cut_at_install", "in_place_install_fails",
}

type fault struct {
	name string
	run  func(w *world)
}

func TestFaults(t *testing.T) {
	t.Parallel()
	faults := slices.Concat(singleFaults(), consentFaults(), timeLimitFaults(), interruptFaults(), installFaults())
	for _, step := range stepsToCut {
		for _, cut := range cuts {
			faults = append(faults, fault{cut.name + "_at_" + step.name, func(w *world) { w.assertRecovered(cutAt(w, step, cut, "--node", "rhel-0")) }})
		}
	}
	for options, faults := range map[lab.Options][]fault{
		{Nodes: 2}: faults, {Nodes: 3}: poolFaults(), {Nodes: 1, Scenario: lab.Paused}: bootFaults(), {Nodes: 2, Scenario: lab.Current}: append(patchFaults(), inPlaceFaults()...),
	} {
		for _, f := range faults {
			if *allFaults || slices.Contains(sample, f.name) {
				t.Run(f.name, func(t *testing.T) { f.run(start(t, options)) })
			}
		}
	}
}

// stepToCut is known from outside by the line of the log that comes as it begins.
type stepToCut struct{ name, begins string }

var stepsToCut = []stepToCut{
	{"plan", `identify +done`}, {"stage", `stage +downloading`}, {"cordon", `claim +done`}, {"drain", `drain +waiting`},
	{"install", `install +installing`}, {"reboot", `install +done`}, {"confirm", `reboot +done`}, {"uncordon", `confirm +done`},
}

type cut struct {
	name   string
	inject func(w *world, tool *process)
}

var cuts = []cut{
	{"kill", func(_ *world, tool *process) { tool.signal(syscall.SIGKILL) }},
	{"ssh_cut", func(w *world, tool *process) {
		w.check(w.CutSSH("rhel-0", true))
		tool.signal(syscall.SIGCONT)
		time.Sleep(3 * time.Second)
		w.check(w.CutSSH("rhel-0", false))
	}},
	{"power_cut", func(w *world, _ *process) {
		w.check(w.PowerOff("rhel-0"))
		// The lab loses no writes, so stand in for that on the files that were just written.
		if exists(w.NodePath("rhel-0", stalled)) {
			for _, file := range []string{"/usr/bin/crio", storageConf} {
				w.check(os.Truncate(w.NodePath("rhel-0", file), 10))
			}
			w.check(os.Remove(w.NodePath("rhel-0", lab.ScriptletHook)))
		}
		w.check(w.PowerOn("rhel-0"))
	}},
}

const stalled = "/root/stalled"

// stallInstall holds the transaction in cri-o's %post, with some packages in and some not, until release is called.
func (w *world) stallInstall() (reached, release func()) {
	hook := w.NodePath("rhel-0", lab.ScriptletHook)
	w.write(hook, fmt.Sprintf("#!/bin/sh\n[ $1 = post ] || exit 0\ntouch %s\nwhile [ -e $0 ]; do sleep 0.1; done\n", stalled), 0o755)
	return func() {
			w.eventually("the scriptlet runs", func() bool { return exists(w.NodePath("rhel-0", stalled)) })
		},
		func() { w.check(os.RemoveAll(hook)) }
}

// cutAt runs a command to its end, again if need be, and returns how many reboots the node should have had in all.
func cutAt(w *world, step stepToCut, c cut, args ...string) (reboots int) {
	reached, release := func() {}, func() {}
	switch step.name {
	case "stage":
		w.check(w.ThrottleProxy(10 << 20))
	case "install":
		reached, release = w.stallInstall()
	}
	reboots = w.Boots("rhel-0")
	tool := w.begin(slices.Concat(args, []string{"--log-file", "/dev/stderr"})...).reaches(step.begins)
	reached()
	tool.signal(syscall.SIGSTOP)                        // so that the fault lands in this step, however slow the injection
	if c.name == "power_cut" && step.name == "reboot" { // the host may or may not have got through its own
		w.check(w.PowerOff("rhel-0"))
	}
	if c.name == "power_cut" {
		reboots = w.Boots("rhel-0")
		// Before the install the cut itself may catch workloads, and the tool's own reboot is still to come.
		if slices.Contains([]string{"plan", "stage", "cordon", "drain"}, step.name) {
			reboots++
			w.excuseBoot("rhel-0")
		}
	}
	c.inject(w, tool)
	tool.signal(syscall.SIGCONT)
	release()
	w.check(w.ThrottleProxy(0))

	if code := tool.wait(); code != 0 && c.name == "ssh_cut" {
		w.t.Errorf("exit %d: a short cut should not end the run", code)
	} else if code != 0 {
		w.run(0, args...)
	}
	if c.name == "power_cut" && step.name == "uncordon" { // the node had been confirmed, so the tool does not wait for this boot
		w.awaitReportOfThisBoot("rhel-0")
	}
	return reboots
}

func (w *world) assertRecovered(reboots int) {
	w.t.Helper()
	w.assertUpgraded("rhel-0", reboots)
	w.assertSchedulable("rhel-0", true)
	if damage := w.sh("rhel-0", `rpm -qa --qf '%{NAME}\n' | grep -vx -e gpg-pubkey -e kernel | sort | uniq -d; rpm -V cri-o openshift-kubelet || true`); damage != "" {
		w.t.Errorf("doubled or damaged packages: %s", damage)
	}
}
