//go:build lab

package hostlab

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// call sends one request as the admin's side does.
func (h *host) call(request agent.Request, answer any) error {
	cmd := hosts.OnNode(h.t.Context(), h.name, agent.InstalledProgram, "host", "agent")
	requests, events := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	cmd.Stderr = cmd.Stdout
	wait := start(cmd)
	defer func() { _, _ = requests.Close(), wait() }()
	client := &agent.Client{Events: bufio.NewReader(events), Requests: requests, Hangup: func() {}}
	return client.Call(h.t.Context(), request, answer, func(string) {})
}

func ask[T any](h *host, request agent.Request) (answer T) {
	h.t.Helper()
	h.check(h.call(request, &answer))
	return answer
}

func (h *host) facts() agent.Facts { return ask[agent.Facts](h, agent.Request{Op: agent.OpFacts}) }

func (h *host) lastEntry() agent.Entry {
	entries := ask[agent.History](h, agent.Request{Op: agent.OpHistory}).Entries
	return entries[len(entries)-1]
}

// newJob is one command's, for the test's own unsigned packages. Its release asks for no others, as no repository has them.
func newJob(patching agent.Patching) agent.Job {
	options := agent.PackageOptions{Patching: patching, NoGPGCheck: true}
	for _, list := range []string{"node", "support", "support-arch", "support-rhel"} {
		options.Overrides = append(options.Overrides, release.Change{List: list, Set: &[]string{}})
	}
	return agent.Job{To: 18, Change: rand.Text(), Packages: options}
}

func security() agent.Job   { return newJob(agent.Patching{Security: true}) }
func allUpdates() agent.Job { return newJob(agent.Patching{All: true}) }

func back() agent.Job {
	job := newJob(agent.Patching{})
	job.Rollback, job.Named = true, true
	return job
}

// outcome is how a command ended.
type outcome struct {
	h    *host
	plan agent.Plan
	// standing is what the host says of its errata at the end.
	standing *agent.Errata
	// err is a refusal or a failure.
	err error
	// said has its warnings, causes and remedies.
	said []string
}

func (o *outcome) fail(err error) {
	if err != nil {
		p := problem.From(err)
		o.err, o.said = errors.Join(o.err, err), append(o.said, p.Cause, p.Next)
		o.h.note("  refused: %s; %s", p.Cause, p.Next)
	}
}

func (o *outcome) succeeds() *outcome {
	o.h.t.Helper()
	o.h.check(o.err)
	return o
}

func (o *outcome) fails() *outcome {
	o.h.t.Helper()
	if o.err == nil {
		o.h.t.Fatalf("it went ahead with %v", o.plan.Changes)
	}
	return o
}

func (o *outcome) says(patterns ...string) *outcome {
	o.h.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(strings.Join(o.said, "\n")) {
			o.h.t.Errorf("%q is not among %q", pattern, o.said)
		}
	}
	return o
}

func (o *outcome) neverSays(text string) *outcome {
	o.h.t.Helper()
	if strings.Contains(strings.Join(o.said, "\n"), text) {
		o.h.t.Errorf("%q is among %q", text, o.said)
	}
	return o
}

func (h *host) plan(job agent.Job) *outcome {
	o := &outcome{h: h}
	err := h.call(agent.Request{Op: agent.OpPlan, Job: job}, &o.plan)
	h.note("plan (back %v, fresh %v) %s, excluding %v: %v, warnings %q", job.Rollback, job.Fresh, job.Packages.Patching, job.Packages.Exclude, o.plan.Changes, o.plan.Warnings)
	o.said = append(o.said, o.plan.Warnings...)
	o.fail(err)
	for _, p := range o.plan.Problems {
		o.fail(p)
	}
	return o
}

// prepare plans, and then stages or arms.
func (h *host) prepare(op agent.Op, job agent.Job) *outcome {
	o := h.plan(job)
	if o.err == nil && o.plan.Installs() {
		var staging agent.Staging
		o.fail(h.call(agent.Request{Op: op, Job: job, Plan: &o.plan, BootID: must(h.try(bootID)), Entry: &agent.Entry{}}, &staging))
		o.said = append(o.said, staging.Warnings...)
	}
	return o
}

// stopAfterStaging is an upgrade that is stopped before the node has its turn.
func (h *host) stopAfterStaging(job agent.Job) *outcome { return h.prepare(agent.OpStage, job) }

func (h *host) stage(job agent.Job) *outcome {
	job.Fresh = true
	return h.prepare(agent.OpStage, job)
}

func (h *host) arm(job agent.Job) *outcome {
	job.Fresh = true
	return h.prepare(agent.OpArm, job)
}

// run is a whole upgrade or rollback.
func (h *host) run(job agent.Job) *outcome {
	o := h.stopAfterStaging(job)
	if o.err == nil && o.plan.Installs() {
		h.install(job, o)
	}
	return o
}

// install takes a staged host through its reboot, or through the power cut that a test has laid on.
func (h *host) install(job agent.Job, o *outcome) {
	h.t.Helper()
	before := h.facts()
	run := &hoststate.Run{To: job.To, BootID: before.BootID, Started: time.Now().UTC(), Config: before.Config.Name, Rollback: job.Rollback, InPlace: o.plan.InPlace}
	run.Author.Change = h.change
	ended := &hoststate.Run{}
	err := h.call(agent.Request{Op: agent.OpInstall, Run: run}, ended)
	if errors.Is(err, agent.ErrLost) || ended.Phase == hoststate.Rebooting {
		h.awaitBootAfter(before.BootID)
		ended, err = h.facts().Run, nil
	}
	h.check(err)
	h.note("  the install is %s, with the warnings %q", ended.Phase, ended.Warnings)
	o.said = append(o.said, ended.Warnings...)
	if ended.Problem != nil {
		o.fail(ended.Problem)
	} else if !ended.Complete() {
		o.fail(fmt.Errorf("the install ended as %s", ended.Phase))
	} else {
		o.standing = ask[agent.Staging](h, agent.Request{Op: agent.OpFinish, Job: job}).Errata
	}
}

// rebootIntoNewConfig is what the MCO does to an armed host.
func (h *host) rebootIntoNewConfig() {
	h.check(hosts.WriteNewConfig(h.name))
	h.reboot()
}

func ids(advisories []agent.Advisory) string { return strings.Join(agent.IDsOf(advisories), " ") }

// verdicts is each advisory's ID and status, for those that the options choose.
func (h *host) verdicts(patching agent.Patching) string {
	h.t.Helper()
	var words []string
	for _, a := range ask[agent.Exposure](h, agent.Request{Op: agent.OpErrata, Job: newJob(patching)}).Advisories {
		words = append(words, a.ID+":"+string(a.Status))
	}
	return strings.Join(words, " ")
}

func (h *host) hasVerdicts(want string) {
	h.t.Helper()
	if got := h.verdicts(agent.Patching{}); got != want {
		h.t.Errorf("the verdicts are %q, and not %q", got, want)
	}
}
