package host

import (
	"cmp"
	"context"
	"path"
	"slices"

	"rhel-upgrade/pkg/internal/agent"
	"rhel-upgrade/pkg/internal/host/kernel"
	"rhel-upgrade/pkg/internal/host/packages"
	"rhel-upgrade/pkg/internal/host/store"
	"rhel-upgrade/pkg/internal/release"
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

func (h *Host) checkBeforeDownload(ctx context.Context, plan *agent.Plan) (errs []error) {
	if len(plan.Changes) > 0 {
		errs = append(errs, h.checkStoreRoom(plan.DownloadBytes, "the download and the install's records"))
	}
	if slices.ContainsFunc(plan.Changes, func(c agent.Change) bool { return release.IsKernel(c.Name) && c.Action != agent.Erase }) {
		errs = append(errs, h.boot.CheckSpace(ctx), h.boot.CheckLoader(ctx))
	}
	return errs
}

// checkRoom makes sure that some changes from a set leave room for the scriptlets, the RPM database and the config.
func (h *Host) checkRoom(ctx context.Context, t *transaction, set *store.Set, changes []agent.Change) error {
	var files []string
	all := filesOf(set)
	for _, p := range packages.Needed(changes) {
		files = append(files, all[p])
	}
	replaced := packages.Needed(t.Installed.Inverse(changes))
	growth, err := packages.Growth(ctx, files, replaced)
	return cmp.Or(err,
		kernel.CheckFree(h.path("/usr"), growth+headroom, "the packages and their scriptlets"),
		kernel.CheckFree(h.path("/etc"), headroom, "the scriptlets and the config"),
		kernel.CheckFree(h.path("/var/lib/rpm"), headroom, "the RPM database"))
}
