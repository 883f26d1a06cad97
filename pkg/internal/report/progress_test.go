package report

import (
	"strings"
	"testing"
	"time"

	"rhel-upgrade/pkg/internal/upgrade"
)

func TestPlainProgressIsALineForEachNewThing(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, nil)
	for _, u := range []upgrade.Update{{Kind: upgrade.StepBegan}, {Kind: upgrade.StepDoing, Text: "waiting\x1b"}, {Kind: upgrade.StepDoing, Text: "waiting"}, {Kind: upgrade.StepEnded, Took: 90 * time.Second}} {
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
		p.Report(upgrade.Update{Kind: upgrade.StepBegan, Node: node, Step: "claim"})
	}
	p.Report(upgrade.Update{Kind: upgrade.StepBegan, Node: "e", Step: "drain"})
	out.Reset()
	p.Report(upgrade.Update{Kind: upgrade.StepDoing, Node: "e", Step: "drain", Text: strings.Repeat("long ", 20)})
	screen, erased := strings.CutPrefix(out.String(), "\r\x1b[3A\x1b[J")
	if lines := strings.Split(screen, "\n"); !erased || len(lines) != 4 || !strings.HasPrefix(lines[0], "e  drain") || len(lines[0]) != 39 || lines[2] != "and 3 more" {
		t.Errorf("%q", out.String())
	}
}
