package resolve

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/host/packages"
)

func (t *Transaction) runs(kernel packages.Package) bool {
	return kernel.HasVersionOf(t.host.Boot.Running())
}

// kernelsOf returns the running kernel, or else the newest, and the one that a move brings after it.
func (t *Transaction) kernelsOf(move packages.Move) (current, next packages.Package, changes bool) {
	coming := move.Added().Named(move.Kernels...)
	had := t.Installed.Named(coming.Names()...)
	if running := had.Where(t.runs); len(running) > 0 {
		had = running
	}
	if len(had) == 0 {
		return current, next, false
	}
	current, next = had[0], had[0]
	current.Version, next.Version = had.Version(current.Name), coming.Version(current.Name)
	return current, next, true
}

// needsKernel reports whether a package requires that very kernel.
func (t *Transaction) needsKernel(p, kernel packages.Package) bool {
	requires := t.traitsOf(p).Requires
	if len(requires) == 0 {
		return false
	}
	exactly := regexp.MustCompile(` = (\d+:)?` + regexp.QuoteMeta(packages.WithoutEpoch(kernel.Version)) + `(\.` + kernel.Arch + `|[ )]|$)`)
	return slices.ContainsFunc(requires, exactly.MatchString)
}

// symbolsOf lists those of the kernel that a driver requires. Such a driver is linked into every kernel that has them all.
func (t *Transaction) symbolsOf(driver packages.Package) []string {
	return slices.DeleteFunc(slices.Clone(t.traitsOf(driver).Requires), func(need string) bool { return !strings.HasPrefix(need, "kernel(") })
}

// isDriverFor goes by what a driver requires, or else by the directory of its modules. all has the kernel's parts.
func (t *Transaction) isDriverFor(driver, kernel packages.Package, all packages.List) bool {
	modules, symbols := t.traitsOf(driver).Modules, t.symbolsOf(driver)
	switch {
	case len(modules) == 0:
		return false
	case t.needsKernel(driver, kernel):
		return true
	case len(symbols) == 0:
		return slices.ContainsFunc(modules, func(file string) bool { return strings.Contains(file, "/modules/"+kernel.Uname()) })
	}
	for _, part := range all.Where(func(p packages.Package) bool { return p.Version == kernel.Version }) {
		symbols = slices.DeleteFunc(symbols, func(symbol string) bool { return slices.Contains(t.traitsOf(part).Symbols, symbol) })
	}
	return len(symbols) == 0
}

// A vendor may put the driver's version and the kernel's into the name, as in kmod-gpu-550.90-4.18.0-553.
var versionsInName = regexp.MustCompile(`-\d.*`)

func (t *Transaction) sameDriver(a, b packages.Package) bool {
	moduleOf := func(file string) string {
		name, _, _ := strings.Cut(path.Base(file), ".")
		return name
	}
	sharesModule := slices.ContainsFunc(t.traitsOf(a).Modules, func(file string) bool {
		return slices.ContainsFunc(t.traitsOf(b).Modules, func(other string) bool { return moduleOf(file) == moduleOf(other) })
	})
	return sharesModule || versionsInName.ReplaceAllString(a.Name, "") == versionsInName.ReplaceAllString(b.Name, "")
}

// lacking lists what the host has for its kernel and would not have for a move's new one: parts of the kernel, and others' drivers.
func (t *Transaction) lacking(move packages.Move) (parts, drivers packages.List) {
	current, next, changes := t.kernelsOf(move)
	if !changes {
		return nil, nil
	}
	// What comes is meant for the new kernel, unless it says that it is for another.
	forNext := move.After.Where(func(p packages.Package) bool {
		forAnother := slices.ContainsFunc(t.Installed.Named(current.Name), func(kernel packages.Package) bool { return t.isDriverFor(p, kernel, t.Installed) })
		return t.isDriverFor(p, next, move.After) || !forAnother && !move.Before.Has(p)
	})
	for _, p := range t.Installed {
		switch {
		case packages.MatchesAny(t.Options.WithoutDrivers, p.Name):
		case t.traitsOf(p).SideBySide && p.Version == current.Version:
			if !move.After.Has(packages.Package{Name: p.Name, Arch: p.Arch, Version: next.Version}) {
				parts = append(parts, p)
			}
		case t.isDriverFor(p, current, t.Installed):
			if !slices.ContainsFunc(forNext, func(other packages.Package) bool { return t.sameDriver(p, other) }) {
				drivers = append(drivers, p)
			}
		}
	}
	return parts, drivers
}

// withKernelParts asks as well for whatever a new kernel lacks. An erratum need not list those, and the kernel does not require them.
func (t *Transaction) withKernelParts(ctx context.Context, request packages.Request, solution *packages.Transaction) (*packages.Transaction, error) {
	_, next, _ := t.kernelsOf(solution.Move)
	parts, drivers := t.lacking(solution.Move)
	for _, p := range slices.Concat(parts, drivers) {
		spec := p.Name
		if parts.Has(p) {
			spec = packages.Package{Name: p.Name, Arch: p.Arch, Version: next.Version}.Spec()
		}
		wider := request
		wider.Install = append(slices.Clone(request.Install), spec)
		widened, err := t.solve(ctx, wider)
		if _, unsolvable := errors.AsType[*packages.Unsolvable](err); unsolvable {
			continue
		} else if err != nil {
			return nil, err
		}
		if parts, drivers := t.lacking(widened.Move); !parts.Has(p) && !drivers.Has(p) {
			request, solution = wider, widened
		}
	}
	return solution, nil
}

// CheckDrivers refuses a kernel that could do less than the running one. A part with no modules may be held or excluded.
func (t *Transaction) CheckDrivers(ctx context.Context, move packages.Move) error {
	parts, drivers := t.lacking(move)
	if len(parts)+len(drivers) == 0 {
		return nil
	}
	holds, err := t.session.Holds(ctx, parts.Names())
	if err != nil {
		return err
	}
	current, next, _ := t.kernelsOf(move)
	for _, part := range parts {
		leftOut := holds.On(part.Name) != "" || packages.MatchesAny(t.Options.Exclude, part.Name)
		if leftOut && len(t.traitsOf(part).Modules) == 0 {
			t.Warn("kernel %s comes without %s, which is held or excluded", next.Uname(), part.Name)
		} else {
			drivers = append(drivers, part)
		}
	}
	if len(drivers) == 0 {
		return nil
	}
	names := drivers.Names()
	return problem.New("the host has %s for kernel %s, and would have none for the new kernel %s", strings.Join(names, ", "), current.Uname(), next.Uname()).
		Then("enable a repository that has it for that kernel; or keep the old kernel with --exclude 'kernel*'; or go on without it with --without-driver %s", strings.Join(names, ","))
}

// goesWithItsKernel reports whether a package is of no use without a kernel that a move retires.
func (t *Transaction) goesWithItsKernel(p packages.Package, move packages.Move) bool {
	return slices.ContainsFunc(move.RetiredKernels(), func(kernel packages.Package) bool {
		return t.needsKernel(p, kernel) || move.IsSideBySide(p) && p.Version == kernel.Version
	})
}

// CheckDriversOfInstalled is CheckDrivers for a kernel that the host has already, and that is to boot after a move.
func (t *Transaction) CheckDriversOfInstalled(ctx context.Context, parts packages.List, move packages.Move) error {
	if err := t.EnsureSession(ctx); err != nil {
		return err
	}
	asIfNew := packages.Move{Before: t.Installed.Without(parts), After: move.After}
	asIfNew.Describe(t.session.Traits())
	return t.CheckDrivers(ctx, asIfNew)
}
