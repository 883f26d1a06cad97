// Package packages drives rpm, and dnf or yum.
package packages

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	rpmversion "github.com/knqyf263/go-rpm-version"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/release"
)

const queryFormat = `%{NAME} %{ARCH} %|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE}\n`

// Package is one version of an RPM.
type Package struct{ Name, Arch, Version string }

// String names the package as rpm's command line takes it.
func (p Package) String() string { return p.Name + "-" + WithoutEpoch(p.Version) + "." + p.Arch }

// Installed is the RPM database.
type Installed []Package

// ReadInstalled lists the installed packages.
func ReadInstalled(ctx context.Context) (Installed, error) {
	output, err := command.Run(ctx, "rpm", "-qa", "--nodigest", "--nosignature", "--qf", queryFormat)
	if err != nil {
		return nil, fmt.Errorf("read the RPM database: %w", err)
	}
	return parsePackages(output.Stdout), nil
}

func parsePackages(text string) []Package {
	var list []Package
	for line := range strings.Lines(text) {
		if f := strings.Fields(line); len(f) == 3 && f[0] != "gpg-pubkey" {
			list = append(list, Package{f[0], f[1], strings.TrimPrefix(f[2], "0:")})
		}
	}
	return list
}

// Version is the newest installed version of a name, or empty.
func (in Installed) Version(name string) string {
	newest := ""
	for _, p := range in {
		if p.Name == name && (newest == "" || Newer(p.Version, newest)) {
			newest = p.Version
		}
	}
	return newest
}

// Fingerprint changes whenever a package does.
func (in Installed) Fingerprint() string {
	lines := make([]string, len(in))
	for i, p := range in {
		lines[i] = p.String()
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}

// Superseded lists packages installed beside a newer version of themselves, as a cut transaction leaves them.
func (in Installed) Superseded() []Package {
	newest := map[[2]string]string{}
	for _, p := range in {
		if key := [2]string{p.Name, p.Arch}; newest[key] == "" || Newer(p.Version, newest[key]) {
			newest[key] = p.Version
		}
	}
	return slices.DeleteFunc(slices.Clone(in), func(p Package) bool {
		return release.IsKernel(p.Name) || newest[[2]string{p.Name, p.Arch}] == p.Version
	})
}

// Pending drops the changes that the database already reflects, or has gone past.
func (in Installed) Pending(changes []agent.Change) []agent.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c agent.Change) bool {
		if c.Action == agent.Erase {
			return !slices.Contains(in, Package{c.Name, c.Arch, c.From})
		}
		return slices.ContainsFunc(in, func(p Package) bool {
			return p.Name == c.Name && p.Arch == c.Arch && (p.Version == c.To || c.Action != agent.Downgrade && Newer(p.Version, c.To))
		})
	})
}

// VersionAfter is the version of a name once the changes are made, or empty.
func (in Installed) VersionAfter(name string, changes []agent.Change) string {
	version := in.Version(name)
	for _, c := range changes {
		if c.Name == name && c.Action != agent.Erase {
			return c.To
		} else if c.Name == name {
			version = ""
		}
	}
	return version
}

// Newer compares versions as rpm does.
func Newer(a, b string) bool {
	return new(rpmversion.NewVersion(a)).GreaterThan(rpmversion.NewVersion(b))
}

// WithoutEpoch is version-release.
func WithoutEpoch(version string) string { return version[strings.Index(version, ":")+1:] }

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

// Replaceable lists the files of installed packages that an upgrade of them may write over.
func Replaceable(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	output, err := command.Run(ctx, append([]string{"rpm", "-q", "--qf", `[%{FILEFLAGS:fflags} %{FILENAMES}\n]`, "--"}, names...)...)
	var paths []string
	for line := range strings.Lines(output.Stdout) {
		// n is %config(noreplace) and g is %ghost.
		if flags, path, ok := strings.Cut(strings.TrimRight(line, "\n"), " "); ok && !strings.ContainsAny(flags, "ng") {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Describe says which package each RPM file holds, in order.
func Describe(ctx context.Context, files []string) ([]Package, error) {
	output, err := command.Run(ctx, append([]string{"rpm", "-qp", "--nosignature", "--qf", queryFormat}, files...)...)
	list := parsePackages(output.Stdout)
	if err == nil && len(list) != len(files) {
		err = fmt.Errorf("rpm described %d of %d files", len(list), len(files))
	}
	return list, err
}

// Contents lists the paths that RPM files hold.
func Contents(ctx context.Context, files []string) ([]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	output, err := command.Run(ctx, append([]string{"rpm", "-qpl", "--nosignature"}, files...)...)
	return strings.Split(output.Stdout, "\n"), err
}
