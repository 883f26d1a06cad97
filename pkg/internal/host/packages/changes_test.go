package packages

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rhel-upgrade/pkg/internal/agent"
)

var (
	beforeErrata = Installed{{"glibc", "x86_64", "2.28-1"}, {"glibc", "i686", "2.28-1"}, {"kernel", "x86_64", "4.18-1"}, {"kernel", "x86_64", "4.18-2"}, {"old", "noarch", "1:1-1"}}
	afterErrata  = Installed{{"glibc", "x86_64", "2.28-2"}, {"glibc", "i686", "2.28-1"}, {"kernel", "x86_64", "4.18-2"}, {"kernel", "x86_64", "4.18-3"}, {"new", "noarch", "1-1"}}
	errata       = []agent.Change{
		{Action: agent.Upgrade, Name: "glibc", Arch: "x86_64", From: "2.28-1", To: "2.28-2"},
		{Action: agent.Install, Name: "kernel", Arch: "x86_64", To: "4.18-3"},
		{Action: agent.Erase, Name: "kernel", Arch: "x86_64", From: "4.18-1"},
		{Action: agent.Install, Name: "new", Arch: "noarch", To: "1-1"},
		{Action: agent.Erase, Name: "old", Arch: "noarch", From: "1:1-1", ReplacedBy: "new"},
	}
)

func describe(changes []agent.Change) (lines []string) {
	for _, c := range changes {
		lines = append(lines, string(c.Action)+" "+c.Name+" "+c.To)
	}
	return lines
}

func TestTheWayBackStartsFromWhereverTheHostIs(t *testing.T) {
	undo := beforeErrata.Inverse(errata)
	all := []string{"downgrade glibc 2.28-1", "erase kernel ", "install kernel 4.18-1", "erase new ", "install old 1:1-1"}
	for name, c := range map[string]struct {
		host    Installed
		believe bool
		want    []string
	}{
		"upgraded":                       {afterErrata, true, all},
		"back already":                   {beforeErrata, true, nil},
		"back only by a doubtful record": {beforeErrata, false, []string{all[0], all[2], all[4]}},
		"with both versions of one":      {append(slices.Clone(beforeErrata), afterErrata[0]), false, []string{all[0], all[2], all[4]}},
		"with one removed since":         {afterErrata[1:], true, append([]string{"install glibc 2.28-1"}, all[1:]...)},
	} {
		if diff := cmp.Diff(c.want, describe(c.host.Rebase(undo, c.believe))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestOnlyTheReplacedVersionsAreLeftovers(t *testing.T) {
	both := slices.Concat(beforeErrata, Installed{afterErrata[0], afterErrata[3], afterErrata[4]})
	if diff := cmp.Diff([]Package{beforeErrata[0], beforeErrata[2], beforeErrata[4]}, both.Leftovers(errata)); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyALaterUpdateOvertakesAChange(t *testing.T) {
	downgrade := agent.Change{Action: agent.Downgrade, Name: "glibc", Arch: "x86_64", From: "2.28-2", To: "2.28-1"}
	for version, want := range map[string]bool{"2.28-1": false, "2.28-2": false, "2.28-10": true} {
		host := Installed{{"glibc", "x86_64", version}, {"glibc", "i686", "2.28-99"}}
		if host.Overtaken(errata[0]) != want || host.Overtaken(downgrade) != want {
			t.Errorf("at %s: want %v", version, want)
		}
	}
}

func TestAPackageThatChangesArchitectureComesBack(t *testing.T) {
	before, after := Installed{{"common", "noarch", "1-1"}}, Installed{{"common", "x86_64", "1-2"}}
	undo := before.Inverse([]agent.Change{{Action: agent.Upgrade, Name: "common", Arch: "x86_64", To: "1-2"}})
	if got := after.Rebase(undo, true); len(got) != 1 || got[0].Action != agent.Downgrade || Incoming(got[0]) != before[0] {
		t.Errorf("the way back is %v", got)
	}
	if left := slices.Concat(before, after).Leftovers(undo); !slices.Equal(left, after) {
		t.Errorf("the leftovers are %v", left)
	}
}

func TestTwoTransactionsAreUndoneAsOne(t *testing.T) {
	second := []agent.Change{
		{Action: agent.Upgrade, Name: "glibc", Arch: "x86_64", To: "2.28-3"}, {Action: agent.Upgrade, Name: "new", Arch: "noarch", To: "1-2"},
		{Action: agent.Install, Name: "kernel", Arch: "x86_64", To: "4.18-4"}, {Action: agent.Erase, Name: "kernel", Arch: "x86_64", From: "4.18-3"},
		{Action: agent.Install, Name: "cure", Arch: "noarch", To: "1-1"},
	}
	now := Installed{{"glibc", "x86_64", "2.28-3"}, afterErrata[1], afterErrata[2], {"kernel", "x86_64", "4.18-4"}, {"new", "noarch", "1-2"}, {"cure", "noarch", "1-1"}}
	chained := Chain(afterErrata.Inverse(second), beforeErrata.Inverse(errata))
	back := now.Rebase(chained, true)
	both := slices.Concat(now, Needed(back))
	leftovers := both.Leftovers(back)
	if end := slices.DeleteFunc(both, func(p Package) bool { return slices.Contains(leftovers, p) }); end.Fingerprint() != beforeErrata.Fingerprint() {
		t.Errorf("%v ends at %v", back, end)
	}
	if again := Chain(afterErrata.Inverse(second), chained); !slices.Equal(again, chained) {
		t.Errorf("chained again it is %v", again)
	}
}
