package probe

import (
	"context"
	"encoding/json"
	"fmt"

	"rhel-upgrade/pkg/internal/host/command"
)

// Workloads lists the running pods that a drain would evict.
func (h *Host) Workloads(ctx context.Context) ([]string, error) {
	output, err := command.Run(ctx, "crictl", "pods", "--state", "ready", "--output", "json")
	if err != nil {
		// Each container has a conmon, which outlives CRI-O.
		crio, crioErr := h.Systemd.Service(ctx, CRIOUnit)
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
