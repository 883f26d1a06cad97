package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/images"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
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
	downloaded, err := h.stagePackages(ctx, job, plan)
	if err != nil {
		return nil, err
	}
	staging := &agent.Staging{Changed: downloaded}

	puller := images.Puller{Proxy: job.Proxy, CABundle: job.CABundle, NoTLSVerify: job.NoTLSVerify, Progress: h.progress}
	for _, image := range plan.Images {
		if err := puller.Require(ctx, image); err != nil {
			return nil, err
		}
		staging.Changed = true
	}
	for _, image := range plan.CourtesyImages {
		if err := puller.Pull(ctx, image); err != nil {
			staging.Warnings = append(staging.Warnings, problem.New("%s was not pulled ahead, so CRI-O will have to: %v", image, err).Cause)
		}
	}
	if err := h.extractTrust(ctx, job.To); err != nil { // it is slow, so it is done while the node serves
		staging.Warnings = append(staging.Warnings, err.Error())
	}
	_, err = h.keepProgram()
	return staging, err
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

func (h *Host) stagePackages(ctx context.Context, job agent.Job, plan *agent.Plan) (downloaded bool, err error) {
	set, err := h.store.Set(job.To)
	if err != nil {
		return false, err
	}
	if set != nil && !plan.StagedAt.IsZero() {
		job.Packages, set.Changes = stagedOptions(set, job), plan.Changes
	} else if set != nil && (!slices.Equal(set.Changes, plan.Changes) || set.CheckFiles() != nil) {
		set = nil
	}
	t, err := h.transaction(ctx, job)
	if err == nil {
		err = t.AwaitLock(ctx)
	}
	if err != nil {
		return false, err
	}
	if downloaded = set == nil; downloaded {
		if set, err = h.download(ctx, t, plan); err != nil {
			return false, err
		}
	} else if set.Options.NoGPGCheck && !job.Packages.NoGPGCheck {
		set.Tested = ""
	}
	set.Options, set.FallbackConfig = job.Packages, job.FallbackConfig

	if err = h.checkSet(ctx, t, job, set); err == nil {
		err = h.store.SaveSet(set)
	}
	if err != nil && downloaded {
		err = errors.Join(err, h.store.RemoveSet(job.To))
		h.store.RemoveIfEmpty()
	}
	return downloaded, err
}

// download replaces the release's staged set, but only once the new one has arrived whole.
func (h *Host) download(ctx context.Context, t *transaction, plan *agent.Plan) (*store.Set, error) {
	set := &store.Set{To: plan.To, StagedAt: time.Now().UTC().Truncate(time.Second), Changes: plan.Changes}
	final := h.store.SetDir(plan.To)
	partial := final + ".partial"
	defer h.store.RemoveIfEmpty()
	defer os.RemoveAll(partial)
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o700)); err != nil {
		return nil, err
	}
	if len(plan.Changes) > 0 {
		h.progress(fmt.Sprintf("downloading %.1f MiB", float64(plan.DownloadBytes)/(1<<20)))
		request, err := t.request(ctx)
		if err != nil {
			return nil, err
		}
		changes, err := t.Download(ctx, request, partial)
		if err != nil {
			return nil, err
		}
		if extra := unlisted(changes, plan.Changes); extra != "" {
			return nil, problem.New("the repositories changed after the plan was made: the transaction would now %s", extra).Then("run this again")
		}
		if set.Files, err = describeFiles(ctx, partial, final); err != nil {
			return nil, err
		}
	}
	files := filesOf(set)
	for _, c := range plan.Changes {
		if c.Action != agent.Erase && files[packages.Package{Name: c.Name, Arch: c.Arch, Version: c.To}] == "" {
			return nil, problem.New("the download did not bring %s %s", c.Name, c.To).Then("run this again")
		}
	}
	return set, errors.Join(os.RemoveAll(final), os.Rename(partial, final), store.Sync(filepath.Dir(final)))
}

func describeFiles(ctx context.Context, dir, futureDir string) ([]store.File, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.rpm"))
	if len(paths) == 0 {
		return nil, err
	}
	described, err := packages.Describe(ctx, paths)
	if err != nil {
		return nil, err
	}
	files := make([]store.File, len(paths))
	for i, p := range described {
		files[i] = store.File{Path: filepath.Join(futureDir, filepath.Base(paths[i])), Name: p.Name, Arch: p.Arch, Version: p.Version}
		if files[i].SHA256, err = store.Checksum(paths[i]); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// checkSet proves the signatures, the transaction, and that the node will have what it needs to boot.
func (h *Host) checkSet(ctx context.Context, t *transaction, job agent.Job, set *store.Set) error {
	run, err := h.store.Run()
	if err != nil || run.Cut() { // a half-installed host cannot be tested on
		return err
	}
	h.progress("checking signatures and testing the transaction")
	if err := t.test(ctx, set); err != nil {
		return err
	}
	_, config, err := h.configs(job)
	if err != nil {
		return err
	}
	coming, err := packages.Contents(ctx, t.stagedRequest(set).Install)
	if err != nil {
		return err
	}
	return errors.Join(append(h.checkPrograms(config, job.To, among(coming)), h.checkUnits(config, coming))...)
}
