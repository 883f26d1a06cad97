//go:build lab

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The cap is on processor time, since other tests share the machine.
func TestSnapshotsPastTheLimitsAreRefusedIn2GiBAnd10Seconds(t *testing.T) {
	for _, c := range []struct {
		want, text string
		size       int64
	}{
		{"larger than 1024 MiB", strings.Repeat("# other kinds\n", 1<<20) + "kind: Node\n", 3 << 30},
		{"one inside another is larger", `[{"kind":"NodeList","items":["` + strings.Repeat("a", 64<<20) + `"]}]`, 0},
		{"nested more than", strings.Repeat(`{"kind":"NodeList","items":[`, 4500) + strings.Repeat("]}", 4500), 0},
		{"more than 100000 objects", `{"kind":"NodeList","items":[` + strings.Repeat("{},", 20<<20) + "{}]}", 0},
		{"more than 100000 objects", "kind: NodeList\nitems:\n" + strings.Repeat("- {}\n", 20<<20), 0},
		{"larger than 8 MiB", "kind: Node\na: &a " + strings.Repeat("a", 1<<20) + "\nb: [" + strings.Repeat("*a,", 4000) + "]", 0},
	} {
		file := filepath.Join(t.TempDir(), "snapshot.yaml")
		if os.WriteFile(file, []byte(c.text), 0o600) != nil || os.Truncate(file, max(c.size, int64(len(c.text)))) != nil {
			t.Fatal("cannot write", file)
		}
		gate := exec.Command("prlimit", "--data=2147483648", "--cpu=10", "../../bin/rhel-upgrade", "gate", "--from", filepath.Dir(file))
		if output, err := gate.CombinedOutput(); gate.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), c.want) {
			t.Errorf("%.40q: %v: %.300s", c.text, err, output)
		}
	}
}
