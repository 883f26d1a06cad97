package probe

import (
	"context"

	"rhel-upgrade/pkg/internal/common/redact"
	"rhel-upgrade/pkg/internal/host/command"
)

var logCommands = map[string][]string{
	"kubelet.log": {"journalctl", "--no-pager", "--lines", "2000", "--unit", KubeletUnit},
	"crio.log":    {"journalctl", "--no-pager", "--lines", "2000", "--unit", CRIOUnit},
	"install.log": {"journalctl", "--no-pager", "--lines", "2000", "--unit", InstallUnit, "--unit", BootUnit},
	"dnf.log":     {"tail", "--lines", "1000", "/var/log/dnf.log", "/var/log/dnf.rpm.log", "/var/log/yum.log"},
}

// Logs collects evidence after a failure, by file name. What cannot be read is left out.
func (h *Host) Logs(ctx context.Context) map[string]string {
	logs := map[string]string{}
	for name, argv := range logCommands {
		if output, _ := command.Run(ctx, argv...); output.Stdout != "" {
			logs[name] = redact.String(output.Stdout)
		}
	}
	return logs
}
