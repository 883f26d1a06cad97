package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"
)

const cases = "../../../gate/testdata/cases/"

func execute(args ...string) (code int, stdout, stderr string) {
	var out, err strings.Builder
	code = Main(append([]string{"rhel-upgrade"}, args...), &out, &err)
	return code, out.String(), err.String()
}

func TestExitCodesAndMessages(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for line, want := range map[string]struct {
		code int
		text string
	}{
		"gate --from " + cases + "finished.yaml":                  {0, "Passed"},
		"--from " + cases + "eus-pool-paused.yaml -ojson gate":    {3, `"PoolPaused"`},
		"-o WIDE status --from " + cases + "eus-pool-paused.yaml": {0, "Ootpa"},
		"--pool status gate --from " + cases + "finished.yaml":    {2, `no pool "status"`},
		"gate --wait 1m --from " + cases + "finished.yaml":        {2, "live cluster"},
		"status --from /no/such/file":                             {2, "/no/such/file"},
		"":                                                        {2, "--node"},
		"rhel-0":                                                  {2, "not a command"},
		"host":                                                    {2, "needs a command"},
		"plan rhel-0":                                             {2, "unexpected argument"},
		"--nod x":                                                 {2, "no option --nod"},
		"stage --all --canary 1":                                  {2, "stage has no option --canary, which goes with upgrade, plan"},
		"stage --all --yes --dry-run":                             {2, "no cluster is configured"},
		"repair --all --yes --dry-run":                            {2, "no cluster is configured"},
		"--all --drain-timeout 5":                                 {2, `--drain-timeout takes a time with its unit, such as 90s, 20m or 1h30m, not "5"`},
		"--all --parallel many":                                   {2, "takes a whole number"},
		"--all --yes=please":                                      {2, "takes no value"},
		"--node":                                                  {2, "--node needs a value"},
		"--node x":                                                {2, "no cluster is configured"},
		"--pool= --all":                                           {2, "not empty"},
		"--node x --all":                                          {2, "either"},
		"--node x -o yaml":                                        {2, "text or json"},
		"--all --max-unavailable 0":                               {2, "from 1"},
		"--all --until lunch":                                     {2, "drain"},
		"--all --hook pre-cordon=/no/such":                        {2, "cannot be run"},
		"--all --hook before=true":                                {2, "pre-cordon"},
		"--all --not-after soon":                                  {2, "04:30"},
		"--all --https-proxy http://u:pass#word@proxy":            {2, "percent-encode"},
		"--all --install-timeout 0s":                              {2, "longer than zero"},
		"--all --no-rollback --rollback-on-failure":               {2, "nothing to go back to"},
		"rollback --all --discard --dry-run":                      {2, "no dry run"},
		"--all --severity high":                                   {2, "Critical, Important"},
		"--all --advisory CVE-2031-1":                             {2, "goes with --cve"},
		"--all --cve=":                                            {2, "not empty"},
		"--all --all-updates --security":                          {2, "leave out either"},
		"--all --security --no-os-updates":                        {2, "leave out either"},
		"--all --reboot maybe":                                    {2, "if-needed"},
		"--plan /no/such":                                         {2, "cannot read the plan"},
		"--all --log-file /no/such/log":                           {2, "cannot write the log"},
		"history --all --since march":                             {2, "30d"},
		"--all --canary 0":                                        {2, "at least 1"},
		"--all --alerts user:pass#word@prometheus":                {2, "takes cluster, or a URL"},
		"--all --ignore-alert Watchdog":                           {2, "need --alerts"},
		"stop":                                                    {2, "name the nodes"},
		"status -o prometheus --from " + cases + "eus-pool-paused.yaml": {0, `rhel_upgrade_gate_passed{pool="worker"} 0`},
		"stauts":         {2, "did you mean status?"},
		"host verfiy":    {2, "did you mean verify?"},
		"--all --dryrun": {2, "did you mean --dry-run?"},
		"--dryrun gate":  {2, "no option --dryrun (see rhel-upgrade gate --help)"},
		"--vrsion":       {2, "did you mean --version?"},
		"version":        {0, "rhel-upgrade devel"},
		"host version":   {0, "rhel-upgrade devel"},
		"status --pool master --node rhel-0 --from " + cases + "finished.yaml": {2, "pool master has no node"},
		"status --node RHEL-1 --from " + cases + "eus-pool-paused.yaml":        {0, "PoolPaused"},
		"status --node rhel0 --from " + cases + "finished.yaml":                {2, "did you mean rhel-0?"},
		"arm --all":                   {2, "--to"},
		"arm --all --to 4.19":         {3, "last release"},
		"--version":                   {0, "rhel-upgrade devel (commit unknown)"},
		"host verify --root /no/such": {2, "not a directory"},
	} {
		code, stdout, stderr := execute(strings.Fields(line)...)
		if code != want.code || !strings.Contains(stdout+stderr, want.text) || strings.Contains(stderr, "pass#") || code == 2 && stdout != "" {
			t.Errorf("%q: exit %d\n%s%s", line, code, stdout, stderr)
		}
	}
}

