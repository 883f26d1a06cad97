package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"rhel-upgrade/pkg/internal/agent"
)

// Host writes what a node says of itself.
func Host(w io.Writer, status *agent.Status) error {
	var screen bytes.Buffer
	fmt.Fprintf(&screen, "%s: %s\n", status.Hostname, status.OS)
	field(&screen, "Kernel", status.Kernel)
	kubelet := cmp.Or(status.Kubelet, "unknown")
	if !status.KubeletActive {
		kubelet += ", not running"
	}
	field(&screen, "Kubelet", kubelet)
	field(&screen, "CRI-O", cmp.Or(status.Runtime, "unknown"))
	if status.Config == nil {
		field(&screen, "Config", "none on the host")
	} else {
		field(&screen, "Config", status.Config.Name+" (release "+cmp.Or(status.Config.Release, "unknown")+")")
		field(&screen, "Drift", countOf(len(status.Drift), "difference"))
		writeDrift(&screen, status.Drift, false)
	}
	if status.Skew != nil {
		field(&screen, "Skew", countOf(*status.Skew, "minor")+" behind the config")
	}
	for _, staged := range status.Staged {
		field(&screen, "Staged", staged.String())
	}
	if arm := status.Arm; arm.Waiting() {
		field(&screen, "Armed", arm.To.String())
	} else if arm != nil {
		field(&screen, "Armed", "for "+arm.To.String()+", but did not install: "+arm.Problem.Cause)
	}
	if run := status.Run; run != nil {
		text := fmt.Sprintf("%s %s, %s", map[bool]string{false: "to", true: "rollback within"}[run.Rollback], run.To, run.Phase)
		if run.Problem != nil {
			text += ": " + run.Problem.Cause
		}
		field(&screen, "Run", text)
	}
	if status.Working != "" {
		field(&screen, "Waits for", status.Working)
	}
	if status.Held {
		field(&screen, "Held", "the kubelet and CRI-O do not start until the install is finished; run rhel-upgrade for this node again")
	}
	for _, exit := range status.Exiting {
		field(&screen, "Exiting", exit.Unit+": "+exit.LastError)
	}
	writeWay(&screen, status.Rollback)
	_, err := screen.WriteTo(w)
	return err
}
