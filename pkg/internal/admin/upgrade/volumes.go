package upgrade

import (
	"context"
	"fmt"
	"strings"
	"time"

	"rhel-upgrade/pkg/internal/admin/nodestate"
	"rhel-upgrade/pkg/internal/common/layout"
)

const (
	volumePatience     = 2 * time.Minute
	volumeLookInterval = time.Second
)

// awaitVolumes keeps the kubelet running until it has reported the evicted pods' volumes as free.
// Without that word Kubernetes attaches them nowhere else for six minutes.
func (n *Node) awaitVolumes(ctx context.Context) error {
	if !n.kubeletMayWork() || len(n.marks.Node().Status.VolumesInUse) == 0 {
		return nil
	}
	staying, err := n.Cluster.Pods(ctx, n.Result.Node)
	if err != nil {
		return err
	}
	kept, err := n.Cluster.KeptVolumes(ctx, staying)
	if err != nil {
		return err
	} else if kept.Unread {
		n.journal.Warn("this account may not read PersistentVolumeClaims and PersistentVolumes, so the drain could only count the volumes in use; apply this release's rbac.yaml")
	}
	for start := time.Now(); n.kubeletMayWork(); {
		leaving := kept.Leaving(n.marks.Node())
		if leaving == nil {
			return nil
		} else if time.Since(start) >= volumePatience {
			n.journal.Warn(fmt.Sprintf("after %s the node still had volumes in use, so their pods may not start elsewhere for six minutes: %s", volumePatience, strings.Join(leaving, ", ")))
			return nil
		}
		n.journal.Doing("waiting for the kubelet to release " + layout.FirstFew(leaving))
		n.known.podsListed = false
		if err := n.awaitChange(ctx, volumeLookInterval); err != nil {
			return err
		} else if err := n.checkMayEvict(ctx); err != nil {
			return err
		}
		if !nodestate.Ready(n.marks.Node()) {
			// Only the host can tell a blip from a kubelet that has stopped. With no answer the wait goes on.
			_ = n.askFacts(ctx)
		}
	}
	return nil
}
