package resolve

import (
	"context"
	"slices"

	"rhel-upgrade/pkg/internal/common/problem"
	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// CrossesMinor reports whether the host's kubelet or CRI-O is of another minor than the transaction's.
func (t *Transaction) CrossesMinor() bool { return t.CheckPins(t.Installed) != nil }

// LeftByRollbacks is true of the boot loader: once a new shim has booted, Secure Boot may refuse the old shim and GRUB.
func LeftByRollbacks(p packages.Package) bool { return release.BootLoader(p.Name) }

// WayBack is the move that undoes another, but for the packages that stay: the boot loader, and those that it cannot do without.
func (t *Transaction) WayBack(ctx context.Context, move packages.Move) (back packages.Move, stays []string) {
	staying := move.Added().Where(LeftByRollbacks)
	if len(staying) == 0 {
		return move.Reverse(), nil
	}
	// If dnf cannot say, the test of the rollback will.
	if needed, err := t.session.Solve(ctx, packages.Request{Install: staying.Specs(), RetireNone: true, NoExtras: true}); err == nil {
		staying = staying.With(move.Added().Named(needed.Added().Names()...))
	}
	stays = staying.Names()
	return move.Reverse().OnHost(move.After, func(p packages.Package) bool { return slices.Contains(stays, p.Name) }), stays
}

// CheckIrreplaceableFiles is for a set that cannot be staged anew.
func CheckIrreplaceableFiles(set *store.Set) error {
	if err := set.Files.Check(); err != nil {
		return problem.From(err).Then("fetch that very package with dnf download, put it there, then run this again")
	}
	return nil
}
