// Package packages drives rpm, and dnf or yum.
package packages

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	rpmversion "github.com/knqyf263/go-rpm-version"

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
