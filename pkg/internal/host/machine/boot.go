package machine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
)

func (m *Machine) beginAtBoot(context.Context) error {
	m.attempt = attempt{enabledBefore: m.enabledUnits(), entry: agent.Entry{ID: rand.Text(), Unattended: true}}
	packages.ForgetLocks(m.Root)
	return nil
}

// Limit implements install.Machine.
func (m *Machine) Limit(ctx context.Context, timeout hoststate.Timeout) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	limit := timeout.Duration()
	timer := time.AfterFunc(limit, func() {
		work, family := m.DescribeWork(os.Getpid()), m.Descendants(os.Getpid())
		cancel(problem.New("the install at boot was ended after the %s of --install-timeout; it hung in %s", limit, work).
			Then("remove that cause on the host, then run this again"))
		for _, process := range family {
			_ = syscall.Kill(process.PID, syscall.SIGKILL) // it may be gone already
		}
	})
	return ctx, func() { timer.Stop(); cancel(nil) }
}

func (m *Machine) startNewUnits(ctx context.Context) error {
	err := m.Systemd.Reload(ctx)
	for _, unit := range m.enabledUnits() {
		if !slices.Contains(m.enabledBefore, unit) {
			err = errors.Join(err, m.Systemd.Queue(ctx, unit))
		}
	}
	return err
}

// enabledUnits lists the existing units that a normal boot pulls in by links in /etc.
func (m *Machine) enabledUnits() []string {
	var units []string
	for _, wanter := range []string{"multi-user.target", "network*.target", "kubelet*", "crio.service"} {
		links, _ := filepath.Glob(m.Path("/etc/systemd/system/" + wanter + ".*s/*")) // .wants and .requires
		for _, link := range links {
			if _, err := os.Stat(link); err == nil {
				units = append(units, filepath.Base(link))
			}
		}
	}
	return units
}

// eraseKernels ends a rollback, at the boot that follows it. A failure keeps the run from being confirmed, and harms nothing else.
func (m *Machine) eraseKernels(ctx context.Context) error {
	running, going := m.Boot.Running(), packages.AllOutgoing(m.run.Kernels)
	if slices.ContainsFunc(going, func(p packages.Package) bool { return p.HasVersionOf(running) }) {
		m.outcome.Problem = problem.New("the host has booted kernel %s again, and not the previous one", running).
			Then("choose that in its boot loader, then run this again")
		return nil
	}
	if err := packages.Force(ctx, packages.Move{Before: going, SideBySide: going.Names()}, nil); err != nil {
		m.outcome.Problem = problem.From(fmt.Errorf("erase the new kernel: %w", errors.Join(context.Cause(ctx), err)))
	} else if err := m.Store.AddToLastRollback(m.run.Kernels); err != nil {
		m.warn("the host's history lacks the erased kernel: " + err.Error())
	}
	return nil
}
