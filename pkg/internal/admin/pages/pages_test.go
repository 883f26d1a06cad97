package pages

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"html"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/admin/audit"
	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/nodereport"
)

var keep = flag.String("keep", "", "a `directory` in which to leave each page, with a screenshot and a PDF")

func render(t *testing.T) map[string]string {
	plan := samplePlan()
	results := sampleResults(plan)
	pages := map[string]string{}
	for name, write := range map[string]func(io.Writer) error{
		"plan":    func(w io.Writer) error { return Plan(w, plan, nil) },
		"audit":   func(w io.Writer) error { return Audit(w, origin, audit.Of(plan, results)) },
		"history": func(w io.Writer) error { return History(w, origin, time.Time{}, results) },
		"errata": func(w io.Writer) error {
			return Errata(w, origin, agent.Patching{}, nodereport.NewSurvey(results, false))
		},
	} {
		var page strings.Builder
		if err := write(&page); err != nil {
			t.Fatal(err)
		}
		pages[name] = page.String()
	}
	return pages
}

// browse runs Chromium with no network.
func browse(t *testing.T, profile, file string, flags ...string) string {
	t.Helper()
	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	var complaints bytes.Buffer
	chromium := exec.CommandContext(t.Context(), "chromium", append(flags, "file://"+file)...)
	chromium.Stderr = &complaints
	output, err := chromium.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &complaints)
	}
	return string(output)
}

// viewer shows a page at the width of A4's text, and reports what has become of it. The page itself may run nothing.
const viewer = `<iframe style="width: 688px" src="PAGE" onload="
	const page = this.contentDocument;
	document.body.textContent = JSON.stringify({
		text: page.body.innerText,
		active: page.querySelectorAll('script, img, link, iframe, object, [src], a:not([href^=\'#\'])').length,
		overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
	})"></iframe>`

var (
	viewed  = regexp.MustCompile(`(?s)<body>(.*)</body>`)
	a4Sheet = regexp.MustCompile(`/MediaBox \[0 0 59[45]\.\d+ 84[12]\.\d+\]`)
)

func TestPagesInABrowser(t *testing.T) {
	if _, err := exec.LookPath("chromium"); err != nil {
		t.Skip(err)
	}
	says := map[string][]string{
		"plan":    {"37 of 40 nodes", "33 in pool worker, 4 at once", "About 1 h 50 min", "estimate", "No: no enabled repository", "CVEs fixed\t48", "--allow-erase=python3-old*", "296 packages on 37 nodes: all but"},
		"audit":   {"As approved: 38 of 40 nodes. Different: 1. Missing: 1.", "1:2.40.16-19.el8_10", "kube:admin, from ops@bastion", "9m0s"},
		"history": {"could not be read", "297 packages: list 3", "3fa9c41e3fa9"},
		"errata":  {"Exposed: 39 of 40 nodes. Unknown: 1 more.", "needs-reboot on", "excluded in /etc/dnf/dnf.conf"},
	}
	for name, page := range render(t) {
		t.Run(name, func(t *testing.T) {
			dir, profile := cmp.Or(*keep, t.TempDir()), t.TempDir()
			file, frame := filepath.Join(dir, name+".html"), filepath.Join(t.TempDir(), "viewer.html")
			if err := errors.Join(os.WriteFile(file, []byte(page), 0o644), os.WriteFile(frame, []byte(strings.Replace(viewer, "PAGE", "file://"+file, 1)), 0o644)); err != nil {
				t.Fatal(err)
			}
			var seen struct {
				Text             string
				Active, Overflow int
			}
			report := viewed.FindStringSubmatch(browse(t, profile, frame, "--dump-dom", "--allow-file-access-from-files"))
			if err := json.Unmarshal([]byte(html.UnescapeString(report[1])), &seen); err != nil {
				t.Fatal(err, report)
			}
			if seen.Active > 0 || seen.Overflow > 0 || strings.Contains(seen.Text, "\u202e") {
				t.Errorf("it has %d elements that load or run, and is %d pixels too wide", seen.Active, seen.Overflow)
			}
			for _, text := range append(says[name], hostile) {
				if !strings.Contains(seen.Text, text) {
					t.Errorf("it does not say %q in:\n%.2500s", text, seen.Text)
				}
			}

			printed := filepath.Join(dir, name+".pdf")
			browse(t, profile, file, "--print-to-pdf="+printed, "--no-pdf-header-footer")
			pdf, _ := os.ReadFile(printed)
			if sheets := len(a4Sheet.FindAll(pdf, -1)); sheets == 0 || sheets > 40 {
				t.Errorf("it prints to %d sheets of A4", sheets)
			}
			if *keep != "" {
				browse(t, profile, file, "--screenshot="+filepath.Join(dir, name+".png"), "--window-size=1100,2000")
			}
		})
	}
}

func TestAPlanWithNoHistoryHasNoEstimate(t *testing.T) {
	plan := samplePlan()
	plan.SHA256 = ""
	for i := range plan.Nodes {
		plan.Nodes[i].UsualSeconds = 0
	}
	var page strings.Builder
	if err := Plan(&page, plan, nil); err != nil || strings.Contains(page.String(), "estimate") || !strings.Contains(page.String(), "has not been saved") {
		t.Errorf("%v\n%.4000s", err, &page)
	}
}
