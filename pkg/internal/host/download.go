package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/problem"
)

// prepareSet returns a plan's set with all its checks passed. It stores nothing, so the old set is whole if one fails.
func (h *Host) prepareSet(ctx context.Context, job agent.Job, plan *agent.Plan, old *store.Set, staging *agent.Staging) (set *store.Set, _ error) {
	if old != nil && !plan.StagedAt.IsZero() {
		set = new(*old)
		job.Packages, set.Changes = stagedOptions(old, job), plan.Changes
	} else if old != nil && slices.Equal(old.Changes, plan.Changes) && old.CheckFiles() == nil {
		set = new(*old)
	}
	t, err := h.transaction(ctx, job)
	if err == nil {
		err = t.AwaitLock(ctx)
	}
	if err != nil {
		return nil, err
	}
	if staging.Changed = set == nil; staging.Changed {
		if set, err = h.download(ctx, t, plan); err != nil {
			return nil, err
		}
	} else if set.Options.NoGPGCheck && !job.Packages.NoGPGCheck {
		set.Tested = ""
	}
	set.Options, set.FallbackConfig, set.Streams, set.Errata = job.Packages, job.FallbackConfig, plan.Streams, plan.Errata.Kept(now())

	if run, err := h.store.Run(); err != nil || run.Cut() { // a half-installed host cannot be tested on
		return set, err
	}
	if err := h.checkSet(ctx, t, job, set); err != nil {
		return nil, err
	}
	if plan.InPlace {
		staging.RebootReasons = h.reasonsToReboot(ctx, t, plan.Changes, set)
	}
	if set.Undo, err = h.prepareUndo(ctx, t, job, plan, old, staging); set.Undo != nil {
		set.Undo.Errata = set.Errata.Undone()
	}
	return set, err
}

func (h *Host) download(ctx context.Context, t *transaction, plan *agent.Plan) (*store.Set, error) {
	set := &store.Set{To: plan.To, StagedAt: now(), Changes: plan.Changes}
	if len(plan.Changes) == 0 {
		return set, nil
	}
	h.progress(fmt.Sprintf("downloading %.1f MiB", float64(plan.DownloadBytes)/(1<<20)))
	dir := h.store.DownloadDir(plan.To)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	fetched, err := t.Download(ctx, t.requestOf(plan.Changes, packages.Package.String), dir)
	if err != nil {
		return nil, err
	} else if extra := unlisted(fetched.Changes, plan.Changes); extra != "" {
		return nil, problem.New("the repositories changed after the plan was made: the transaction would now %s", extra).Then("run this again")
	}
	set.Files, err = collect(ctx, dir, packages.Needed(plan.Changes))
	return set, err
}

// collect describes the files in which a download has brought some packages.
func collect(ctx context.Context, dir string, wanted []packages.Package) (files []store.File, err error) {
	var described []packages.Package
	paths, err := filepath.Glob(filepath.Join(dir, "*.rpm"))
	if len(paths) > 0 {
		described, err = packages.Describe(ctx, paths)
	}
	if err != nil {
		return nil, err
	}
	for _, p := range wanted {
		i := slices.Index(described, p)
		if i < 0 {
			return nil, problem.New("the download did not bring %s %s", p.Name, p.Version).Then("run this again")
		}
		sum, err := store.Checksum(paths[i])
		if err != nil {
			return nil, err
		}
		files = append(files, store.File{Path: paths[i], SHA256: sum, Name: p.Name, Arch: p.Arch, Version: p.Version})
	}
	return files, nil
}

// checkSet proves the signatures, the transaction, and that the node will have what it needs to boot.
func (h *Host) checkSet(ctx context.Context, t *transaction, job agent.Job, set *store.Set) error {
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
	roomErr := h.checkRoom(ctx, t, set, t.Installed.Pending(set.Changes))
	return errors.Join(append(h.checkPrograms(config, job.To, among(coming)), h.checkUnits(config, coming), roomErr)...)
}
