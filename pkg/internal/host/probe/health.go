package probe

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/redact"
	"rhel-upgrade/pkg/internal/host/command"
)

const (
	// A kubelet that starts before what it needs may exit once or twice.
	tooManyRestarts = 3
	longestQuote    = 500
)

// The marks of klog, logrus, cobra and a Go panic.
var errorLine = regexp.MustCompile(`^[EF]\d{4} |level=(error|fatal)|^Error: |^panic: `)

// noteHealth adds how the host's units are doing.
func (h *Host) noteHealth(ctx context.Context, facts *agent.Facts) (err error) {
	for _, unit := range HeldUnits {
		service, err := h.Systemd.Service(ctx, unit)
		if err != nil {
			return err
		}
		// On bare metal and vSphere the kubelet fails an ExecCondition again and again until DNS is set up.
		if service.Failed || !service.Active && !service.Waiting && service.Stopped.IsZero() && service.Restarts >= tooManyRestarts {
			journal, _ := command.Run(ctx, "journalctl", "--boot", "--quiet", "--output", "cat", "--lines", "500", "_SYSTEMD_UNIT="+unit)
			facts.Exiting = append(facts.Exiting, agent.Exit{Unit: unit, LastError: lastError(journal.Stdout)})
		}
	}
	facts.FailedUnits, facts.StartingUnits, err = h.Systemd.Troubled(ctx)
	return err
}

// lastError falls back on the last line, as a program that cannot even start has no marks.
func lastError(log string) string {
	last := command.Tail(log, 1)
	for line := range strings.Lines(log) {
		if errorLine.MatchString(line) {
			last = redact.String(strings.TrimSpace(line))
		}
	}
	return fmt.Sprintf("%.*s", longestQuote, last)
}

// GoodUnits leaves out those that have checks of their own.
func (h *Host) GoodUnits(ctx context.Context) ([]string, error) {
	units, err := h.Systemd.Good(ctx)
	return slices.DeleteFunc(units, func(unit string) bool { return slices.Contains(HeldUnits, unit) || unit == BootUnit }), err
}

// StaleServices says why the kubelet or CRI-O is not running what is installed.
func (h *Host) StaleServices(ctx context.Context) (reasons []string, _ error) {
	for _, unit := range []string{KubeletUnit, CRIOUnit} {
		service, err := h.settledService(ctx, unit)
		if err != nil {
			return nil, err
		}
		if !service.Active {
			reasons = append(reasons, unit+" is not running")
		} else if h.runsReplacedProgram(service.PID) {
			reasons = append(reasons, unit+" runs a program that has since been replaced")
		}
	}
	return reasons, nil
}
