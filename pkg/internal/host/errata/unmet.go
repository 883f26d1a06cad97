package errata

import (
	"cmp"
	"slices"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
)

var remedies = map[agent.Obstacle]string{
	agent.Held:        "lift that hold, or boot that kernel, and run this again",
	agent.NotOnOffer:  "synchronise and enable a repository that has the fixed build, and run this again",
	agent.Outranked:   "give the repository with the fix as good a priority, or leave the other out with --disable-repo, and run this again",
	agent.NotBootable: "run dnf reinstall for that kernel's packages on the host, and run this again",
	"":                "run this again; if that changes nothing, see what dnf upgrade says of the package on the host",
}

// Unmet lists what the admin has asked for and is left without. A hold of their own counts only against an erratum that they have named.
func Unmet(left *agent.Errata, asked agent.Patching) []*problem.Problem {
	if !asked.Security {
		return nil
	}
	unmet := unmetAmong(left.Open, asked)
	asksForAKind := !asked.Narrowed() || len(asked.Severities) > 0
	for _, gap := range left.Unknown {
		if gap.Part == agent.AllPackages || gap.Part != "" && asksForAKind {
			unmet = append(unmet, problem.New("the errata of %s are unknown: %s", gap.Subject(), gap.Reason).
				Then("enable a repository that has those packages with their errata, or name it with --enable-repo, and run this again"))
		}
	}
	return unmet
}

// UnmetOfASet is the same where stage or a saved plan has chosen the versions. Then only what those fix has been asked for.
func UnmetOfASet(left *agent.Errata, asked agent.Patching, chosen packages.Move) []*problem.Problem {
	if !asked.Security {
		return nil
	}
	promised := agent.IDsOf(Compare(Known{Advisories: left.Open}, Host{Installed: chosen.Before}, Host{Installed: chosen.After}).Fixes)
	return unmetAmong(slices.DeleteFunc(slices.Clone(left.Open), func(a agent.Advisory) bool { return !slices.Contains(promised, a.ID) }), asked)
}

// unmetAmong says each cause once, for all the advisories that share it.
func unmetAmong(open []agent.Advisory, asked agent.Patching) (unmet []*problem.Problem) {
	var causes layout.Alike
	remedyOf := map[string]string{}
	for _, a := range open {
		if !asked.Covers(a) || a.Obstacle == agent.Held && !asked.Names(a) {
			continue
		}
		cause := cmp.Or(a.Reason, "the transaction does not bring the fix for "+layout.FirstFew(a.Packages))
		causes.Add(a.ID, cause)
		remedyOf[cause] = remedies[a.Obstacle]
		if a.Status == agent.NeedsReboot && a.Obstacle == "" {
			remedyOf[cause] = "run this again, which drains and reboots the node"
		}
	}
	for _, cause := range causes.Texts {
		ids := causes.Names[cause]
		unmet = append(unmet, problem.New("%s %s not fixed: %s", layout.FirstFew(ids), layout.Either(len(ids) == 1, "is", "are"), cause).Then("%s", remedyOf[cause]))
	}
	return unmet
}
