package host

import (
	"cmp"
	"context"
	"os"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/images"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// stage fetches and checks all that a plan needs, while the node keeps serving.
func (h *Host) stage(ctx context.Context, job agent.Job, plan *agent.Plan) (*agent.Staging, error) {
	unlock, err := h.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if job.Back {
		return &agent.Staging{}, h.stageRollback(ctx, job)
	}
	defer h.store.RemoveIfEmpty()
	defer os.RemoveAll(h.store.DownloadDir(job.To))
	old, err := h.store.Set(job.To)
	if err = cmp.Or(err, os.RemoveAll(h.store.DownloadDir(job.To))); err != nil {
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
	if err := h.refreshProgram(); err != nil {
		return nil, err
	} else if err := cmp.Or(h.store.SaveSet(set), pullErr); err != nil {
		return nil, err
	}
	if plan.InPlace && staging.RebootReasons == nil { // no service starts anew, so none would read the CAs
		return staging, nil
	} else if err := h.extractTrust(ctx, job.To); err != nil { // it is slow, so it is done while the node serves
		staging.Warnings = append(staging.Warnings, err.Error())
	}
	return staging, nil
}

// withWaiting adds to a request's outcome what is staged for later runs after it, for the Node to show. An armed set shows as armed.
func (h *Host) withWaiting(staging *agent.Staging, err error) (*agent.Staging, error) {
	arm, _ := h.store.Arm()
	for _, to := range h.store.Staged() {
		set, _ := h.store.Set(to)
		if err != nil || set == nil || !set.Fixed || set.Move.Empty() || arm.Waiting() && arm.To == to {
			continue
		}
		if staging.Waiting == nil || set.StagedAt.After(staging.Waiting.Since) {
			staging.Waiting = &agent.Staged{To: to, Since: set.StagedAt, Packages: len(set.Move.Changes()), Patching: set.Options.Patching.String()}
		}
	}
	return staging, err
}

func (h *Host) pullImages(ctx context.Context, job agent.Job, plan *agent.Plan, staging *agent.Staging) error {
	puller := images.Puller{Proxy: job.Proxy, CABundle: job.CABundle, NoTLSVerify: job.NoTLSVerify, Progress: h.progress}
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

// refreshProgram comes before any write, as a boot-time unit that an earlier release left could not read today's formats.
func (h *Host) refreshProgram() error {
	run, runErr := h.store.Run()
	arm, err := h.store.Arm()
	switch {
	case runErr != nil || err != nil:
	case run.HalfInstalled():
		_, err = h.enableBootUnit(run.Timeout)
	case arm.Waiting():
		_, err = h.enableBootUnit(arm.Timeout)
	default:
		_, err = h.keepProgram()
	}
	return cmp.Or(runErr, err)
}

// extractTrust is owed once for each staged set: MCD writes the cluster's CAs as an anchor file and does not always extract them.
func (h *Host) extractTrust(ctx context.Context, to release.Minor) error {
	set, err := h.store.Set(to)
	if set == nil || set.TrustExtracted || !command.Exists("update-ca-trust") {
		return err
	}
	if _, err := command.Run(ctx, "update-ca-trust"); err != nil {
		return err
	}
	set.TrustExtracted = true
	return h.store.SaveSet(set)
}

// lock takes the host's state for a change, which must not happen under a running install.
func (h *Host) lock(ctx context.Context) (unlock func(), err error) {
	if unlock, err = h.store.Lock(ctx); err != nil {
		return nil, err
	}
	installing, err := h.installing(ctx)
	if err == nil && installing {
		err = problem.New("an install is under way on the host").Then("wait for it; rhel-upgrade host status there shows how far it is")
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
