// Package packages has what is the same under dnf and yum: lists of packages, the questions put to either, and installing from files.
package packages

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	rpmversion "github.com/knqyf263/go-rpm-version"

	"rhel-upgrade/pkg/internal/host/command"
)

// QueryFormat has rpm print what ParseList reads.
const QueryFormat = `%{NAME} %{ARCH} %|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE}\n`

// Package is one build of an RPM. Its version is [epoch:]version-release.
type Package struct{ Name, Arch, Version string }

// String names the package as rpm's command line takes it.
func (p Package) String() string { return p.Name + "-" + WithoutEpoch(p.Version) + "." + p.Arch }

// Spec names it with its epoch, as dnf and yum take it.
func (p Package) Spec() string { return p.Name + "-" + p.Version + "." + p.Arch }

// Uname is what a kernel package's kernel calls itself.
func (p Package) Uname() string { return WithoutEpoch(p.Version) + "." + p.Arch }

// MarshalText is Spec.
func (p Package) MarshalText() ([]byte, error) { return []byte(p.Spec()), nil }

var wholeSpec = regexp.MustCompile(`^(.+)-(?:0:)?([^-]+-[^-]+)\.([^.-]+)$`)

// UnmarshalText is the reverse of MarshalText.
func (p *Package) UnmarshalText(text []byte) error {
	parts := wholeSpec.FindStringSubmatch(string(text))
	if parts == nil {
		return fmt.Errorf("%q is not the name, version and architecture of a package", text)
	}
	*p = Package{Name: parts[1], Version: parts[2], Arch: parts[3]}
	return nil
}

var versionPart = regexp.MustCompile(`-\d+[.:*-].*$`)

// NameIn is the name in a spec that may have a version, or the start of one.
func NameIn(spec string) string { return versionPart.ReplaceAllString(spec, "") }

// SameSlot reports whether two builds are versions of one package. rpm upgrades to and from noarch.
func (p Package) SameSlot(other Package) bool {
	return p.Name == other.Name && (p.Arch == other.Arch || p.Arch == "noarch" || other.Arch == "noarch")
}

// List is some packages, such as all those of a host.
type List []Package

// ReadInstalled lists the RPM database.
func ReadInstalled(ctx context.Context) (List, error) {
	output, err := command.Run(ctx, "rpm", "-qa", "--nodigest", "--nosignature", "--qf", QueryFormat)
	if err != nil {
		return nil, fmt.Errorf("read the RPM database: %w", err)
	}
	return ParseList(output.Stdout).sorted(), nil
}

// ParseList passes over keys, and over lines of any other form.
func ParseList(text string) (list List) {
	for line := range strings.Lines(text) {
		if f := strings.Fields(line); len(f) == 3 && f[0] != "gpg-pubkey" {
			list = append(list, Package{f[0], f[1], strings.TrimPrefix(f[2], "0:")})
		}
	}
	return list
}

func (l List) sorted() List {
	return slices.SortedFunc(slices.Values(l), func(a, b Package) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Arch, b.Arch), strings.Compare(a.Version, b.Version))
	})
}

// Has reports whether that very build is in the list.
func (l List) Has(p Package) bool { return slices.Contains(l, p) }

// Where is the packages that pass a test.
func (l List) Where(passes func(Package) bool) (chosen List) {
	for _, p := range l {
		if passes(p) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// Without is the packages that are not among some others.
func (l List) Without(others List) List {
	unwanted := make(map[Package]bool, len(others))
	for _, p := range others {
		unwanted[p] = true
	}
	return l.Where(func(p Package) bool { return !unwanted[p] })
}

// With is the packages of both lists, in order.
func (l List) With(others List) List { return slices.Concat(l, others.Without(l)).sorted() }

// Equal does not mind the order.
func (l List) Equal(other List) bool { return slices.Equal(l.sorted(), other.sorted()) }

// Named is the packages of some names.
func (l List) Named(names ...string) List {
	return l.Where(func(p Package) bool { return slices.Contains(names, p.Name) })
}

// Names has each once.
func (l List) Names() []string {
	return slices.Compact(l.sorted().each(func(p Package) string { return p.Name }))
}

// Specs names each package to dnf or yum.
func (l List) Specs() []string { return l.each(Package.Spec) }

// ForRPM names each package to rpm.
func (l List) ForRPM() []string { return l.each(Package.String) }

func (l List) each(text func(Package) string) (texts []string) {
	for _, p := range l {
		texts = append(texts, text(p))
	}
	return texts
}

// Version is the newest version of a name, or empty.
func (l List) Version(name string) string {
	newest := ""
	for _, p := range l {
		if p.Name == name && (newest == "" || Newer(p.Version, newest)) {
			newest = p.Version
		}
	}
	return newest
}

// Compare orders versions as rpm does.
func Compare(a, b string) int { return new(rpmversion.NewVersion(a)).Compare(rpmversion.NewVersion(b)) }

// Newer reports whether the first is.
func Newer(a, b string) bool { return Compare(a, b) > 0 }

// WithoutEpoch is version-release.
func WithoutEpoch(version string) string { return version[strings.Index(version, ":")+1:] }

// MatchesAny reports whether a name matches one of some globs.
func MatchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// Unprovided returns the names that no installed package provides.
func Unprovided(ctx context.Context, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	output, _ := command.Run(ctx, append([]string{"rpm", "-q", "--whatprovides", "--"}, names...)...) // exits 1 if there are any
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !strings.Contains(output.All(), "no package provides "+name+"\n")
	})
}

// Doubled names the packages of which the list has several versions for one architecture.
func (l List) Doubled() []string {
	versions := map[[2]string]int{}
	for _, p := range l {
		versions[[2]string{p.Name, p.Arch}]++
	}
	return l.Where(func(p Package) bool { return versions[[2]string{p.Name, p.Arch}] > 1 }).Names()
}

// Brief names the first package of a list that has any, and counts the others.
func (l List) Brief() string {
	if len(l) > 1 {
		return fmt.Sprintf("%s and %d more", l[0], len(l)-1)
	}
	return l[0].String()
}
