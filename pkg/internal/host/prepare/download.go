package prepare

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/host/inplace"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// prepareSet returns a plan's set with all its checks passed. It stores nothing, so the old set is whole if one fails.
func (h *Host) prepareSet(ctx context.Context, job agent.Job, plan *agent.Plan, old *store.Set, staging *agent.Staging) (*store.Set, error) {
	run, runErr := h.Store.Run()
	arm, armErr := h.Store.Arm()
	if err := errors.Join(runErr, armErr); err != nil {
		return nil, err
	}
	set := &store.Set{To: plan.To, Patch: plan.Patch, StagedAt: store.Now(), Options: job.Packages, Streams: plan.Streams}
	fromOld := old != nil && !plan.StagedAt.IsZero()
	if fromOld {
		set = new(*old)
		set.Options = resolve.StagedOptions(old, job)
	}
	if !resolve.HasAsked(job, set) || plan.Errata != nil && plan.Errata.AsOf.IsZero() {
		set.Asked = store.Now()
	}
	set.Change, set.AskedBy, set.FallbackConfig = job.Change, job.Command, job.FallbackConfig
	set.Fixed = set.Fixed || job.Fresh || job.Approved != nil || arm.WaitsFor(job.Target())
	if fromOld && run.HalfInstalled() { // a half-installed host cannot be tested on
		return resolve.Skipping(set, job), nil
	}
	set.Errata, set.Boots = plan.Errata.Kept(store.Now()), plan.Kernel

	job.Packages = set.Options
	t, err := resolve.Begin(ctx, h.Host, job)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if !fromOld {
		if set.Files, staging.Changed, err = h.download(ctx, t, plan, old); err != nil {
			return nil, err
		}
	}
	h.Progress("checking signatures and testing the transaction")
	if set.Move, err = t.TestPlanned(ctx, plan.Changes, set.Files); err != nil {
		return nil, err
	}
	if !fromOld {
		set.Chosen = set.Move
		staging.Changed = !carryOver(old, set) || staging.Changed
	}
	if run.HalfInstalled() {
		return set, nil
	}
	if err := errors.Join(h.checkSet(ctx, t, job, set), h.checkArmingSurvives(ctx, job, set.Move, set.Files)); err != nil {
		return nil, err
	}
	if plan.InPlace {
		staging.RebootReasons = inplace.ReasonsToReboot(ctx, h.Host, t, plan.Changes, set)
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
func (h *Host) download(ctx context.Context, t *resolve.Transaction, plan *agent.Plan, old *store.Set) (files store.Files, fetched bool, _ error) {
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
	h.Progress(fmt.Sprintf("downloading %.1f MiB", float64(packages.BytesOf(missing, origins))/(1<<20)))
	request := packages.Request{Install: missing.Specs(), Remove: packages.Exactly(plan.Changes).Remove}
	fresh, err := t.Fetch(ctx, request, missing, origins, h.Store.DownloadDir(plan.Target()))
	return slices.Concat(files, fresh), true, err
}

// checkSet proves that the node will have what it needs to boot.
func (h *Host) checkSet(ctx context.Context, t *resolve.Transaction, job agent.Job, set *store.Set) error {
	_, config, err := h.Configs(job)
	if err != nil {
		return err
	}
	coming, err := packages.Contents(ctx, set.Files.Paths().Of(set.Move.Added()))
	if err != nil {
		return err
	}
	errs := h.CheckPrograms(config, job.To, probe.Among(coming))
	return errors.Join(append(errs, t.CheckPins(set.Move.After), t.CheckDrivers(ctx, set.Move), h.CheckUnits(config, coming), h.CheckRoom(ctx, set.Move, set.Files))...)
}
