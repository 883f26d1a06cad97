package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"rhel-upgrade/pkg/internal/common/lists"
)

// KeptVolumes are those of the pods that stay on a drained node.
type KeptVolumes struct {
	Named []corev1.UniqueVolumeName
	// Unnamed counts those whose name on the Node is not known. Unread says that this is for want of a right.
	Unnamed int
	Unread  bool
}

// Leaving lists the volumes that a Node has in use, unless the pods that stay can account for them all.
func (k KeptVolumes) Leaving(node *corev1.Node) (names []string) {
	for _, name := range node.Status.VolumesInUse {
		if !slices.Contains(k.Named, name) {
			names = append(names, string(name))
		}
	}
	if len(names) <= k.Unnamed {
		return nil
	}
	return names
}

// KeptVolumes makes a request only for a pod that has a claim, which few DaemonSets do.
func (c *Client) KeptVolumes(ctx context.Context, staying []corev1.Pod) (kept KeptVolumes, _ error) {
	var claims []types.NamespacedName
	for i := range staying {
		pod := &staying[i]
		if hasFinished(pod) {
			continue
		}
		for _, volume := range pod.Spec.Volumes {
			switch {
			case volume.PersistentVolumeClaim != nil:
				claims = lists.Union(claims, types.NamespacedName{Namespace: pod.Namespace, Name: volume.PersistentVolumeClaim.ClaimName})
			case volume.Ephemeral != nil:
				claims = lists.Union(claims, types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name + "-" + volume.Name})
			case isDisk(volume.VolumeSource):
				kept.Unnamed++
			}
		}
	}
	for _, claim := range claims {
		switch source, err := c.sourceOf(ctx, claim); {
		case apierrors.IsForbidden(err):
			kept.Unnamed, kept.Unread = kept.Unnamed+1, true
		case apierrors.IsNotFound(err), err == nil && isNeverAttached(source):
		case err != nil:
			return kept, fmt.Errorf("read the claim %s: %w", claim, err)
		case source.CSI != nil:
			kept.Named = append(kept.Named, corev1.UniqueVolumeName("kubernetes.io/csi/"+source.CSI.Driver+"^"+source.CSI.VolumeHandle))
		default: // each of the older plugins has its own way to name one
			kept.Unnamed++
		}
	}
	return kept, nil
}

// sourceOf is nil for a claim that is not bound.
func (c *Client) sourceOf(ctx context.Context, name types.NamespacedName) (*corev1.PersistentVolumeSource, error) {
	return retry(ctx, func(ctx context.Context) (*corev1.PersistentVolumeSource, error) {
		claim, err := c.kube.CoreV1().PersistentVolumeClaims(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if err != nil || claim.Spec.VolumeName == "" {
			return nil, err
		}
		volume, err := c.kube.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return &volume.Spec.PersistentVolumeSource, nil
	})
}

// isDisk reports whether a volume that is written into a pod is of a kind that gets attached.
func isDisk(v corev1.VolumeSource) bool {
	return v.ISCSI != nil || v.FC != nil || v.RBD != nil || v.VsphereVolume != nil || v.Cinder != nil ||
		v.AWSElasticBlockStore != nil || v.AzureDisk != nil || v.GCEPersistentDisk != nil
}

func isNeverAttached(v *corev1.PersistentVolumeSource) bool {
	return v == nil || v.NFS != nil || v.Local != nil || v.HostPath != nil || v.CephFS != nil || v.Glusterfs != nil || v.AzureFile != nil
}
