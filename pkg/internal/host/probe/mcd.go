package probe

import (
	"bufio"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/systemd"
)

const (
	restartPatience = 15 * time.Second
	// The kubelet links each container's log here, and the container's ID follows.
	mcdLogs = "/var/log/containers/machine-config-daemon-*_openshift-machine-config-operator_machine-config-daemon-"
)

var (
	containerID = regexp.MustCompile(`[0-9a-f]{64}`)
	// Every release logs these, after its process ID. From 4.15 some are in quotes.
	mcdMilestone = regexp.MustCompile(` (\d+) \w+\.go:\d+\] "?(Version: |Validating against |Skipping on-disk validation|Validated on-disk state)`)
)

// MCDProcesses goes by /proc, since CRI-O may be dead while MCD's container lives on.
func (h *Host) MCDProcesses() []int {
	return h.processes(func(program string, argv []string) bool {
		return program == "machine-config-daemon" && slices.Contains(argv, "start")
	})
}

// validation is how far a daemon has come with the check of the disk that it starts with.
type validation int

const (
	unchecked validation = iota
	// validating lasts for as long as the check keeps failing.
	validating
	skipped
	validated
)

// mcdValidation is that of the MCD that is running. It goes by the container's log, since only from 4.12 does the journal tell.
func (h *Host) mcdValidation() (furthest validation) {
	for _, pid := range h.MCDProcesses() {
		id := containerID.FindString(h.Read("/proc/" + strconv.Itoa(pid) + "/cgroup"))
		if logs, _ := filepath.Glob(h.Path(mcdLogs + id + ".log")); len(logs) > 0 {
			furthest = max(furthest, validationIn(logs[0], pid))
		}
	}
	return furthest
}

// validationIn counts from the last start: an old kubelet may append to the log of an earlier boot.
func validationIn(log string, pid int) (reached validation) {
	file, err := os.Open(log)
	if err != nil {
		return unchecked
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		switch match := mcdMilestone.FindStringSubmatch(lines.Text()); {
		case match == nil:
		case strings.HasPrefix(match[2], "Version") || match[1] != strconv.Itoa(pid):
			reached = unchecked
		case strings.HasPrefix(match[2], "Validating"):
			reached = validating
		case strings.HasPrefix(match[2], "Skipping"):
			reached = skipped
		case reached != skipped: // up to 4.5 it says that it validated all the same
			reached = validated
		}
	}
	return reached
}

// AwaitMCD waits a little for MCD to validate. No process outlives a reboot, so it is one of this boot.
func (h *Host) AwaitMCD(ctx context.Context) (*agent.Facts, error) {
	for start := time.Now(); h.mcdValidation() != validated && time.Since(start) < 5*time.Second; {
		if err := command.Pause(ctx, 2*LookInterval); err != nil {
			return nil, err
		}
	}
	return h.Facts(ctx)
}

// settledService describes a unit, but waits on one that MCD may have stopped only for a moment,
// as it does the kubelet when the API server's CA changes.
func (h *Host) settledService(ctx context.Context, unit string) (systemd.Service, error) {
	for start := time.Now(); ; {
		service, err := h.Systemd.Service(ctx, unit)
		if err != nil || max(time.Since(service.Stopped), time.Since(start)) > restartPatience || len(h.MCDProcesses()) == 0 {
			return service, err
		}
		if err := command.Pause(ctx, 4*LookInterval); err != nil {
			return service, err
		}
	}
}
