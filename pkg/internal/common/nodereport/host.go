package nodereport

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
)

// Host writes what a node says of itself.
func Host(w io.Writer, status *agent.Status) error {
	var screen bytes.Buffer
	fmt.Fprintf(&screen, "%s: %s\n", status.Hostname, status.OS)
	layout.Field(&screen, "Kernel", status.Kernel)
	kubelet := cmp.Or(status.Kubelet, "unknown")
	if !status.KubeletActive {
		kubelet += ", not running"
	}
	layout.Field(&screen, "Kubelet", kubelet)
	layout.Field(&screen, "CRI-O", cmp.Or(status.Runtime, "unknown"))
	if status.Config == nil {
		layout.Field(&screen, "Config", "none on the host")
	} else {
		layout.Field(&screen, "Config", status.Config.Name+" (release "+cmp.Or(status.Config.Release, "unknown")+")")
		layout.Field(&screen, "Drift", layout.CountOf(len(status.Drift), "difference"))
		writeDrift(&screen, status.Drift, false)
	}
	if status.Skew != nil {
		layout.Field(&screen, "Skew", layout.CountOf(*status.Skew, "minor")+" behind the config")
	}
	for _, staged := range status.Staged {
		layout.Field(&screen, "Staged", staged.String())
	}
	if arm := status.Arm; arm.Waiting() {
		layout.Field(&screen, "Armed", arm.Target().String())
	} else if arm != nil {
		layout.Field(&screen, "Armed", "for "+arm.Target().String()+", but did not install: "+arm.Problem.Cause)
	}
	if run := status.Run; run != nil {
		text := fmt.Sprintf("%s %s, %s", layout.Either(run.Rollback, "rollback within", "to"), run.Target(), run.Phase)
		if run.Problem != nil {
			text += ": " + run.Problem.Cause
		}
		layout.Field(&screen, "Run", text)
	}
	if status.Working != "" {
		layout.Field(&screen, "Waits for", status.Working)
	}
	if status.Held {
		layout.Field(&screen, "Held", "the kubelet and CRI-O do not start until the install is finished; run rhel-upgrade for this node again")
	}
	for _, exit := range status.Exiting {
		layout.Field(&screen, "Exiting", exit.Unit+": "+exit.LastError)
	}
	writeRollbackStatus(&screen, status.RollbackStatus)
	_, err := screen.WriteTo(w)
	return err
}
