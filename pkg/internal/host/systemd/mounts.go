package systemd

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/coreos/go-systemd/v22/unit"
)

// NeedsNetwork reports whether a directory is on a file system that is mounted only once the network is up.
func (m *Manager) NeedsNetwork(ctx context.Context, dir string) (bool, error) {
	conn, err := m.connect()
	if err != nil {
		return false, err
	}
	for ; dir != "/"; dir = path.Dir(dir) {
		mount := unit.UnitNamePathEscape(dir) + ".mount"
		property, err := conn.GetUnitPropertyContext(ctx, mount, "After")
		if err != nil {
			return false, fmt.Errorf("ask systemd about %s: %w", mount, err)
		}
		after, _ := property.Value.Value().([]string)
		if slices.Contains(after, "network.target") || slices.Contains(after, "network-online.target") {
			return true, nil
		}
	}
	return false, nil
}
