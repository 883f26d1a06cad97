package cmdline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rhel-upgrade/pkg/internal/common/agent"
)

func patchingFlags() []cli.Flag {
	return []cli.Flag{
		Toggle(PackagesCategory, "security", "take every security erratum, and no other update that the release can do without"),
		&cli.StringSliceFlag{Category: PackagesCategory, Name: "severity", Usage: "take only the security errata of `LEVEL`: " + strings.Join(agent.Severities, ", ")},
		&cli.StringSliceFlag{Category: PackagesCategory, Name: "advisory", Usage: "take only the erratum `ID`"},
		&cli.StringSliceFlag{Category: PackagesCategory, Name: "cve", Usage: "take only the errata that fix the CVE `ID`"},
		Toggle(PackagesCategory, "all-updates", "update every package of the host"),
	}
}

var (
	// An advisory's last part may be in lower case, as EPEL's is.
	advisoryID = regexp.MustCompile(`^([A-Za-z][A-Za-z_-]*)([\w:.-]*)$`)
	cveID      = regexp.MustCompile(`^CVE-\d{4}-\d+$`)
)

func patching(c *cli.Context) (agent.Patching, error) {
	p := agent.Patching{All: c.Bool("all-updates")}
	for _, name := range []string{"severity", "advisory", "cve"} {
		if c.IsSet(name) && CommaList(c, name) == nil { // an unset variable in a script must not widen the choice
			return p, Usage("--%s needs a value that is not empty", name)
		}
	}
	for _, level := range CommaList(c, "severity") {
		i := slices.IndexFunc(agent.Severities, func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(level)) })
		if i < 0 {
			return p, Usage("--severity takes %s, not %q", strings.Join(agent.Severities, ", "), level)
		}
		p.Severities = append(p.Severities, agent.Severities[i])
	}
	for _, id := range CommaList(c, "advisory") {
		parts := advisoryID.FindStringSubmatch(strings.TrimSpace(id))
		if parts == nil || strings.EqualFold(parts[1], "CVE-") {
			return p, Usage("--advisory takes an ID such as RHSA-2025:0837, not %q; a CVE goes with --cve", id)
		}
		p.Advisories = append(p.Advisories, strings.ToUpper(parts[1])+parts[2])
	}
	for _, id := range CommaList(c, "cve") {
		p.CVEs = append(p.CVEs, strings.ToUpper(strings.TrimSpace(id)))
		if !cveID.MatchString(p.CVEs[len(p.CVEs)-1]) {
			return p, Usage("--cve takes an ID such as CVE-2025-0395, not %q", id)
		}
	}
	p.Security = c.Bool("security") || p.Narrowed()
	switch {
	case p.All && p.Security:
		return p, Usage("--all-updates takes every erratum already; leave out either it or --security, --severity, --advisory and --cve")
	case p.Chosen() && c.Bool("no-os-updates"):
		return p, Usage("%s updates OS packages; leave out either it or --no-os-updates", p)
	}
	return p, nil
}
