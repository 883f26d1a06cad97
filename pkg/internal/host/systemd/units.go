package systemd

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"
)

// Troubled lists the units that have failed, and those that are still starting or have yet to stay up.
func (m *Manager) Troubled(ctx context.Context) (failed, starting []string, _ error) {
	conn, err := m.connect()
	if err != nil {
		return nil, nil, err
	}
	units, err := conn.ListUnitsFilteredContext(ctx, []string{"failed", "activating", "inactive", "running"})
	if err != nil {
		return nil, nil, fmt.Errorf("list systemd's units: %w", err)
	}
	for _, unit := range units {
		if unit.ActiveState == "failed" {
			failed = append(failed, unit.Name)
		} else if unit.ActiveState == "activating" || unit.JobType == "start" || m.justRestarted(ctx, unit) {
			starting = append(starting, unit.Name)
		}
	}
	slices.Sort(failed)
	slices.Sort(starting)
	return failed, starting, nil
}

// steadyAfter is how long a service that has exited in this boot has to stay up.
const steadyAfter = 30 * time.Second

// justRestarted finds a service that is caught between two crashes.
func (m *Manager) justRestarted(ctx context.Context, unit dbus.UnitStatus) bool {
	if unit.SubState != "running" || path.Ext(unit.Name) != ".service" {
		return false
	}
	// RHEL 7's systemd has no such count.
	if restarts, err := m.conn.GetServicePropertyContext(ctx, unit.Name, "NRestarts"); err != nil || restarts.Value.Value() == uint32(0) {
		return false
	}
	service, err := m.Service(ctx, unit.Name)
	return err == nil && time.Since(service.Started) < steadyAfter
}

// Good lists the services, sockets and mounts that run, or have run to a good end in this boot, and that a boot starts.
// What a timer starts is left out, as its failure and its pace have their own causes.
func (m *Manager) Good(ctx context.Context) (good []string, _ error) {
	conn, err := m.connect()
	if err != nil {
		return nil, err
	}
	units, err := conn.ListUnitsFilteredContext(ctx, []string{"active", "inactive"})
	if err != nil {
		return nil, fmt.Errorf("list systemd's units: %w", err)
	}
	for _, unit := range units {
		if !slices.Contains([]string{".service", ".socket", ".mount"}, path.Ext(unit.Name)) || unit.LoadState != "loaded" {
			continue
		}
		properties, err := conn.GetUnitPropertiesContext(ctx, unit.Name)
		if err != nil {
			return nil, fmt.Errorf("ask systemd about %s: %w", unit.Name, err)
		}
		triggers, _ := properties["TriggeredBy"].([]string)
		timed := slices.ContainsFunc(triggers, func(trigger string) bool { return path.Ext(trigger) == ".timer" })
		started, _ := properties["InactiveExitTimestamp"].(uint64)
		if started != 0 && !timed && properties["Transient"] != true && properties["FragmentPath"] != "" {
			good = append(good, unit.Name)
		}
	}
	slices.Sort(good)
	return good, nil
}
