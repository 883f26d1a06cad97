package footprint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/host/install"
	"rhel-upgrade/pkg/internal/host/probe"
	"rhel-upgrade/pkg/internal/host/store"
)

const (
	bootUnitFile = "/etc/systemd/system/" + probe.BootUnit
	bootUnitLink = "/etc/systemd/system/multi-user.target.wants/" + probe.BootUnit
	bootUnitText = `[Unit]
Description=Install or finish installing the RPMs staged by rhel-upgrade
%sBefore=crio-wipe.service crio.service kubelet.service
RequiresMountsFor=%s

[Service]
Type=oneshot
ExecStart=%q host boot
TimeoutStartSec=%d

[Install]
WantedBy=multi-user.target
`
	// The new packages may be the network's own.
	beforeTheNetwork = "Wants=network-pre.target\nBefore=network-pre.target ovsdb-server.service\n"
)

// enableBootUnit has the next boot run a program's `host boot`. systemd need not hear of it before then.
func (h *Host) enableBootUnit(ctx context.Context, program string, timeout hoststate.Timeout) error {
	dirs := h.neededAtBoot(program)
	order, err := h.orderAtBoot(ctx, dirs)
	if err != nil && h.Exists(bootUnitLink) { // the unit that is there will do
		return nil
	} else if err != nil {
		return err
	}
	var quoted []string
	for _, dir := range dirs {
		quoted = append(quoted, strconv.Quote(dir))
	}
	// The program keeps to the timeout by itself. systemd's is for when the program is what hangs.
	seconds := int((timeout.Duration() + 2*install.CleanUpTime).Seconds())
	text := fmt.Sprintf(bootUnitText, order, strings.Join(quoted, " "), program, seconds)
	if err := writeSynced(h.Path(bootUnitFile), text); err != nil {
		return err
	}

	link := h.Path(bootUnitLink)
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return err
	}
	if err := os.Symlink(bootUnitFile, link); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return store.Sync(filepath.Dir(link))
}

// neededAtBoot lists the directories that the unit has to wait for. A boot does not wait for a mount that is marked nofail.
func (h *Host) neededAtBoot(program string) []string {
	dirs := []string{store.Dir, filepath.Dir(program), "/var/lib/rpm", "/boot", filepath.Dir(probe.JournalDir)}
	if h.Exists("/boot/efi/EFI") { // GRUB's environment is there
		dirs = append(dirs, "/boot/efi")
	}
	return dirs
}

// orderAtBoot is empty if a directory needs the network. systemd would break that cycle by dropping a job, ours or the mount's.
func (h *Host) orderAtBoot(ctx context.Context, dirs []string) (string, error) {
	for _, dir := range dirs {
		if needs, err := h.Systemd.NeedsNetwork(ctx, dir); needs || err != nil {
			return "", err
		}
	}
	return beforeTheNetwork, nil
}

func (h *Host) removeBootUnit() error {
	return errors.Join(os.RemoveAll(h.Path(bootUnitLink)), os.RemoveAll(h.Path(bootUnitFile)), h.Store.Unreserve())
}
