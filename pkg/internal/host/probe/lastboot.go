package probe

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/command"
)

// JournalDir has the journals that outlast a reboot.
const JournalDir = "/var/log/journal"

// journalPatience bounds what a damaged journal can add to a boot.
const journalPatience = 2 * time.Minute

// MCDRebootedInto reports whether MCD ended the last boot for a config. Every release since 4.7 says so in these words.
func (h *Host) MCDRebootedInto(config string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), journalPatience)
	defer cancel()
	// MCD writes through logger, with no tag of its own: as root, at user.notice.
	said, _ := command.Run(ctx, "journalctl", "--boot=-1", "--output=cat", "--no-pager", "_UID=0", "SYSLOG_FACILITY=1", "PRIORITY=5") // what it cannot show did not happen
	for line := range strings.Lines(said.Stdout) {
		_, into, _ := strings.Cut(line, "initiating reboot: Node will reboot into config ")
		if strings.HasPrefix(line, "machine-config-daemon[") && strings.Trim(into, "\"\r\n ") == config {
			return true
		}
	}
	return false
}

// CheckJournalLasts refuses a host that could not tell that reboot from any other.
func (h *Host) CheckJournalLasts() error {
	if h.Exists(filepath.Join(JournalDir, h.Read("/etc/machine-id"), "system.journal")) {
		return nil
	}
	return problem.New("the host's journal does not outlast a reboot, so it could not tell the MCO's reboot from any other").
		Then("set Storage=persistent in /etc/systemd/journald.conf there, run systemctl restart systemd-journald && journalctl --flush, then run this again")
}
