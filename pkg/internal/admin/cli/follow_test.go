package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"rhel-upgrade/pkg/internal/admin/approval"
)

const earlierPlan = "../approval/testdata/written-by-0.2.0/plan.json"

func withNoCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
}

func savedWith(t *testing.T, options map[string][]string) string {
	name := filepath.Join(t.TempDir(), "plan.json")
	if err := (&approval.Plan{Release: 18, Options: options, Nodes: []approval.Node{{Name: "a"}}}).Save(name); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestARunThatLacksATermIsGivenTheCommandLine(t *testing.T) {
	withNoCluster(t)
	const reason = "R&D approver:ops@example.com"
	code, _, said := execute("--plan", earlierPlan, "--hook", "pre-cordon=/usr/bin/true", "--reason", reason, "--https-proxy", "http://user:hush@proxy",
		"--ssh-arg=-oProxyCommand=sshpass -p hush nc", "--jump", "a:22,user@b")
	_, line, _ := strings.Cut(said, "if you agree, run: rhel-upgrade ")
	words, _ := shellquote.Split(line)
	for _, word := range []string{"pre-cordon=/usr/bin/true", "--hook=post-upgrade=/usr/bin/true", "--no-gpg-check", "--allow-erase=old*", "a:22,user@b", reason} {
		if code != 3 || !slices.Contains(words, word) || strings.Contains(said, "hush") {
			t.Fatalf("exit %d, and no %s in:\n%s", code, word, said)
		}
	}
	// That gets as far as the cluster, which is the reader's own.
	if code, _, said := execute(words...); code != 2 || !strings.Contains(said, "no cluster is configured") || !strings.Contains(said, "made with --ssh-key, --kubeconfig") {
		t.Errorf("exit %d:\n%s", code, said)
	}
	if code, _, said := execute("stage", "--plan", earlierPlan); code != 3 || strings.Contains(said, "--hook") {
		t.Errorf("stage exits %d:\n%s", code, said)
	}
	if code, _, said := execute("rollback", "--plan", earlierPlan); code != 3 || !strings.Contains(said, "with --hook=post-upgrade=/usr/bin/true, and") {
		t.Errorf("rollback exits %d:\n%s", code, said)
	}
}

// Each of these values would end the command with an error of its own, were it used.
func TestAPlanSuppliesNothingButPlainSettings(t *testing.T) {
	withNoCluster(t)
	options := map[string][]string{}
	for _, name := range []string{"kubeconfig", "context", "inventory", "ssh", "ssh-key", "ssh-config", "host-binary", "hook", "alerts", "https-proxy", "log-file", "until", "ask-sudo-password"} {
		options[name] = []string{"/no/such#thing"}
	}
	options["host-dir"] = []string{"relative"}
	if code, _, said := execute("plan", "--plan", savedWith(t, options)); code != 2 || !strings.Contains(said, "error: no cluster is configured") || !strings.Contains(said, "a run refuses") {
		t.Errorf("exit %d:\n%s", code, said)
	}
	for option, complaint := range map[string]string{"max-unavailable": "from 1", "ssh-user": "give it with --ssh-user"} {
		if code, _, said := execute("--plan", savedWith(t, map[string][]string{option: {"$(id)"}})); code != 2 || !strings.Contains(said, complaint) {
			t.Errorf("%s: exit %d:\n%s", option, code, said)
		}
	}
}

func TestWrongUsesOfAPlan(t *testing.T) {
	withNoCluster(t)
	file := savedWith(t, nil)
	before, _ := os.ReadFile(file)
	for line, complaint := range map[string]string{
		"plan --all --save FILE":            "replaces no file",
		"--plan FILE --no-gpg-check":        "not approved with --no-gpg-check",
		"--plan FILE --security":            "not those of the plan",
		"rollback --plan FILE --change x":   "leave one out",
		"rollback --all --change a/b":       "letters, digits",
		"rollback --plan FILE --discard":    "leave out --change and --plan",
		"history --plan FILE --since 7d":    "leave out --since",
		"plan --plan FILE -o html --node a": "shows all of it",
		"host errata -o html":               "csv or prometheus",
	} {
		if code, _, said := execute(strings.Fields(strings.ReplaceAll(line, "FILE", file))...); code != 2 || !strings.Contains(said, complaint) {
			t.Errorf("%s: exit %d:\n%s", line, code, said)
		}
	}
	if after, _ := os.ReadFile(file); string(after) != string(before) {
		t.Error("the plan has been replaced")
	}
}

func TestThePageOfASavedPlanNeedsNoCluster(t *testing.T) {
	withNoCluster(t)
	code, page, said := execute("plan", "--plan", earlierPlan, "-o", "html")
	for _, text := range []string{"CVE-2031-1001", "--no-gpg-check", "post-upgrade: /usr/bin/true", "Unknown: the plan does not say"} {
		if code != 0 || !strings.Contains(page, text) {
			t.Errorf("exit %d, and no %q:\n%s", code, text, said)
		}
	}
}
