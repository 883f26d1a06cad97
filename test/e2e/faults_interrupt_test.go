//go:build lab

package e2e

import (
	"os"
	"syscall"
	"time"
)

func interruptFaults() []fault {
	return []fault{
		{"first_interrupt", firstInterrupt}, {"second_interrupt", secondInterrupt},
		{"interrupt_through_a_pipe", func(w *world) {
			loseTheReader(w, func(tool, reader *process) {
				reader.signal(os.Interrupt)
				reader.wait()
				tool.signal(os.Interrupt)
			})
		}},
		{"pipe_closes", func(w *world) { loseTheReader(w, func(_, reader *process) { reader.signal(os.Kill) }) }},
		{"terminal_hangs_up", func(w *world) {
			loseTheReader(w, func(tool, _ *process) { // the kernel sends one, and the shell another
				tool.signal(syscall.SIGHUP)
				time.Sleep(10 * time.Millisecond)
				tool.signal(syscall.SIGHUP)
			})
		}},
		{"interrupt_in_a_late_hook", interruptInALateHook}, {"last_hook_fails", lastHookFails}, {"staging_fails_late", stagingFailsLate},
	}
}

func firstInterrupt(w *world) {
	w.setBudget("0")
	tool := w.begin("--all", "--try-blocked-drain").reaches(`draining +waiting`)
	tool.signal(os.Interrupt)
	tool.exits(1).says("interrupted")
	w.assertBackInService()
	w.setBudget("1")

	// Once packages change, the safe point is the end of that node.
	reached, release := w.stallInstall()
	tool = w.begin("--all")
	reached()
	tool.signal(os.Interrupt)
	tool.reaches("Stopping at a safe point")
	release()
	tool.exits(1)
	w.assertRecovered(1)
	w.assertNeverTaken("rhel-1")
}

func secondInterrupt(w *world) {
	reached, release := w.stallInstall()
	tool := w.begin("--node", "rhel-0")
	reached()
	tool.signal(os.Interrupt)
	tool.reaches("Stopping at a safe point").signal(os.Interrupt)
	tool.exits(1) // while the install is still stalled
	release()
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

// loseTheReader has the tool write to a pipe, and does something to the two while the node is drained.
func loseTheReader(w *world, strike func(tool, reader *process)) {
	pipe := w.home("pipe")
	w.check(syscall.Mkfifo(pipe, 0o600))
	reader := w.beginProgram(nil, "sh", "-c", `exec cat "$0" >&2`, pipe)
	hook := w.script("talkative", "for i in $(seq 100); do echo still here; sleep 0.2; done")
	tool := w.beginProgram(nil, "sh", "-c", `exec rhel-upgrade --all --hook pre-upgrade="$1" >"$0" 2>&1`, pipe, hook)
	strike(tool, reader.reaches("running the pre-upgrade hook"))
	tool.wait()
	w.assertBackInService()
	w.assertNeverTaken("rhel-1")
	tool.exits(1)
}

func interruptInALateHook(w *world) {
	tool, _ := w.beginHeldAt("pre-uncordon")
	tool.signal(os.Interrupt)
	tool.endsWithin(time.Minute).exits(1).says("interrupted during the pre-uncordon hook", "leave it cordoned")
	w.assertSchedulable("rhel-0", false)
	w.run(0, "--node", "rhel-0")
	w.assertRecovered(1)
}

func lastHookFails(w *world) {
	log := w.home("hook.log")
	args := []string{"--node", "rhel-0", "--hook", "post-upgrade=" + w.script("flaky", "echo ran >>"+log+"\n[ $(wc -l <"+log+") -gt 1 ]")}
	w.run(1, args...).says("post-upgrade hook .* failed")
	w.assertSchedulable("rhel-0", true)
	w.run(0, "--node", "rhel-0").says("post-upgrade hook of an earlier run has not succeeded")
	w.run(0, args...)
	w.run(0, args...).says("unchanged")
	if ran := w.read(log); ran != "ran\nran\n" {
		w.t.Errorf("the hook should fail once and succeed once:\n%s", ran)
	}
	w.assertRecovered(1)
}

// The packages are kept when the pull fails, so the second staging downloads nothing.
func stagingFailsLate(w *world) {
	const extracted = "cat /etc/pki/ca-trust/source/anchors/* | sed -n 2p | grep -Ff - /etc/ssl/certs/ca-certificates.crt || :"
	w.run(3, "stage", "--node", "rhel-0", "--https-proxy", "http://proxy.lab.test:9")
	before := w.sh("rhel-0", extracted)
	w.run(0, "stage", "--node", "rhel-0")
	if after := w.sh("rhel-0", extracted); before != "" || after == "" {
		w.t.Errorf("extracted CAs: %q, and then %q", before, after)
	}
}
