package systemd

import (
	"context"
	"fmt"
	"path"
	"slices"
)

// Troubled lists the units that have failed, and those that are still starting or are about to be started again.
func (m *Manager) Troubled(ctx context.Context) (failed, starting []string, _ error) {
	conn, err := m.connect()
	if err != nil {
		return nil, nil, err
	}
	units, err := conn.ListUnitsFilteredContext(ctx, []string{"failed", "activating", "inactive"})
	if err != nil {
		return nil, nil, fmt.Errorf("list systemd's units: %w", err)
	}
	for _, unit := range units {
		if unit.ActiveState == "failed" {
			failed = append(failed, unit.Name)
		} else if unit.ActiveState == "activating" || unit.JobType == "start" {
			starting = append(starting, unit.Name)
		}
	}
	slices.Sort(failed)
	slices.Sort(starting)
	return failed, starting, nil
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
