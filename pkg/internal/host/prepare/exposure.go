package prepare

import (
	"cmp"
	"context"
	"reflect"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/errata"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
)

// Standing is how the host is left by a run that has installed its set. It is nil if that has asked for no errata.
func (h *Host) Standing(ctx context.Context, job agent.Job) (*agent.Errata, error) {
	set, err := h.Store.Set(job.Target())
	if err != nil || job.Rollback {
		return nil, err
	}
	if set != nil && set.Fixed && !job.Packages.Patching.Security { // a bare command asks for what was staged
		job.Packages = resolve.StagedOptions(set, job)
	}
	if !job.Packages.Patching.Security {
		return nil, nil
	}
	if set != nil && !reflect.DeepEqual(job.Packages.Patching, set.Options.Patching) { // it has only seen another's install through
		set = nil
	}
	t, err := resolve.Begin(ctx, h.Host, job)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	known, _ := t.KnownErrata(ctx, job, set)     // with no session it has a gap in place of an error
	if err := t.EnsureSession(ctx); err != nil { // for the holds
		return nil, err
	}
	now, err := t.Running(ctx)
	if err != nil {
		return nil, err
	}
	standing := errata.Compare(known, now, now)
	standing.Unmet = unmet(standing, job.Packages.Patching, job, set)
	if err := t.CheckIDsKnown(); err != nil && set == nil && job.Approved == nil { // no plan has checked them
		standing.Unmet = append(standing.Unmet, problem.From(err))
	}
	return standing, nil
}

// Exposure says how the host stands with the errata of the release that it runs. It changes nothing but dnf's metadata cache.
func (h *Host) Exposure(ctx context.Context, job agent.Job) (*agent.Exposure, error) {
	if run, err := h.Store.Run(); err != nil {
		return nil, err
	} else if run.HalfInstalled() {
		return nil, problem.New("an install on the host is under way or did not finish").Then("see rhel-upgrade plan for this node")
	}
	installed, err := packages.ReadInstalled(ctx)
	if err != nil {
		return nil, err
	}
	kubelet := packages.WithoutEpoch(cmp.Or(installed.Version(release.Kubelet), installed.Version(release.Hyperkube)))
	if job.To, err = release.ParseMinor(kubelet); err != nil {
		return nil, problem.New("the host has no kubelet package of OpenShift 4").Then("run this on a RHEL worker")
	}
	t, err := resolve.Begin(ctx, h.Host, job)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	return t.Exposure(ctx)
}
