package cli

import (
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/cmdline"
)

func TestShortHelpFitsAScreenAndTheLongOneHasAll(t *testing.T) {
	for words, command := range cmdline.Leaves(newApp("rhel-upgrade").VisibleCommands()) {
		if command.Hidden {
			continue
		}
		code, short, _ := execute(append(strings.Fields(words), "-h")...)
		lines := strings.Split(strings.TrimSpace(short), "\n")
		if code != 0 || len(lines) > 45 || !strings.Contains(short, words+" - ") {
			t.Errorf("%s -h: exit %d, %d lines:\n%s", words, code, len(lines), short)
		}
		for _, line := range lines {
			if len(line) > 100 {
				t.Errorf("%s -h is too wide: %s", words, line)
			}
		}
		_, long, _ := execute(append(strings.Fields(words), "--help")...)
		for _, flag := range command.VisibleFlags() {
			if !strings.Contains(long, "--"+flag.Names()[0]) {
				t.Errorf("%s --help lacks %s", words, flag.Names()[0])
			}
		}
	}
	if _, short, _ := execute("--node", "x", "-h"); strings.Count(short, "\n  --") != 12 || !strings.Contains(short, "--security") {
		t.Errorf("an upgrade's short help should have a dozen options:\n%s", short)
	}
}

func TestCompletion(t *testing.T) {
	t.Setenv("KUBECONFIG", "/no/such")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for line, want := range map[string]string{
		"sta":                      "stage status",
		"host ver":                 "verify",
		"--node rhel-0 --max":      "--max-unavailable",
		"--pool status --sec":      "--security",
		"--all --yes --reboot ":    "always if-needed never",
		"--reboot=i":               "--reboot=if-needed",
		"--severity Critical,I":    "Critical,Important",
		"errata -o ":               "csv html json prometheus text",
		"--all --yes --plan ":      "",
		"--yes --node ":            "",
		"status --pool worker sta": "",
	} {
		code, offers, stderr := execute(append([]string{completeWord}, strings.Split(line, " ")...)...)
		if got := strings.Join(strings.Fields(offers), " "); got != want || code != 0 || stderr != "" {
			t.Errorf("%q: exit %d, %q%s; want %q", line, code, got, stderr, want)
		}
	}
}

func TestTheManPageReadsAsOne(t *testing.T) {
	_, page, _ := execute("man")
	for text, want := range map[string]int{".SH FILES": 1, ".SH ENVIRONMENT": 1, ".SH EXIT STATUS": 1, `\fB\-\-ssh\-user`: 1, ".B play": 0} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("%s is there %d times, want %d", text, got, want)
		}
	}
}
