package packages

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// PlainKernels are the packages of RHEL's ordinary kernel, to go by where the running one has none.
var PlainKernels = []string{"kernel", "kernel-core"}

// These share a kernel's version, and are no part of what boots.
var besideTheKernel = regexp.MustCompile(`-(devel|headers|tools|doc|abi)\b|^(python3?-)?perf$|^(bpftool|rtla)$`)

// HasVersionOf reports whether uname's name for a kernel is the package's. After the version Red Hat's have the architecture, and other builds a name of their own.
func (p Package) HasVersionOf(kernel string) bool {
	return strings.HasPrefix(kernel, p.Uname()) || strings.HasPrefix(kernel, WithoutEpoch(p.Version)+"-")
}

// OfKernel is the packages of a kernel, which is named as uname does.
func (l List) OfKernel(kernel string) List {
	return l.Where(func(p Package) bool {
		return p.HasVersionOf(kernel) && !besideTheKernel.MatchString(p.Name)
	})
}

// VersionOfKernel is that name without its architecture.
func VersionOfKernel(kernel string) string { return strings.TrimSuffix(kernel, path.Ext(kernel)) }

// NewestKernel is the newest of a list that is of the same kind as the running one, and has its packages.
// It is empty if the host runs a later one that is no package's.
func (l List) NewestKernel(running string) (kernel string, _ List) {
	names := PlainKernels
	own := l.OfKernel(running)
	if len(own) > 0 {
		names = own.Names()
	}
	family := l.Named(names...)
	if len(family) == 0 {
		return "", nil
	}
	newest := slices.MaxFunc(family, func(a, b Package) int { return Compare(a.Version, b.Version) })
	if len(own) == 0 && !Newer(WithoutEpoch(newest.Version), VersionOfKernel(running)) {
		return "", nil
	}
	kernel = newest.Uname()
	if len(own) > 0 { // with the same ending, such as .x86_64+debug
		kernel = WithoutEpoch(newest.Version) + strings.TrimPrefix(running, WithoutEpoch(own[0].Version))
	}
	return kernel, family.OfKernel(kernel)
}

// KernelBrought is the one that a move installs after the running one, or empty.
func (m Move) KernelBrought(running string) string {
	kernel, parts := m.After.NewestKernel(running)
	if !slices.ContainsFunc(parts.Named(m.Kernels...), m.Added().Has) {
		return ""
	}
	return kernel
}
