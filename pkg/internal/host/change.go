package host

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/hoststate"
	"rhel-upgrade/pkg/internal/problem"
)

// changePackages runs the transaction, and judges it by the exit status and the RPM database.
func (in *installer) changePackages(ctx context.Context) error {
	resumed, before := in.run.Changed, in.t.Installed
	move := in.move
	if in.run.Rollback {
		move, in.run.Kernels = withoutKernelErasures(move)
	}
	if err := in.keepEdits(ctx, resumed); err != nil {
		return err
	}
	in.run.Changed = true
	// In this order, so that the hold never lasts into a boot with no record of what would end it.
	if err := in.enter(hoststate.Installing); err != nil {
		in.run.Changed = resumed
		return err
	} else if err := in.holdAcrossBoots(ctx); err != nil {
		in.run.Changed = resumed
		return err
	}
	in.entry.Changes, in.entry.Waived = move.Changes(), slices.Concat(in.run.Author.Waived, in.set.Options.Waivers())
	in.tell(agent.Began, nil)

	outcome, err := in.transact(ctx, move, resumed)
	in.warn(outcome.Warnings...)
	ctx, cancel := cleaningUp(ctx)
	defer cancel()
	after, readErr := packages.ReadInstalled(ctx)
	if in.t.Installed = after; readErr != nil {
		return cmp.Or(err, readErr)
	}
	if left := undone(move, after); err == nil && left != "" {
		found := problem.New("the transaction did not %s", left).Then("see /var/log/dnf.rpm.log on the host, remove the cause, then run this again")
		if err = found; outcome.Complaint != nil {
			found.Cause += ": " + outcome.Complaint.Error()
		}
	}
	if err == nil {
		return cmp.Or(in.t.checkPins(after), in.seeToEdits(ctx, resumed))
	}
	in.noteSurvivors(before, after)
	in.nameSetAside(ctx)
	if !resumed && after.Equal(before) {
		damage, unknown := in.damage(ctx, after.Named(move.Touched().Names()...), in.set)
		in.run.Changed = outcome.Began && (len(damage)+len(in.entry.SetAside) > 0 || unknown != nil)
	}
	return err
}

// withoutKernelErasures sets aside a rollback's new kernel and the drivers beside it, which go only once the previous one has booted.
func withoutKernelErasures(move packages.Move) (_ packages.Move, later []hoststate.Change) {
	if !move.ChangesKernel() {
		return move, nil
	}
	for _, c := range move.Changes() {
		if c.Action == hoststate.Erase && move.IsSideBySide(packages.Outgoing(c)) {
			later = append(later, c)
		}
	}
	move.After = move.After.With(outgoing(later))
	return move, later
}

func outgoing(erasures []hoststate.Change) (list packages.List) {
	for _, c := range erasures {
		list = append(list, packages.Outgoing(c))
	}
	return list
}

// transact leaves it to dnf where dnf can do it: forwards, on a database that can be believed.
func (in *installer) transact(ctx context.Context, move packages.Move, resumed bool) (packages.Outcome, error) {
	if !resumed && !in.run.Rollback {
		if move.Empty() {
			return packages.Outcome{}, nil
		}
		return in.t.Install(ctx, move, in.set.Files.Paths())
	}
	if resumed && in.run.Rollback {
		if err := in.finishBootLoader(ctx); err != nil {
			return packages.Outcome{Began: true}, err
		}
	}
	err := packages.Force(ctx, move, in.set.Files.Paths())
	if err == nil && in.run.Rollback && in.set.Move.ChangesKernel() {
		err = in.boot.Choose(ctx, in.set.Kernel)
	}
	if err == nil {
		in.began = in.set.StagedAt // an earlier attempt may have written the initramfs
		err = in.boot.MendInitramfs(ctx, in.began)
	}
	return packages.Outcome{Began: true}, err
}

// undone describes something that a host has yet to do of a move, or is empty.
func undone(move packages.Move, installed packages.List) string {
	left := move.OnHost(installed, packages.None).Changes()
	if len(left) == 0 {
		return ""
	} else if left[0].Action == hoststate.Erase {
		return "erase " + packages.Outgoing(left[0]).String()
	}
	return strings.Join([]string{string(left[0].Action), left[0].Name, left[0].To}, " ")
}
