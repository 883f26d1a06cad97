package probe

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

func (h *Host) CheckStoreRoom(bytes int64, purpose string) error {
	dir := store.Dir // it may be a file system of its own
	if !h.Exists(dir) {
		dir = path.Dir(dir)
	}
	return kernel.CheckFree(h.Path(dir), bytes+store.ReserveBytes, purpose)
}

func (h *Host) CheckBeforeDownload(ctx context.Context, move packages.Move, downloadBytes int64) (errs []error) {
	if !move.Empty() {
		errs = append(errs, h.CheckStoreRoom(downloadBytes, "the download and the install's records"))
	}
	if move.BringsKernel() {
		errs = append(errs, h.CheckBootRoom(ctx, move), h.Boot.CheckLoader(ctx))
	}
	return errs
}

// CheckBootRoom counts on the room of a retired kernel, whose files go before the new ones are written.
func (h *Host) CheckBootRoom(ctx context.Context, move packages.Move) error {
	var retired []string
	if !move.Rollback { // a rollback erases nothing before its reboot
		for _, p := range move.RetiredKernels() {
			retired = append(retired, p.Uname())
		}
	}
	return h.Boot.CheckSpace(ctx, slices.Compact(slices.Sorted(slices.Values(retired))))
}

// CheckRoom makes sure that a move leaves room for the scriptlets, the RPM database and the config.
func (h *Host) CheckRoom(ctx context.Context, move packages.Move, files store.Files) error {
	growth, err := packages.Growth(ctx, files.Paths().Of(move.Added()), move.Removed())
	return cmp.Or(err,
		kernel.CheckFree(h.Path("/usr"), growth+headroom, "the packages and their scriptlets"),
		kernel.CheckFree(h.Path("/etc"), headroom, "the scriptlets and the config"),
		kernel.CheckFree(h.Path("/var/lib/rpm"), headroom, "the RPM database"))
}
