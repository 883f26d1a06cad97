package packages

import (
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/agent"
	"rhel-upgrade/pkg/internal/common/layout"
	"rhel-upgrade/pkg/internal/common/lists"
)

// Search asks for advisories whose fix the host may have installed already.
type Search struct {
	// Names are packages, and IDs are advisories or CVEs in any letter case.
	Names, IDs []string
}

// Advisories is what the repositories' errata data has for a host.
type Advisories struct {
	// List has no verdicts yet.
	List []agent.Advisory
	// Unheard are the IDs of the search that no advisory answers, for any package.
	Unheard []string
	// Gaps are the repositories that cannot say.
	Gaps []agent.Gap
}

// Of is the package of an advisory's build.
func Of(build agent.Build) Package { return Package{build.Name, build.Arch, build.Version} }

// Offer is a build in a repository.
type Offer struct {
	Package Package `json:"package"`
	Repo    string  `json:"repo"`
	// The rest says why dnf would pass it over: the site's hold, a module stream, or the repository that has the name with a better priority.
	Hold        string `json:"hold"`
	Modular     bool   `json:"modular"`
	OutrankedBy string `json:"outrankedBy"`
}

// Heading is what a repository says of an advisory, beside its packages.
type Heading struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Severity string `json:"severity"`
	Title    string `json:"title"`
	// CVEs are its references of that type, and Text is its title, its description and the titles of all its references.
	CVEs []string `json:"cves"`
	Text string   `json:"text"`
}

var cveID = regexp.MustCompile(`(?i)\bCVE-\d{4}-\d+\b`)

// Advisory spells a heading as Red Hat does.
func (h Heading) Advisory() agent.Advisory {
	a := agent.Advisory{ID: strings.TrimSpace(h.ID), Type: strings.ToLower(h.Type), Severity: strings.TrimSpace(h.Severity), Title: layout.OneLine(h.Title)}
	if i := slices.IndexFunc(agent.Severities, func(level string) bool { return strings.EqualFold(level, a.Severity) }); i >= 0 {
		a.Severity = agent.Severities[i]
	} else if strings.EqualFold(a.Severity, "None") {
		a.Severity = ""
	}
	if !slices.Contains([]string{"security", "bugfix", "enhancement", "newpackage"}, a.Type) {
		a.Type = layout.Either(a.Severity == "", "unknown", "security")
	}
	cves := h.CVEs
	if len(cves) == 0 && a.Security() { // as in EPEL. Elsewhere the text may name a CVE that it does not fix
		cves = cveID.FindAllString(h.Text, -1)
	}
	for _, cve := range cves {
		a.CVEs = lists.Union(a.CVEs, strings.ToUpper(strings.TrimSpace(cve)))
	}
	slices.Sort(a.CVEs)
	return a
}

// Update is one advisory as a repository's updateinfo has it.
type Update struct {
	Type        string `xml:"type,attr"`
	ID          string `xml:"id"`
	Severity    string `xml:"severity"`
	Title       string `xml:"title"`
	Description string `xml:"description"`
	References  []struct {
		Type  string `xml:"type,attr"`
		ID    string `xml:"id,attr"`
		Title string `xml:"title,attr"`
	} `xml:"references>reference"`
	Packages []struct {
		Name    string `xml:"name,attr"`
		Arch    string `xml:"arch,attr"`
		Epoch   string `xml:"epoch,attr"`
		Version string `xml:"version,attr"`
		Release string `xml:"release,attr"`
	} `xml:"pkglist>collection>package"`
}

// Advisory has no builds.
func (u *Update) Advisory() agent.Advisory {
	heading := Heading{ID: u.ID, Type: u.Type, Severity: u.Severity, Title: u.Title, Text: u.Title + "\n" + u.Description}
	for _, reference := range u.References {
		heading.Text += "\n" + reference.Title
		if reference.Type == "cve" && reference.ID != "" {
			heading.CVEs = append(heading.CVEs, reference.ID)
		}
	}
	return heading.Advisory()
}
