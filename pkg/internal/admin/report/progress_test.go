package report

import (
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/admin/upgrade/journal"
)

func TestPlainProgressIsALineForEachNewThing(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, nil)
	for _, u := range []journal.Update{{Kind: journal.StepBegan}, {Kind: journal.StepDoing, Text: "waiting\x1b"}, {Kind: journal.StepDoing, Text: "waiting"}, {Kind: journal.StepEnded, Took: 90 * time.Second}} {
		u.Node, u.Step = "rhel-0", "drain"
		p.Report(u)
	}
	if got := out.String(); got != "rhel-0  drain     waiting\nrhel-0  drain     done in 1m30s\n" {
		t.Errorf("%q", got)
	}
}

func TestLiveLinesFitTheTerminalAndShowTheBusiestNodes(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, func() (int, int) { return 40, 5 })
	for _, node := range []string{"a", "b", "c", "d"} {
		p.Report(journal.Update{Kind: journal.StepBegan, Node: node, Step: "claim"})
	}
	p.Report(journal.Update{Kind: journal.StepBegan, Node: "e", Step: "drain"})
	out.Reset()
	p.Report(journal.Update{Kind: journal.StepDoing, Node: "e", Step: "drain", Text: strings.Repeat("long ", 20)})
	screen, erased := strings.CutPrefix(out.String(), "\r\x1b[3A\x1b[J")
	if lines := strings.Split(screen, "\n"); !erased || len(lines) != 4 || !strings.HasPrefix(lines[0], "e  drain") || len(lines[0]) != 39 || lines[2] != "and 3 more" {
		t.Errorf("%q", out.String())
	}
}
