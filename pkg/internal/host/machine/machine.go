// Package machine is the real host under the installer. It takes the steps, and decides nothing about their order.
package machine

import (
	"context"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/lists"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/footprint"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/resolve"
	"rhel-upgrade/pkg/internal/host/store"
)

// Machine implements install.Machine, for one request or one unit.
type Machine struct {
	*probe.Host
	footprint footprint.Host

	// run is the one whose step is being taken, and outcome is what that step has found out.
	run     hoststate.Run
	outcome install.Outcome

	attempt
}

// attempt is what the steps of one try at an install hand on to each other.
type attempt struct {
	set *store.Set
	t   *resolve.Transaction
	// move is what this attempt makes of the set.
	move packages.Move
	// resumed says that an earlier attempt has begun to change packages.
	resumed bool
	began   time.Time
	// entry is what the history is told.
	entry agent.Entry
	// enabledBefore has the units that were enabled when this boot's jobs were queued.
	enabledBefore []string
}

// New is the machine of a host.
func New(h *probe.Host) *Machine { return &Machine{Host: h, footprint: footprint.Host{Host: h}} }

var steps = map[install.Step]func(*Machine, context.Context) error{
	install.StartUnit:       (*Machine).startUnit,
	install.BeginAtBoot:     (*Machine).beginAtBoot,
	install.Load:            (*Machine).load,
	install.LoadArmed:       (*Machine).loadArmed,
	install.LoadInterrupted: (*Machine).loadInterrupted,
	install.CheckInPlace:    (*Machine).checkInPlace,
	install.HoldServices:    (*Machine).holdServices,
	install.StopServices:    (*Machine).stopServices,
	install.StartServices:   (*Machine).startServices,
	install.KeepEdits:       (*Machine).keepEdits,
	install.ChangePackages:  (*Machine).changePackages,
	install.FinishPackages:  (*Machine).changePackages,
	install.RecordInDnf:     (*Machine).recordInDnf,
	install.ApplySettings:   (*Machine).applySettings,
	install.RestoreConfig:   (*Machine).restoreConfig,
	install.CheckBoot:       (*Machine).checkBoot,
	install.KeepWayBack:     (*Machine).keepWayBack,
	install.Conclude:        (*Machine).conclude,
	install.RecordFailure:   (*Machine).recordFailure,
	install.Reboot:          (*Machine).reboot,
	install.StartNewUnits:   (*Machine).startNewUnits,
	install.CheckPromise:    (*Machine).checkPromise,
	install.EraseKernels:    (*Machine).eraseKernels,
}

// Do implements install.Machine.
func (m *Machine) Do(ctx context.Context, step install.Step, run hoststate.Run) (install.Outcome, error) {
	m.run = run
	err := steps[step](m, ctx)
	outcome := m.outcome
	m.outcome = install.Outcome{}
	return outcome, err
}

// warn is for the run's result and for the history.
func (m *Machine) warn(warnings ...string) {
	m.outcome.Warnings = append(m.outcome.Warnings, warnings...)
	m.entry.Warnings = lists.Union(m.entry.Warnings, warnings...)
}

func (m *Machine) lookAgain(format string, args ...any) error {
	m.outcome.LookAgain = true
	return problem.New(format, args...).Then("run this again")
}