func TestEveryHelpHasAnExampleAndNoSecret(t *testing.T) {
	t.Setenv("RHEL_UPGRADE_HTTPS_PROXY", "http://user:hush@proxy")
	var visit func(path []string, commands []*cli.Command)
	visit = func(path []string, commands []*cli.Command) {
		if code, help, _ := execute(append(path, "--help")...); code != 0 || !strings.Contains(help, "Examples:") || strings.Contains(help, "hush") {
			t.Errorf("%v: exit %d\n%s", path, code, help)
		}
		for _, command := range commands {
			if !command.Hidden {
				visit(append(path, command.Name), command.Subcommands)
			}
		}
	}
	visit(nil, newApp("rhel-upgrade").Commands)
}

func TestHostApplyAndVerifyInATree(t *testing.T) {
	root, config := t.TempDir(), filepath.Join(t.TempDir(), "worker.ign")
	text := "\ufeff" + `{"ignition":{"version":"3.4.0"},` + "\r\n" + `"storage":{"files":[{"path":"/etc/motd","contents":{"source":"data:,hello"}}]}}`
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		command string
		code    int
		text    string
	}{{"verify", 3, `"drifted"`}, {"apply", 0, `"changed": true`}, {"verify", 0, `"unchanged"`}, {"apply", 0, `"unchanged"`}} {
		if code, stdout, stderr := execute("--root", root, "host", "-o", "json", step.command, "--config", config); code != step.code || !strings.Contains(stdout, step.text) {
			t.Errorf("%s: exit %d\n%s%s", step.command, code, stdout, stderr)
		}
	}
	if data, _ := os.ReadFile(filepath.Join(root, "etc/motd")); string(data) != "hello" {
		t.Errorf("the file holds %q", data)
	}
}

func TestATimeOfDayIsTheNearestOne(t *testing.T) {
	for _, c := range [][3]string{{"25 23:00", "04:30", "26 04:30"}, {"26 05:00", "04:30", "26 04:30"}, {"26 00:10", "23:30", "25 23:30"}, {"26 01:00", "2h", "26 03:00"}} {
		now, _ := time.Parse("02 15:04", c[0])
		if got, err := parseTime(c[1], now); err != nil || got.Format("02 15:04") != c[2] {
			t.Errorf("%v: %v, %v", c, got, err)
		}
	}
}

func TestFIPSModeLeavesCryptographyToOpenSSH(t *testing.T) {
	for _, fips := range []bool{false, true} {
		if system, err := useSystemSSH("", false, fips); system != fips || err != nil {
			t.Errorf("FIPS %v: %v, %v", fips, system, err)
		}
	}
}

func TestStatusOfOneNodeLeavesOutTheOthers(t *testing.T) {
	_, screen, _ := execute("status", "--node", "rhel-1", "--from", cases+"eus-pool-paused.yaml")
	if !strings.Contains(screen, "rhel-1") || strings.Contains(screen, "rhel-0") || strings.Contains(screen, "master") {
		t.Error(screen)
	}
}
