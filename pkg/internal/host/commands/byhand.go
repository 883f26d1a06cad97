package commands

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/probe"
)

// Status is what a node can tell without the cluster.
func (h *Host) Status(ctx context.Context) (*agent.Status, error) {
	facts, err := h.Facts(ctx)
	if err != nil {
		return nil, err
	}
	installed, err := packages.ReadInstalled(ctx)
	if err != nil {
		return nil, err
	}
	kubelet, _ := command.Run(ctx, "kubelet", "--version") // empty if it cannot run
	status := &agent.Status{
		Facts: *facts, OS: h.Variable("/etc/os-release", "PRETTY_NAME"), Kernel: h.Boot.Running(),
		Kubelet: strings.TrimSpace(strings.TrimPrefix(kubelet.Stdout, "Kubernetes")), Runtime: installed.Version(release.Runtime),
	}
	if status.RollbackStatus, err = h.preparing().RollbackStatus(facts.Run); err != nil {
		return nil, err
	}
	if facts.Config == nil {
		return status, nil
	}
	minor, releaseErr := release.ParseMinor(facts.Config.Release)
	if kubeletMinor, err := release.KubeMinor(status.Kubelet); err == nil && releaseErr == nil {
		status.Skew = new(minor.Kube() - kubeletMinor)
	}
	inspection, err := h.Verify(ctx, agent.Job{To: minor})
	if err == nil {
		status.Drift = inspection.Drift
	}
	return status, err
}

// PlanByHand plans for a node that somebody else has drained. Its config vouches for the cluster's release and proxy.
func (h *Host) PlanByHand(ctx context.Context, job *agent.Job, preferOwnProxy bool) (*agent.Plan, error) {
	facts, err := h.Facts(ctx)
	switch {
	case err != nil:
		return nil, err
	case facts.OSTree:
		return nil, probe.CheckNotCoreOS(h.Root)
	case facts.Config == nil || facts.Config.Release == "":
		return nil, problem.New("the host's config does not say which release it is of").Then("run rhel-upgrade --node with access to the cluster")
	}
	if minor, err := release.ParseMinor(facts.Config.Release); err != nil || minor != job.To {
		return nil, problem.New("the host's config is of release %s, and packages of %s would break it", facts.Config.Release, job.To).
			Then("wait until the Machine Config Operator has written the %s config", job.To)
	}
	job.Proxy = h.ownProxy().OverriddenBy(job.Proxy, preferOwnProxy)
	job.CABundle = h.Read("/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt")
	plan, err := h.preparing().Plan(ctx, *job)
	if err != nil || !plan.Disruptive() {
		return plan, err
	}
	// The install looks again once the kubelet is down.
	if pods, err := h.Workloads(ctx); err != nil {
		plan.Problems = append(plan.Problems, problem.New("cannot tell whether the node is drained: %v", err).Then("start CRI-O, or run rhel-upgrade --node with access to the cluster"))
	} else if len(pods) > 0 {
		plan.Problems = append(plan.Problems, problem.New("the node is not drained: it runs %s", strings.Join(pods, ", ")).
			Then("oc adm drain %s --ignore-daemonsets --delete-emptydir-data", facts.Hostname))
	}
	return plan, nil
}

// ownProxy is the cluster's, as the machine config has written it.
func (h *Host) ownProxy() agent.Proxy {
	const file = "/etc/mco/proxy.env"
	return agent.Proxy{HTTP: h.Variable(file, "HTTP_PROXY"), HTTPS: h.Variable(file, "HTTPS_PROXY"), NoProxy: h.Variable(file, "NO_PROXY")}
}

// InstallByHand installs the staged set and returns as the host reboots.
func (h *Host) InstallByHand(ctx context.Context, job agent.Job, author hoststate.Author) (warnings []string, _ error) {
	facts, err := h.Facts(ctx)
	if err != nil {
		return nil, err
	}
	if facts.InEffect() { // the record of an earlier run that nobody confirmed
		if _, err := h.change(ctx, agent.Request{Op: agent.OpForgetRun}); err != nil {
			return nil, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, job.InstallTimeout.Duration())
	defer cancel()
	run, err := h.install(limited, &hoststate.Run{
		To: job.To, BootID: facts.BootID, Started: time.Now().UTC(), Config: facts.Config.Name,
		RequireEmpty: true, Unattended: true, Timeout: job.InstallTimeout, Entry: rand.Text(), Author: author,
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, h.overdue(ctx, job.InstallTimeout)
	case ctx.Err() != nil:
		return h.afterSignal(ctx)
	case err != nil:
		return nil, err
	case !run.Complete():
		return run.Warnings, fmt.Errorf("the install %s: %w", run.Phase, run.Problem)
	}
	return run.Warnings, nil
}

func (h *Host) overdue(ctx context.Context, limit hoststate.Timeout) error {
	facts, err := h.Facts(ctx)
	if err != nil {
		return err
	}
	return facts.Overdue(limit)
}

// afterSignal allows for one that the install's own reboot has sent.
func (h *Host) afterSignal(ctx context.Context) (warnings []string, _ error) {
	run, over, err := install.Follow(context.WithoutCancel(ctx), h.machine())
	if err == nil && over && run.Complete() {
		return run.Warnings, nil
	}
	return nil, context.Cause(ctx)
}
