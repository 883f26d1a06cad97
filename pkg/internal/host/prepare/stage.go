package prepare

import (
	"cmp"
	"context"
	"os"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/images"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/settings"
)

// Stage fetches and checks all that a plan needs, while the node keeps serving.
func (h *Host) Stage(ctx context.Context, job agent.Job, plan *agent.Plan) (*agent.Staging, error) {
	if job.Rollback {
		return &agent.Staging{}, h.stageRollback(ctx, job)
	}
	defer h.Store.RemoveIfEmpty()
	defer os.RemoveAll(h.Store.DownloadDir(job.Target()))
	old, err := h.Store.Set(job.Target())
	if err = cmp.Or(err, os.RemoveAll(h.Store.DownloadDir(job.Target()))); err != nil {
		return nil, err
	}
	staging := &agent.Staging{}
	set, err := h.prepareSet(ctx, job, plan, old, staging)
	if err != nil {
		return nil, err
	}
	// Packages that have passed their checks are worth keeping even so, but not in place of a set that lacks nothing.
	pullErr := h.pullImages(ctx, job, plan, staging)
	if pullErr != nil && old != nil {
		return nil, pullErr
	}
	if err := install.BeforeStaging(ctx, h.Machine, job.Target()); err != nil {
		return nil, err
	} else if err := cmp.Or(h.Store.SaveSet(set), pullErr); err != nil {
		return nil, err
	}
	if plan.InPlace && staging.RebootReasons == nil { // no service starts anew, so none would read the CAs
		return staging, nil
	} else if err := settings.ExtractTrust(ctx, h.Store, job.Target()); err != nil { // it is slow, so it is done while the node serves
		staging.Warnings = append(staging.Warnings, err.Error())
	}
	return staging, nil
}

func (h *Host) pullImages(ctx context.Context, job agent.Job, plan *agent.Plan, staging *agent.Staging) error {
	puller := images.Puller{Proxy: job.Proxy, CABundle: job.CABundle, NoTLSVerify: job.NoTLSVerify, Progress: h.Progress}
	for _, image := range plan.Images {
		if err := puller.Require(ctx, image); err != nil {
			return err
		}
		staging.Changed = true
	}
	for _, image := range plan.CourtesyImages {
		if err := puller.Pull(ctx, image); err != nil {
			staging.Warnings = append(staging.Warnings, problem.New("%s was not pulled ahead, so CRI-O will have to: %v", image, err).Cause)
		}
	}
	return nil
}
