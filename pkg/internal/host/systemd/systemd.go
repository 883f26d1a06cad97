// Package systemd is the little that this tool asks of the service manager.
package systemd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"rhel-upgrade/pkg/internal/host/command"
)

// Manager connects when first used, and again if a package restarted the bus.
type Manager struct{ conn *dbus.Conn }

// Service is the state of a unit.
type Service struct {
	// Active includes a unit that is still starting, but not one that waits to be restarted.
	Active  bool
	PID     int
	Started time.Time
	// Stopped is when it was stopped, and zero if it runs or has failed.
	Stopped time.Time
	Failed  bool
	// Restarts counts those that systemd made by itself. It says so from version 235.
	Restarts int
	// Waiting says that an ExecCondition turned its last start down.
	Waiting bool
}

func (m *Manager) connect() (*dbus.Conn, error) {
	if m.conn == nil || !m.conn.Connected() {
		conn, err := dbus.NewWithContext(context.Background())
		if err != nil {
			return nil, fmt.Errorf("connect to systemd: %w", err)
		}
		m.conn = conn
	}
	return m.conn, nil
}

// Service describes a unit; one that does not exist is inactive.
func (m *Manager) Service(ctx context.Context, unit string) (Service, error) {
	conn, err := m.connect()
	if err != nil {
		return Service{}, err
	}
	properties, err := conn.GetAllPropertiesContext(ctx, unit)
	if err != nil {
		return Service{}, fmt.Errorf("ask systemd about %s: %w", unit, err)
	}
	pid, _ := properties["MainPID"].(uint32)
	started, _ := properties["InactiveExitTimestamp"].(uint64)
	state := properties["ActiveState"]
	service := Service{
		Active:  state != "inactive" && state != "failed" && properties["SubState"] != "auto-restart",
		PID:     int(pid),
		Started: time.UnixMicro(int64(started)),
	}
	if stopped, _ := properties["InactiveEnterTimestamp"].(uint64); state == "inactive" && stopped != 0 {
		service.Stopped = time.UnixMicro(int64(stopped))
	}
	restarts, _ := properties["NRestarts"].(uint32)
	service.Failed, service.Restarts = state == "failed", int(restarts)
	conditions, _ := properties["ExecCondition"].([][]any)
	service.Waiting = slices.ContainsFunc(conditions, func(command []any) bool { return command[len(command)-1] != int32(0) }) // its exit status
	return service, nil
}

// Stopping reports whether the system is shutting down.
func (m *Manager) Stopping(ctx context.Context) (bool, error) {
	conn, err := m.connect()
	if err != nil {
		return false, err
	}
	state, err := conn.SystemStateContext(ctx)
	return err == nil && state.Value.Value() == "stopping", err
}

// Reload makes systemd read its unit files again.
func (m *Manager) Reload(ctx context.Context) error {
	conn, err := m.connect()
	if err != nil {
		return err
	}
	return conn.ReloadContext(ctx)
}

// Stop stops a unit and waits for that.
func (m *Manager) Stop(ctx context.Context, unit string) error {
	return m.await(ctx, "stop "+unit, func(conn *dbus.Conn, done chan<- string) (int, error) {
		return conn.StopUnitContext(ctx, unit, "replace", done)
	})
}

// Queue asks for a unit to start, and does not wait.
func (m *Manager) Queue(ctx context.Context, unit string) error {
	return m.enqueue(ctx, unit, "replace")
}

// Reboot begins a clean reboot.
func (m *Manager) Reboot(ctx context.Context) error {
	return m.unlessShuttingDown(ctx, m.enqueue(ctx, "reboot.target", "replace-irreversibly"))
}

// unlessShuttingDown allows for a bus that goes down with the answer. An install that is taken for failed would reboot again.
func (m *Manager) unlessShuttingDown(ctx context.Context, err error) error {
	if err != nil && command.Pause(ctx, time.Second) == nil && m.ShuttingDown(ctx) {
		return nil
	}
	return err
}

// ShuttingDown is Stopping for when the bus may have gone, or systemd itself, which hangs up before the last processes are killed.
func (m *Manager) ShuttingDown(ctx context.Context) bool {
	output, _ := command.Run(ctx, "systemctl", "is-system-running")
	switch strings.TrimSpace(output.Stdout) {
	case "stopping":
		return true
	case "", "unknown":
		return m.conn != nil && !m.conn.Connected()
	}
	return false
}

// Detach runs a program in a transient unit, where it outlives its caller.
func (m *Manager) Detach(ctx context.Context, unit, description string, argv []string) error {
	return m.await(ctx, "start "+unit, func(conn *dbus.Conn, done chan<- string) (int, error) {
		_ = conn.ResetFailedUnitContext(ctx, unit) // frees the name if an earlier one was killed
		return conn.StartTransientUnitContext(ctx, unit, "fail", []dbus.Property{dbus.PropDescription(description), dbus.PropExecStart(argv, true)}, done)
	})
}

// Try runs a program as a unit, and fails unless it exits with 0.
func (m *Manager) Try(ctx context.Context, unit string, argv []string) error {
	conn, err := m.connect()
	if err != nil {
		return err
	}
	defer func() { _ = conn.ResetFailedUnitContext(ctx, unit) }() // refused unless it has failed
	return m.await(ctx, "start "+unit, func(conn *dbus.Conn, done chan<- string) (int, error) {
		// The library's flag is really systemd's "ignore a failure".
		return conn.StartTransientUnitContext(ctx, unit, "fail", []dbus.Property{dbus.PropType("oneshot"), dbus.PropExecStart(argv, false)}, done)
	})
}

func (m *Manager) enqueue(ctx context.Context, unit, mode string) error {
	conn, err := m.connect()
	if err == nil {
		_, err = conn.StartUnitContext(ctx, unit, mode, nil)
	}
	if err != nil {
		return fmt.Errorf("start %s: %w", unit, err)
	}
	return nil
}

func (m *Manager) await(ctx context.Context, what string, begin func(*dbus.Conn, chan<- string) (int, error)) error {
	conn, err := m.connect()
	if err != nil {
		return err
	}
	done := make(chan string, 1)
	if _, err := begin(conn, done); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", what, context.Cause(ctx))
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("%s: systemd's job ended as %q", what, result)
		}
		return nil
	}
}
