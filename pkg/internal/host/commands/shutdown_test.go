package commands

import (
	"bufio"
	"errors"
	"io"
	"os"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/hosttest"
)

// A shutdown takes the bus, the network and the mounts in any order, so any request can fail of it.
func TestWhatFailsInAShutdownCountsAsALostConnection(t *testing.T) {
	for state, lost := range map[string]bool{"stopping": true, "running": false} {
		h := at(hosttest.Tree(t, map[string]string{"/bin/systemctl": "#!/bin/sh\necho " + state}), nil)
		t.Setenv("PATH", h.Path("/bin"))
		if err := os.Chmod(h.Path("/bin/systemctl"), 0o755); err != nil {
			t.Fatal(err)
		}
		requests, toHost := io.Pipe()
		events, toAdmin := io.Pipe()
		go func() { toAdmin.CloseWithError(agent.Serve(t.Context(), requests, toAdmin, h.Handle)) }()
		client := &agent.Client{Events: bufio.NewReader(events), Requests: toHost, Hangup: func() {}}
		err := client.Call(t.Context(), agent.Request{Op: agent.OpVerify}, nil, func(string) {})
		toHost.Close()
		if err == nil || errors.Is(err, agent.ErrLost) != lost {
			t.Errorf("while %s: %v", state, err)
		}
	}
}
