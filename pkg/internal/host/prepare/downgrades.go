package prepare

import (
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/hoststate"
	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
)

// unsupported lists the families that some changes downgrade against Red Hat's advice.
func unsupported(changes []hoststate.Change) (families []string) {
	for _, c := range changes {
		if family := release.OneWayFamily(c.Name); family != "" && c.Action == hoststate.Downgrade && !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	slices.Sort(families)
	return families
}

// checkSupported takes the name of a family, or of one of its packages, for the whole family.
func checkSupported(changes []hoststate.Change, allowed []string) error {
	families := slices.DeleteFunc(unsupported(changes), func(family string) bool {
		return slices.ContainsFunc(allowed, func(name string) bool { return release.OneWayFamily(strings.ToLower(name)) == family })
	})
	if len(families) == 0 {
		return nil
	}
	return problem.New("a rollback would downgrade %s, which Red Hat does not support", strings.Join(families, " and ")).
		Then("to accept that, add --allow-downgrade %s", strings.Join(families, ","))
}
