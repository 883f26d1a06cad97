package errata

import (
	"fmt"
	"strings"
	"testing"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/host/packages"
)

func builds(text string) packages.List {
	return packages.ParseList(strings.ReplaceAll(text, ", ", "\n"))
}

func advisory(id, fixedIn, replaces string) packages.Advisory {
	a := packages.Advisory{Advisory: agent.Advisory{ID: id}}
	for _, p := range builds(fixedIn) {
		a.Fixes = append(a.Fixes, packages.Fix{Package: p, Replaces: replaces})
	}
	return a
}

func described(errata *agent.Errata) (text string) {
	for _, list := range [][]agent.Advisory{errata.Fixes, errata.Open} {
		for _, a := range list {
			text += fmt.Sprint(a.ID, a.Packages)
		}
		text += "/"
	}
	return text
}

var (
	same = builds("kernel x86_64 1-1, kernel x86_64 3-1, perl x86_64 5-1")
	move = packages.Move{Before: same.With(builds("tar x86_64 2:1-1, old x86_64 1-1")), After: same.With(builds("tar x86_64 2:2-1, new x86_64 2-1"))}
)

func assessed() *agent.Errata {
	return Assess(&packages.Advisories{List: []packages.Advisory{
		advisory("has-a-newer-kernel", "kernel x86_64 2-1", ""),
		advisory("lower-epoch", "tar x86_64 9-1", ""),
		advisory("other-arch", "tar i686 2:2-1", ""),
		advisory("later-release", "tar x86_64 2:99-1", ""),
		advisory("absent", "httpd x86_64 1-1", ""),
		advisory("fixed", "tar noarch 2:2-1, httpd x86_64 1-1", ""),
		advisory("beyond", "tar x86_64 2:3-1", ""),
		advisory("half", "tar x86_64 2:2-1, perl x86_64 5.1-1", ""),
		advisory("renamed", "new x86_64 2-1, new i686 2-1", "old"),
	}}, move, func(p packages.Package) bool { return !strings.Contains(p.Version, "99") })
}

func TestWhichAdvisoriesApply(t *testing.T) {
	if got := described(assessed()); got != "fixed[tar]renamed[old]/beyond[tar]half[perl]/" {
		t.Error(got)
	}
}

func TestPartOfAMoveFixesOnlyItsOwn(t *testing.T) {
	heldOld := packages.Move{Before: move.Before, After: same.With(builds("tar x86_64 2:2-1, old x86_64 1-1"))}
	if got := described(Remaining(assessed(), move, heldOld)); got != "fixed[tar]/beyond[tar]half[perl]renamed[old]/" {
		t.Error(got)
	}
	tarByHand := packages.Move{Before: heldOld.After, After: move.After}
	if got := described(Remaining(assessed(), move, tarByHand)); got != "renamed[old]/beyond[tar]half[perl]/" {
		t.Error(got)
	}
}
