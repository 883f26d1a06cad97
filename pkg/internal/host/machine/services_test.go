package machine

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

const mcdCommand = "/run/bin/machine-config-daemon\x00start\x00"

func TestAnUpdatingMCDIsSignalledOnce(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS's bash cannot wait for a fraction of a second")
	}
	updating := exec.CommandContext(t.Context(), "bash", "-c", `trap 'echo signalled' TERM; echo ready; while read -t 0.01 || [ $? -gt 128 ]; do :; done`)
	input, _ := updating.StdinPipe()
	pipe, _ := updating.StdoutPipe()
	if err := updating.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	_, _ = output.ReadString('\n')
	stopped, err := machineWith(t, map[string]string{fmt.Sprintf("/proc/%d/cmdline", updating.Process.Pid): mcdCommand}).stopMCD(t.Context())
	_ = input.Close()
	said, _ := io.ReadAll(output)
	_ = updating.Wait()
	if signals := strings.Count(string(said), "signalled"); stopped || err != nil || signals != 1 {
		t.Errorf("stopped %v after %d signals: %v", stopped, signals, err)
	}
}
