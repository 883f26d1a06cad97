package host

import (
	"cmp"
	"context"
	"path"
	"slices"

	"rhel-upgrade/pkg/internal/host/kernel"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
)

// headroom is what has to be left once the packages are in. rpm's own test is content with nothing.
const headroom = 64 << 20

func (h *Host) checkStoreRoom(bytes int64, purpose string) error {
	dir := store.Dir // it may be a file system of its own
	if !h.exists(dir) {
		dir = path.Dir(dir)
	}
	return kernel.CheckFree(h.path(dir), bytes+store.ReserveBytes, purpose)
}

func (h *Host) checkBeforeDownload(ctx context.Context, move packages.Move, downloadBytes int64) (errs []error) {
	if !move.Empty() {
		errs = append(errs, h.checkStoreRoom(downloadBytes, "the download and the install's records"))
	}
	if bringsKernel(move) {
		errs = append(errs, checkBootRoom(ctx, h.boot, move), h.boot.CheckLoader(ctx))
	}
	return errs
}

func bringsKernel(move packages.Move) bool { return len(move.Added().Named(move.Kernels...)) > 0 }

// checkBootRoom counts on the room of a retired kernel, whose files go before the new ones are written.
func checkBootRoom(ctx context.Context, boot kernel.Boot, move packages.Move) error {
	var retired []string
	if !move.Back { // a rollback erases nothing before its reboot
		for _, p := range retiredKernels(move) {
			retired = append(retired, unameOf(p))
		}
	}
	return boot.CheckSpace(ctx, slices.Compact(slices.Sorted(slices.Values(retired))))
}

// checkRoom makes sure that a move leaves room for the scriptlets, the RPM database and the config.
func (h *Host) checkRoom(ctx context.Context, move packages.Move, files store.Files) error {
	growth, err := packages.Growth(ctx, files.Paths().Of(move.Added()), move.Removed())
	return cmp.Or(err,
		kernel.CheckFree(h.path("/usr"), growth+headroom, "the packages and their scriptlets"),
		kernel.CheckFree(h.path("/etc"), headroom, "the scriptlets and the config"),
		kernel.CheckFree(h.path("/var/lib/rpm"), headroom, "the RPM database"))
}
