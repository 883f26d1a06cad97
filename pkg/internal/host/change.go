package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/problem"
	"rhel-upgrade/pkg/internal/release"
)

// changePackages runs the transaction, and judges it by the exit status and the RPM database.
func (in *installer) changePackages(ctx context.Context) error {
	resumed, before := in.run.Changed, in.t.Installed
	changes := in.changesToMake(resumed)
	in.run.Changed = true
	// In this order, so that the hold never lasts into a boot with no record of what would end it.
	if err := in.enter(agent.Installing); err != nil {
		in.run.Changed = resumed
		return err
	} else if err := in.holdAcrossBoots(ctx); err != nil {
		in.run.Changed = resumed
		return err
	}
	in.entry.Changes, in.entry.Waived = changes, slices.Concat(in.run.Author.Waived, in.set.Options.Waivers())
	in.tell(agent.Began, nil)

	outcome, err := in.transact(ctx, changes, resumed)
	in.run.Warnings = append(in.run.Warnings, outcome.Warnings...)
	ctx, cancel := cleaningUp(ctx)
	defer cancel()
	after, readErr := packages.ReadInstalled(ctx)
	if in.t.Installed = after; readErr != nil {
		return cmp.Or(err, readErr)
	}
	if left := undone(after, changes); err == nil && left != "" {
		found := problem.New("the transaction did not %s", left).Then("see /var/log/dnf.rpm.log on the host, remove the cause, then run this again")
		if err = found; outcome.Complaint != nil {
			found.Cause += ": " + outcome.Complaint.Error()
		}
	}
	if err == nil {
		return in.t.checkPins(nil)
	} else if !resumed && after.Fingerprint() == before.Fingerprint() {
		damage, unknown := in.damage(ctx, in.t, in.set)
		in.run.Changed = outcome.Began && (len(damage) > 0 || unknown != nil)
	}
	return err
}

// changesToMake takes in all of an interrupted install, but for what the admin has updated since.
func (in *installer) changesToMake(resumed bool) (changes []agent.Change) {
	installed := in.t.Installed
	if in.run.Rollback {
		changes, in.run.Kernels = withoutKernelErasures(installed.Rebase(in.set.Changes, !resumed))
		return changes
	} else if !resumed {
		return installed.Remaining(in.set.Changes)
	}
	changes, in.run.Warnings = withoutOvertaken(installed, in.set.Changes)
	return changes
}

func withoutOvertaken(installed packages.Installed, all []agent.Change) (changes []agent.Change, warnings []string) {
	for _, c := range all {
		if installed.Overtaken(c) {
			warnings = append(warnings, fmt.Sprintf("%s has been updated to %s since the install began, and stays at that", c.Name, installed.Version(c.Name)))
		} else {
			changes = append(changes, c)
		}
	}
	return changes, warnings
}

// withoutKernelErasures sets aside the new kernel, which goes only once the previous one has booted.
func withoutKernelErasures(all []agent.Change) (changes, kernels []agent.Change) {
	for _, c := range all {
		if c.Action == agent.Erase && release.IsKernel(c.Name) {
			kernels = append(kernels, c)
		} else {
			changes = append(changes, c)
		}
	}
	return changes, kernels
}

// transact leaves it to dnf where dnf can do it: forwards, on a database that can be believed.
func (in *installer) transact(ctx context.Context, changes []agent.Change, resumed bool) (packages.Outcome, error) {
	if !resumed && !in.run.Rollback {
		if request := in.t.stagedRequest(in.set); !request.Empty() {
			return in.t.Install(ctx, request)
		}
		return packages.Outcome{}, nil
	}
	err := packages.Force(ctx, changes, filesOf(in.set))
	if err == nil && in.run.Rollback && changesKernel(in.set.Changes) {
		err = in.boot.Choose(ctx, in.set.Kernel)
	}
	if err == nil {
		in.began = in.set.StagedAt // an earlier attempt may have written the initramfs
		err = in.boot.MendInitramfs(ctx, in.began)
	}
	return packages.Outcome{Began: true}, err
}

func changesKernel(changes []agent.Change) bool {
	return slices.ContainsFunc(changes, func(c agent.Change) bool { return release.IsKernel(c.Name) })
}

// undone describes something that is left to do of some changes, or is empty.
func undone(installed packages.Installed, changes []agent.Change) string {
	if left := unlisted(installed.Pending(changes), nil); left != "" {
		return left
	} else if old := installed.Leftovers(changes); len(old) > 0 {
		return "erase " + old[0].String()
	}
	return ""
}
