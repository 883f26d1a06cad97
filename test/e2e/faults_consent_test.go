//go:build lab

package e2e

import (
	"strings"

	"rhel-upgrade/test/lab"
)

func consentFaults() []fault {
	return []fault{
		{"no_on_a_drained_node", func(w *world) {
			declineOnADrainedNode(w, func() *process { return w.onTerminal("n", "rhel-upgrade --node rhel-0") }, "not confirmed")
		}},
		{"closed_window_on_a_drained_node", func(w *world) {
			declineOnADrainedNode(w, func() *process { return w.begin("--node", "rhel-0", "--not-after", "2020-01-01T00:00:00Z") }, "window has closed")
		}},
		{"prompt_through_a_pipe", promptThroughAPipe}, {"prompt_with_a_held_node", promptWithAHeldNode}, {"set_staged_unchecked", setStagedUnchecked},
	}
}

// onTerminal runs a shell line on a terminal, where somebody types an answer.
func (w *world) onTerminal(answer, line string) *process {
	return w.beginProgram(nil, "sh", "-c", `echo "$0" | script -qec "$1" /dev/null`, answer, line)
}

func declineOnADrainedNode(w *world, decline func() *process, reason string) {
	w.run(0, "--node", "rhel-0", "--until", "drain")
	before := w.packages("rhel-0")
	tool := decline()
	tool.wait()
	if w.packages("rhel-0") != before || w.Boots("rhel-0") != 1 {
		w.t.Fatal("the node was upgraded without consent")
	}
	tool.exits(3).says(reason, `State +cordoned; no package has changed`)
	w.assertSchedulable("rhel-0", false)

	w.onTerminal("y", "rhel-upgrade --node rhel-0").exits(0)
	w.assertRecovered(1)
}

func promptThroughAPipe(w *world) {
	for _, reader := range []string{"tee ", "cat >"} {
		shell := w.onTerminal("n", "rhel-upgrade --all 2>&1 | "+reader+w.home("log"))
		shell.wait()
		w.assertNeverTaken("rhel-0")
		shell.says("Cluster "+w.admin("oc", "whoami", "--show-server"), "2 nodes of pool worker, 1 at a time", `Go ahead\?`)
		if log := w.read(w.home("log")); !strings.Contains(log, "not confirmed") {
			w.t.Errorf("the log has:\n%s", log)
		}
	}
}

func promptWithAHeldNode(w *world) {
	holder, goOn := w.beginHeldAt("pre-cordon")
	w.onTerminal("n", "rhel-upgrade --all").exits(3).says(`(?s)rhel-0: held by .*\(pid \d+.*2 nodes of pool worker.*Go ahead\?`)
	goOn()
	holder.exits(0)
	w.assertRecovered(1)
	w.assertNeverTaken("rhel-1")
}

func setStagedUnchecked(w *world) {
	w.run(0, "stage", "--node", "rhel-0", "--enable-repo", lab.RepoBadSig, "--no-gpg-check")
	w.run(3, "--node", "rhel-0").says("staged with --no-gpg-check", "signature check.*openshift-clients")
	w.assertNeverTaken("rhel-0")

	w.check(w.StopProxy()) // the refusal has cost the set nothing
	w.run(0, "--node", "rhel-0", "--no-gpg-check")
	w.assertRecovered(1)
}
