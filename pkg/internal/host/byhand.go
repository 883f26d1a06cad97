package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// Status is what a node can tell without the cluster.
func (h *Host) Status(ctx context.Context) (*agent.Status, error) {
	facts, err := h.facts(ctx)
	if err != nil {
		return nil, err
	}
	installed, err := packages.ReadInstalled(ctx)
	if err != nil {
		return nil, err
	}
	kubelet, _ := command.Run(ctx, "kubelet", "--version") // empty if it cannot run
	status := &agent.Status{
		Facts: *facts, OS: h.variable("/etc/os-release", "PRETTY_NAME"), Kernel: h.boot.Running(),
		Kubelet: strings.TrimSpace(strings.TrimPrefix(kubelet.Stdout, "Kubernetes")), Runtime: installed.Version(release.Runtime),
	}
	if undo, err := h.store.Kept(); err != nil {
		return nil, err
	} else if status.Rollback = wayOf(undo); facts.Run.HalfInstalled() {
		undo, _ = h.undoFor(agent.Job{To: facts.Run.To}, facts.Run)
		status.Rollback = wayOf(undo)
	}
	if facts.Config == nil {
		return status, nil
	}
	minor, releaseErr := release.ParseMinor(facts.Config.Release)
	if kubeletMinor, err := release.KubeMinor(status.Kubelet); err == nil && releaseErr == nil {
		status.Skew = new(minor.Kube() - kubeletMinor)
	}
	inspection, err := h.verify(ctx, agent.Job{To: minor})
	if err == nil {
		status.Drift = inspection.Drift
	}
	return status, err
}

// PlanByHand plans for a node that somebody else has drained. Its config vouches for the cluster's release and proxy.
func (h *Host) PlanByHand(ctx context.Context, job *agent.Job, preferOwnProxy bool) (*agent.Plan, error) {
	facts, err := h.facts(ctx)
	switch {
	case err != nil:
		return nil, err
	case facts.OSTree:
		return nil, CheckNotCoreOS(h.root)
	case facts.Config == nil || facts.Config.Release == "":
		return nil, problem.New("the host's config does not say which release it is of").Then("run rhel-upgrade --node with access to the cluster")
	}
	if minor, err := release.ParseMinor(facts.Config.Release); err != nil || minor != job.To {
		return nil, problem.New("the host's config is of release %s, and packages of %s would break it", facts.Config.Release, job.To).
			Then("wait until the Machine Config Operator has written the %s config", job.To)
	}
	const file = "/etc/mco/proxy.env"
	own := agent.Proxy{HTTP: h.variable(file, "HTTP_PROXY"), HTTPS: h.variable(file, "HTTPS_PROXY"), NoProxy: h.variable(file, "NO_PROXY")}
	job.Proxy = own.OverriddenBy(job.Proxy, preferOwnProxy)
	job.CABundle = h.read("/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt")
	plan, err := h.plan(ctx, *job)
	if err != nil || !plan.Disruptive() {
		return plan, err
	}
	// The install looks again once the kubelet is down.
	if pods, err := h.workloads(ctx); err != nil {
		plan.Problems = append(plan.Problems, problem.New("cannot tell whether the node is drained: %v", err).Then("start CRI-O, or run rhel-upgrade --node with access to the cluster"))
	} else if len(pods) > 0 {
		plan.Problems = append(plan.Problems, problem.New("the node is not drained: it runs %s", strings.Join(pods, ", ")).
			Then("oc adm drain %s --ignore-daemonsets --delete-emptydir-data", facts.Hostname))
	}
	return plan, nil
}

// StageByHand fetches what PlanByHand found.
func (h *Host) StageByHand(ctx context.Context, job agent.Job, plan *agent.Plan) (*agent.Staging, error) {
	return h.stage(ctx, job, plan)
}

// InstallByHand installs the staged set and returns as the host reboots.
func (h *Host) InstallByHand(ctx context.Context, job agent.Job, author hoststate.Author) (warnings []string, _ error) {
	facts, err := h.facts(ctx)
	if err != nil {
		return nil, err
	}
	if facts.InEffect() { // the record of an earlier run that nobody confirmed
		if err := h.store.RemoveRun(); err != nil {
			return nil, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, job.InstallTimeout.Duration())
	defer cancel()
	wanted := &hoststate.Run{
		To: job.To, BootID: facts.BootID, Started: time.Now().UTC(), Config: facts.Config.Name, RequireEmpty: true, Unattended: true, Timeout: job.InstallTimeout,
		Entry: rand.Text(), Author: author,
	}
	run, err := h.install(limited, wanted)
	if errors.Is(err, context.DeadlineExceeded) {
		if facts, err = h.facts(ctx); err == nil {
			err = facts.Overdue(job.InstallTimeout)
		}
	} else if err == nil && !run.Complete() {
		err = fmt.Errorf("the install %s: %w", run.Phase, run.Problem)
	}
	return h.warningsOf(wanted), err
}

// warningsOf reads them from the history, as an install that nobody will confirm removes its own record.
func (h *Host) warningsOf(run *hoststate.Run) (warnings []string) {
	history, err := h.History(run.Started.Truncate(time.Second))
	if err != nil {
		return []string{"the install's own warnings cannot be read: " + err.Error()}
	}
	for _, entry := range history.Entries {
		if entry.ID == run.Entry {
			warnings = entry.Warnings
			if len(entry.SetAside) > 0 {
				warnings = append(warnings, "rpm has left beside config files: "+strings.Join(entry.SetAside, ", "))
			}
		}
	}
	return warnings
}
