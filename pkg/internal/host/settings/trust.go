package settings

import (
	"context"

	"rhel-upgrade/pkg/internal/common/release"
	"rhel-upgrade/pkg/internal/host/command"
	"rhel-upgrade/pkg/internal/host/store"
)

// ExtractTrust is owed once for each staged set: MCD writes the cluster's CAs as an anchor file and does not always extract them.
func ExtractTrust(ctx context.Context, sets store.Store, to release.Version) error {
	set, err := sets.Set(to)
	if set == nil || set.TrustExtracted || !command.Exists("update-ca-trust") {
		return err
	}
	if _, err := command.Run(ctx, "update-ca-trust"); err != nil {
		return err
	}
	set.TrustExtracted = true
	return sets.SaveSet(set)
}
