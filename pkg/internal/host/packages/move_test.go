package packages

import (
	"fmt"
	"strings"
	"testing"
)

// builds takes packages as dnf names them, and x86_64 for granted.
func builds(text string) (list List) {
	for spec := range strings.FieldsSeq(text) {
		if !strings.HasSuffix(spec, ".i686") && !strings.HasSuffix(spec, ".noarch") {
			spec += ".x86_64"
		}
		var p Package
		if err := p.UnmarshalText([]byte(spec)); err != nil {
			panic(err)
		}
		list = append(list, p)
	}
	return list
}

func described(move Move) string {
	return strings.ReplaceAll(fmt.Sprint(move.Changes()), ".x86_64", "")
}

var errata = Move{
	Before:     builds("glibc-2-1 glibc-2-1.i686 kernel-4-1 kernel-4-2 old-1:1-1.noarch"),
	After:      builds("glibc-2-2 glibc-2-1.i686 kernel-4-2 kernel-4-3 new-1-1.noarch"),
	SideBySide: []string{"kernel"},
	Obsoleted:  map[string]string{"old": "new"},
}

func TestTheWayBackStartsFromWhereverTheHostIs(t *testing.T) {
	const whole = "[install kernel 4-3 -> 4-1 install old.noarch 1:1-1 downgrade glibc 2-2 -> 2-1 erase kernel 4-3 erase new.noarch 1-1]"
	back := errata.Reverse()
	for want, got := range map[string]Move{
		whole: back.OnHost(errata.After, None),
		"[]":  back.OnHost(errata.Before, None),
		"[install kernel 4-2 -> 4-1 install old.noarch 1:1-1 downgrade glibc 2-2 -> 2-1]": back.Redone(errata.Before, None),
		"[erase glibc 2-2]": back.OnHost(errata.Before.With(builds("glibc-2-2")), None),
		"[install kernel 4-3 -> 4-1 downgrade glibc 2-2 -> 2-1 erase kernel 4-3]": back.OnHost(errata.After, builds("new-1-1.noarch").Has),
	} {
		if described(got) != want {
			t.Errorf("got  %s\nwant %s", described(got), want)
		}
	}
}

func TestAKernelIsRetiredOnlyForANewOne(t *testing.T) {
	if got := errata.OnHost(errata.Before, builds("kernel-4-3").Has); len(got.Touched().Named("kernel")) > 0 {
		t.Error(described(got))
	}
}

func TestOnlyALaterUpdateOvertakesAMove(t *testing.T) {
	glibc := builds("glibc-2-2")[0]
	for version, want := range map[string]string{"2-1": "", "2-2": "", "2-10": "2-10"} {
		now := builds("glibc-2-99.i686 glibc-" + version)
		if errata.UpdatedSince(glibc, now) != want || errata.Reverse().UpdatedSince(glibc, now) != want {
			t.Errorf("at %s: want %q", version, want)
		}
	}
	if errata.Reverse().UpdatedSince(builds("kernel-4-1")[0], errata.After) != "" {
		t.Error("a retired kernel counts as updated")
	}
}

func TestAPackageThatChangesArchitectureComesBack(t *testing.T) {
	move := Move{Before: builds("common-1-1.noarch"), After: builds("common-1-2")}
	for _, now := range []List{move.After, move.After.With(move.Before)} {
		if back := move.Reverse().OnHost(now, None); !back.After.Equal(move.Before) {
			t.Errorf("from %v the way back ends at %v", now, back.After)
		}
	}
}

func TestTwoMovesAreUndoneAsOne(t *testing.T) {
	second := Move{Before: errata.After, After: builds("glibc-2-3 glibc-2-1.i686 kernel-4-2 kernel-4-4 new-1-2.noarch cure-1-1"), SideBySide: []string{"kernel"}}
	if end := second.Reverse().Then(errata.Reverse()).OnHost(second.After, None).After; !end.Equal(errata.Before) {
		t.Errorf("it ends at %v", end)
	}
}

func TestPendingAndDoubled(t *testing.T) {
	if left := errata.After.Pending(errata.Changes()); len(left) > 0 || len(errata.Before.Pending(errata.Changes())) != 5 {
		t.Error(left)
	}
	if left := builds("glibc-2-9").Pending(errata.Reverse().Changes()); !strings.Contains(fmt.Sprint(left), "downgrade glibc") {
		t.Error(left)
	}
	if doubled := errata.Before.Doubled(); fmt.Sprint(doubled) != "[kernel]" {
		t.Error(doubled)
	}
}
