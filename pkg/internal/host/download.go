package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
)

// prepareSet returns a plan's set with all its checks passed. It stores nothing, so the old set is whole if one fails.
func (h *Host) prepareSet(ctx context.Context, job agent.Job, plan *agent.Plan, old *store.Set, staging *agent.Staging) (*store.Set, error) {
	run, runErr := h.store.Run()
	arm, armErr := h.store.Arm()
	if err := errors.Join(runErr, armErr); err != nil {
		return nil, err
	}
	set := &store.Set{To: plan.To, StagedAt: now(), Options: job.Packages, Streams: plan.Streams}
	fromOld := old != nil && !plan.StagedAt.IsZero()
	if fromOld {
		set = new(*old)
		set.Options = stagedOptions(old, job)
	}
	if set.Change != job.Change || plan.Errata != nil && plan.Errata.AsOf.IsZero() {
		set.Asked = now()
	}
	set.Change, set.FallbackConfig = job.Change, job.FallbackConfig
	set.Fixed = set.Fixed || job.Fresh || job.Approved != nil || arm.Waiting() && arm.To == job.To
	if fromOld && run.HalfInstalled() { // a half-installed host cannot be tested on
		return skipping(set, job), nil
	}
	set.Errata = plan.Errata.Kept(now())

	job.Packages = set.Options
	t, err := h.transaction(ctx, job)
	if err != nil {
		return nil, err
	}
	defer t.close()
	if !fromOld {
		if set.Files, staging.Changed, err = h.download(ctx, t, plan, old); err != nil {
			return nil, err
		}
	}
	h.progress("checking signatures and testing the transaction")
	if set.Move, err = t.testPlanned(ctx, plan.Changes, set.Files); err != nil {
		return nil, err
	}
	if !fromOld {
		set.Chosen = set.Move
		staging.Changed = !carryOver(old, set) || staging.Changed
	}
	if run.HalfInstalled() {
		return set, nil
	}
	if err := errors.Join(h.checkSet(ctx, t, job, set), h.checkArmingSurvives(ctx, job.To, set.Move, set.Files)); err != nil {
		return nil, err
	}
	if plan.InPlace {
		staging.RebootReasons = h.reasonsToReboot(ctx, t, plan.Changes, set)
	}
	set.Undo, err = h.prepareUndo(ctx, t, job, plan, set, old, staging)
	return set, err
}

// carryOver keeps what is known of a set that has been chosen once more, and reports whether that leaves it as it was.
func carryOver(old, set *store.Set) (same bool) {
	if old == nil || !old.Chosen.Same(set.Chosen) || set.Fixed && !old.Fixed {
		return false
	}
	set.StagedAt, set.TrustExtracted, set.Fixed = old.StagedAt, old.TrustExtracted, old.Fixed
	return true
}

// download brings the files of a plan that an old set does not have already.
func (h *Host) download(ctx context.Context, t *transaction, plan *agent.Plan, old *store.Set) (files store.Files, fetched bool, _ error) {
	origins := packages.OriginsOf(plan.Changes)
	var missing packages.List
	for _, c := range plan.Changes {
		if c.Action != hoststate.Erase {
			missing = append(missing, packages.Incoming(c))
		}
	}
	if old != nil {
		files, missing = old.Files.Intact().Pick(missing)
	}
	if len(missing) == 0 {
		return files, false, nil
	}
	h.progress(fmt.Sprintf("downloading %.1f MiB", float64(bytesOf(missing, origins))/(1<<20)))
	request := packages.Request{Install: missing.Specs(), Remove: packages.Exactly(plan.Changes).Remove}
	fresh, err := t.fetch(ctx, request, missing, origins, h.store.DownloadDir(plan.To))
	return slices.Concat(files, fresh), true, err
}

func bytesOf(list packages.List, origins map[packages.Package]packages.Origin) (bytes int64) {
	for _, p := range list {
		bytes += origins[p].Bytes
	}
	return bytes
}

// fetch downloads some packages into a directory, and describes their files.
func (t *transaction) fetch(ctx context.Context, request packages.Request, wanted packages.List, origins map[packages.Package]packages.Origin, dir string) (files store.Files, err error) {
	if err = os.MkdirAll(dir, 0o700); err == nil && !t.online {
		err = t.open(ctx, packages.Source{})
	}
	if err == nil {
		err = t.explain(ctx, t.session.Download(ctx, request, dir))
	}
	var described packages.List
	paths, _ := filepath.Glob(filepath.Join(dir, "*.rpm"))
	if err == nil && len(paths) > 0 {
		described, err = packages.Describe(ctx, paths)
	}
	if err != nil {
		return nil, err
	}
	for _, p := range wanted {
		i := slices.Index(described, p)
		if i < 0 {
			return nil, problem.New("the repositories changed after the plan was made: the download did not bring %s %s", p.Name, p.Version).Then("run this again")
		}
		sum, err := store.Checksum(paths[i])
		if err != nil {
			return nil, err
		}
		files = append(files, store.File{Path: paths[i], SHA256: sum, Name: p.Name, Arch: p.Arch, Version: p.Version, Repo: origins[p].Repo})
	}
	return files, nil
}

// testPlanned has dnf check the signatures and rpm try the transaction, which has to be the planned one.
func (t *transaction) testPlanned(ctx context.Context, planned []hoststate.Change, files store.Files) (packages.Move, error) {
	if len(planned) == 0 {
		return packages.Standstill(t.Installed), nil
	}
	if err := t.open(ctx, files.Source()); err != nil {
		return packages.Move{}, err
	}
	tested, err := t.session.Test(ctx, packages.Exactly(planned))
	if err != nil {
		return packages.Move{}, t.explain(ctx, err)
	}
	if extra, lacking := differences(tested.Move, planned); extra != nil || lacking != nil {
		return tested.Move, problem.New("the host has changed after the plan was made: the transaction differs in %s", strings.Join(slices.Concat(extra, lacking), ", ")).
			Then("run this again")
	}
	tested.Origins = packages.OriginsOf(planned)
	return tested.Move, t.checkHeldErasures(ctx, tested.Move)
}

// checkSet proves that the node will have what it needs to boot.
func (h *Host) checkSet(ctx context.Context, t *transaction, job agent.Job, set *store.Set) error {
	_, config, err := h.configs(job)
	if err != nil {
		return err
	}
	coming, err := packages.Contents(ctx, set.Files.Paths().Of(set.Move.Added()))
	if err != nil {
		return err
	}
	errs := h.checkPrograms(config, job.To, among(coming))
	return errors.Join(append(errs, t.checkPins(set.Move.After), t.checkDrivers(ctx, set.Move), h.checkUnits(config, coming), h.checkRoom(ctx, set.Move, set.Files))...)
}
