package machine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/inplace"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/resolve"
)

// load goes on only with the transaction that was planned.
func (m *Machine) load(ctx context.Context) error { return m.loadWith(ctx, m.askAgain) }

func (m *Machine) loadArmed(ctx context.Context) error { return m.loadWith(ctx, m.takeWhatIsLeft) }

// loadWith reads the run's set, and has a function put it to the host once more.
func (m *Machine) loadWith(ctx context.Context, ask func(context.Context) error) error {
	if err := m.readWholeSet(); err != nil {
		return err
	}
	if err := m.beginTransaction(ctx); err != nil {
		return err
	}
	defer m.endTransaction()
	if err := m.Store.Reserve(); err != nil {
		return problem.New("not enough disk space to be sure of recording the install: %v", err).
			Then("free some space on the host, then run this again")
	}
	if m.set.Chosen.Empty() {
		m.move = packages.Standstill(m.t.Installed)
	} else if err := ask(ctx); err != nil {
		return err
	}
	m.set.Move = m.move
	m.describeMove()
	return cmp.Or(m.t.CheckPins(m.move.After), m.CheckRoom(ctx, m.move, m.set.Files))
}

func (m *Machine) loadInterrupted(ctx context.Context) error {
	m.resumed = true
	if err := m.readWholeSet(); err != nil {
		return err
	}
	if err := m.recoverDatabase(ctx); err != nil {
		return err
	}
	if err := m.beginTransaction(ctx); err != nil {
		return err
	}
	defer m.endTransaction()
	_ = m.Store.Reserve() // nothing may stand in the way of finishing
	m.move = m.t.Finishing(ctx, m.set)
	m.describeMove()
	return nil
}

func (m *Machine) readSet() (err error) {
	m.began = time.Now()
	m.set, err = m.Store.SetOf(&m.run)
	if m.set == nil && err == nil {
		return problem.New("nothing is staged for %s", m.run.Target()).Then("run this again")
	}
	return err
}

// readWholeSet is needed as dnf's shell would skip a damaged file, and still erase what that file was to replace.
func (m *Machine) readWholeSet() error {
	if err := m.readSet(); err != nil {
		return err
	}
	return m.set.Files.Check()
}

func (m *Machine) beginTransaction(ctx context.Context) (err error) {
	m.t, err = resolve.Begin(ctx, m.Host, agent.Job{To: m.run.To, Packages: m.set.Options})
	return err
}

func (m *Machine) endTransaction() {
	m.t.Close()
	m.warn(m.t.Warnings...)
}

// describeMove tells the installer what it needs to know of the transaction.
func (m *Machine) describeMove() {
	tested := m.set.Move
	running := m.Boot.Running()
	bootsAnother := cmp.Or(m.set.KernelToBoot(m.move.After, running), running) != running
	m.outcome.NeedsReboot = bootsAnother || tested.ChangesKernel() || slices.ContainsFunc(tested.Touched().Names(), release.BootCritical)
	if m.run.Rollback {
		_, m.outcome.Kernels = m.move.WithoutKernelErasures()
	}
}

func (m *Machine) recoverDatabase(ctx context.Context) error {
	if err := resolve.ManagerOf(m.Host).AwaitLock(ctx); err != nil {
		return err
	}
	if err := packages.Recover(ctx, m.Root); err != nil {
		m.warn("the RPM database was not rebuilt before the install was finished; check it with rpm --verifydb: " + err.Error())
	}
	return nil
}

func (m *Machine) askAgain(ctx context.Context) (err error) {
	t, tested := m.t, m.set.Move
	fit := t.Fit
	if m.run.Rollback {
		fit = t.FitRollback
	}
	m.move, err = fit(ctx, m.set)
	switch {
	case err != nil:
		return m.lookAgain("%s", problem.From(err).Cause)
	case !m.move.Same(tested):
		return m.lookAgain("the host's packages or holds have changed since the plan was made")
	case t.Installed.Equal(tested.Before):
		return nil
	case m.run.Rollback:
		return t.TestRollback(ctx, m.move)
	case t.CheckDrivers(ctx, m.move) != nil:
		return m.lookAgain("the host's drivers have changed since the plan was made")
	}
	_, err = t.TestPlanned(ctx, m.move.Changes(), m.set.Files)
	return err
}

func (m *Machine) takeWhatIsLeft(ctx context.Context) (err error) {
	t, tested := m.t, m.set.Move
	if m.move, err = t.FitUnattended(ctx, m.set); err != nil {
		return err
	}
	t.NoteLeftOut(m.set.Chosen, m.move)
	if !m.move.Same(tested) {
		m.refitUndo(ctx)
	} else if t.Installed.Equal(tested.Before) {
		return nil
	}
	_, err = t.TestPlanned(ctx, m.move.Changes(), m.set.Files)
	return err
}

// refitUndo keeps the way back if its files are still all that the move replaces.
func (m *Machine) refitUndo(ctx context.Context) {
	undo := m.set.Undo
	if undo == nil {
		return
	}
	back, stays := m.t.WayBack(ctx, m.move)
	files, missing := undo.Files.Pick(back.Added())
	if len(missing) > 0 {
		m.warn("no rollback will be possible, as " + missing.Brief() + " came after the host was armed")
		m.set.Undo = nil
		return
	}
	undo.Chosen, undo.Move, undo.Stays, undo.Files, undo.Kernel = back, back, stays, files, m.Boot.Running()
}

func (m *Machine) saveSet() error {
	if m.run.Rollback {
		return m.Store.Keep(m.set)
	}
	return m.Store.SaveSet(m.set)
}

// checkInPlace looks once more, as a program may have started since the plan.
func (m *Machine) checkInPlace(ctx context.Context) error {
	if err := m.checkSameConfig(); err != nil {
		return err
	}
	if reasons := inplace.ReasonsToReboot(ctx, m.Host, m.t, m.move.Changes(), m.set); reasons != nil {
		m.outcome.RebootReasons = reasons
		return m.lookAgain("%s", reasons[0])
	}
	return nil
}

func (m *Machine) checkSameConfig() error {
	config, err := m.ExpectedConfig(m.set.FallbackConfig)
	if err == nil && config.Name != m.run.Config {
		return m.lookAgain("MCD has moved the host from %s to %s", m.run.Config, config.Name)
	}
	return err
}
