package host

import (
	"context"

	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/redact"
)

var logCommands = map[string][]string{
	"kubelet.log": {"journalctl", "--no-pager", "--lines", "2000", "--unit", kubeletUnit},
	"crio.log":    {"journalctl", "--no-pager", "--lines", "2000", "--unit", crioUnit},
	"install.log": {"journalctl", "--no-pager", "--lines", "2000", "--unit", installUnit, "--unit", bootUnit},
	"dnf.log":     {"tail", "--lines", "1000", "/var/log/dnf.log", "/var/log/dnf.rpm.log", "/var/log/yum.log"},
}

// logs collects evidence after a failure, by file name. What cannot be read is left out.
func (h *Host) logs(ctx context.Context) map[string]string {
	logs := map[string]string{}
	for name, argv := range logCommands {
		if output, _ := command.Run(ctx, argv...); output.Stdout != "" {
			logs[name] = redact.String(output.Stdout)
		}
	}
	return logs
}
