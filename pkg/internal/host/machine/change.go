package machine

import (
	"cmp"
	"context"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
)

// changePackages runs the transaction, and judges it by the exit status and the RPM database.
func (m *Machine) changePackages(ctx context.Context) error {
	move, before := m.move, m.t.Installed
	if m.run.Rollback {
		move, _ = move.WithoutKernelErasures()
	}
	m.entry.Changes = move.Changes()
	m.tell(agent.Began)

	outcome, err := m.transact(ctx, move)
	m.warn(outcome.Warnings...)
	// What has become of the packages has to be read even if the install's own time is up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), install.CleanUpTime)
	defer cancel()
	after, readErr := packages.ReadInstalled(ctx)
	m.t.Installed = after
	if readErr != nil {
		return cmp.Or(err, readErr)
	}
	if err == nil {
		err = checkDone(move, after, outcome.Complaint)
	}
	if err == nil {
		return cmp.Or(m.t.CheckPins(after), m.seeToEdits(ctx))
	}

	m.noteSurvivors(before, after)
	m.nameSetAside(ctx)
	if !m.resumed && after.Equal(before) {
		m.outcome.Untouched = !outcome.Began || m.filesAreWhole(ctx, after.Named(move.Touched().Names()...))
	}
	return err
}

func checkDone(move packages.Move, installed packages.List, complaint error) error {
	left := move.Undone(installed)
	if left == "" {
		return nil
	}
	found := problem.New("the transaction did not %s", left).Then("see /var/log/dnf.rpm.log on the host, remove the cause, then run this again")
	if complaint != nil {
		found.Cause += ": " + complaint.Error()
	}
	return found
}

func (m *Machine) filesAreWhole(ctx context.Context, list packages.List) bool {
	damage, err := m.Damage(ctx, list, m.set)
	return err == nil && len(damage)+len(m.entry.SetAside) == 0
}

// transact leaves it to dnf where dnf can do it: forwards, on a database that can be believed.
func (m *Machine) transact(ctx context.Context, move packages.Move) (packages.Outcome, error) {
	if !m.resumed && !m.run.Rollback {
		if move.Empty() {
			return packages.Outcome{}, nil
		}
		return m.t.Install(ctx, move, m.set.Files.Paths())
	}
	if m.resumed && m.run.Rollback {
		if err := m.finishBootLoader(ctx); err != nil {
			return packages.Outcome{Began: true}, err
		}
	}
	err := packages.Force(ctx, move, m.set.Files.Paths())
	if err == nil {
		m.began = m.set.StagedAt // an earlier attempt may have written the initramfs
		err = m.Boot.MendInitramfs(ctx, m.set.KernelToBoot(move.After, m.Boot.Running()), m.began)
	}
	return packages.Outcome{Began: true}, err
}

// noteSurvivors is for an attempt that has failed.
func (m *Machine) noteSurvivors(before, after packages.List) {
	erasedByTheAdmin := m.set.Survived.Without(before)
	m.set.Survived = erasedByTheAdmin.With(m.set.Move.Removed().Where(after.Has))
	_ = m.saveSet() // the cause of the failure matters more
}

// finishBootLoader is for the rollback of an interrupted install. The boot loader does not go back, so what rpm has begun of it goes forward.
func (m *Machine) finishBootLoader(ctx context.Context) error {
	staged, err := m.Store.Set(m.run.Target())
	if staged == nil || staged.Undo == nil || !staged.Undo.StagedAt.Equal(m.set.StagedAt) {
		return err
	}
	staying := staged.Move.Touched().Where(func(p packages.Package) bool {
		return (resolve.LeftByRollbacks(p) || slices.Contains(m.set.Stays, p.Name)) && !packages.MatchesAny(m.set.Skip, p.Name)
	})
	if !slices.ContainsFunc(staying, func(p packages.Package) bool { return m.t.BegunOn(ctx, staged, p) }) {
		return nil
	}
	if err := resolve.CheckIrreplaceableFiles(staged); err != nil {
		return err
	}
	forward := staged.Move.Redone(m.t.Installed, func(p packages.Package) bool { return !staying.Has(p) })
	return packages.Force(ctx, forward, staged.Files.Paths())
}
