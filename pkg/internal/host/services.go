package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/host/command"
)

const (
	// /proc and unit states cannot be watched, so they are looked at this often.
	lookInterval = 25 * time.Millisecond

	holdFile = "/run/rhel-upgrade.hold"
	// A condition, because a mask in /run would lose to the MCO's unit file in /etc.
	holdDropin = "[Unit]\nConditionPathExists=!" + holdFile + "\n"
)

var heldUnits = []string{crioUnit, kubeletUnit}

func (h *Host) holdPath(unit string) string {
	return h.path("/run/systemd/system/" + unit + ".d/rhel-upgrade-hold.conf")
}

// hold keeps the kubelet and CRI-O from starting until the reboot, whoever asks.
func (h *Host) hold(ctx context.Context) error {
	for _, unit := range heldUnits {
		path := h.holdPath(unit)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(holdDropin), 0o644)); err != nil {
			return err
		}
	}
	return errors.Join(os.WriteFile(h.path(holdFile), nil, 0o600), h.systemd.Reload(ctx))
}

// resume undoes hold and starts the services again.
func (h *Host) resume(ctx context.Context) error {
	err := os.RemoveAll(h.path(holdFile))
	for _, unit := range heldUnits {
		err = errors.Join(err, os.RemoveAll(h.holdPath(unit)))
	}
	err = errors.Join(err, h.systemd.Reload(ctx))
	for _, unit := range heldUnits {
		err = errors.Join(err, h.systemd.Queue(ctx, unit))
	}
	return err
}

func (h *Host) processes(match func(program string, argv []string) bool) []int {
	var pids []int
	entries, _ := os.ReadDir(h.path("/proc"))
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		argv := strings.Split(h.read("/proc/"+entry.Name()+"/cmdline"), "\x00")
		if match(filepath.Base(argv[0]), argv) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// workloads lists the running pods that a drain would evict.
func (h *Host) workloads(ctx context.Context) ([]string, error) {
	output, err := command.Run(ctx, "crictl", "pods", "--state", "ready", "--output", "json")
	if err != nil {
		// Each container has a conmon, which outlives CRI-O.
		crio, crioErr := h.systemd.Service(ctx, crioUnit)
		if crioErr == nil && !crio.Active && len(h.processes(func(program string, _ []string) bool { return program == "conmon" })) == 0 {
			return nil, nil
		}
		return nil, fmt.Errorf("list the host's pods: %w", err)
	}
	var list struct {
		Items []struct {
			Metadata            struct{ Name, Namespace string }
			Labels, Annotations map[string]string
		}
	}
	if err := json.Unmarshal([]byte(output.Stdout), &list); err != nil {
		return nil, fmt.Errorf("read crictl's list of pods: %w", err)
	}
	var names []string
	for _, pod := range list.Items {
		_, ofDaemonSet := pod.Labels["pod-template-generation"]
		if !ofDaemonSet && pod.Annotations["kubernetes.io/config.source"] != "file" {
			names = append(names, pod.Metadata.Namespace+"/"+pod.Metadata.Name)
		}
	}
	return names, nil
}
