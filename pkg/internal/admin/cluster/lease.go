package cluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"rhel-upgrade/pkg/internal/admin/lease"
)

const (
	leasePrefix       = "rhel-upgrade-"
	processAnnotation = "rhel-upgrade/process"
	aboutAnnotation   = "rhel-upgrade/about"
)

func (c *Client) leases() coordinationclient.LeaseInterface {
	return c.kube.CoordinationV1().Leases(mcoNamespace)
}

func explainLease(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("take the Lease %s/%s: %w", mcoNamespace, leasePrefix+name, err)
}

// ReadLease implements lease.Store.
func (c *Client) ReadLease(ctx context.Context, name string) (lease.Record, error) {
	found, err := retry(ctx, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return c.leases().Get(ctx, leasePrefix+name, metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return lease.Record{}, nil
	} else if err != nil {
		return lease.Record{}, explainLease(name, err)
	}
	return recordOf(found), nil
}

func recordOf(found *coordinationv1.Lease) lease.Record {
	record := lease.Record{Process: found.Annotations[processAnnotation], About: found.Annotations[aboutAnnotation], Version: found.ResourceVersion}
	if found.Spec.HolderIdentity != nil {
		record.Holder = *found.Spec.HolderIdentity
	}
	return record
}

// NodeLease is a node's Lease, and how long its holder has given no sign of life.
type NodeLease struct {
	lease.Record
	Age time.Duration
}

// NodeLeases lists them by node. Their ages are by the API server's clock alone, as those of the runs and our own may be off.
func (c *Client) NodeLeases(ctx context.Context) (map[string]NodeLease, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := c.leases().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	leases, ages := map[string]NodeLease{}, map[string]time.Duration{}
	for _, found := range list.Items {
		written := found.CreationTimestamp.Time
		for _, entry := range found.ManagedFields {
			if entry.Time != nil && entry.Time.After(written) {
				written = entry.Time.Time
			}
		}
		ages[found.Name] = c.clock.now().Sub(written)
	}
	for _, found := range list.Items {
		if node, ours := strings.CutPrefix(found.Name, leasePrefix+lease.OfNode("")); ours {
			held := NodeLease{recordOf(&found), ages[found.Name]}
			if age, beats := ages[leasePrefix+lease.OfRun(held.Holder)]; beats {
				held.Age = min(held.Age, age)
			}
			leases[node] = held
		}
	}
	return leases, nil
}

// WriteLease implements lease.Store.
func (c *Client) WriteLease(ctx context.Context, name string, record lease.Record) error {
	object := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: leasePrefix + name, ResourceVersion: record.Version, Annotations: map[string]string{processAnnotation: record.Process, aboutAnnotation: record.About}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &record.Holder, LeaseDurationSeconds: new(int32(lease.Duration.Seconds())), RenewTime: new(metav1.NowMicro())},
	}
	return explainLease(name, writeLease(ctx, c.leases(), object))
}

// writeLease creates one that has no version. It fails with lease.ErrConflict if another write came first.
func writeLease(ctx context.Context, leases coordinationclient.LeaseInterface, object *coordinationv1.Lease) error {
	isNew := object.ResourceVersion == ""
	_, err := retry(ctx, func(ctx context.Context) (written *coordinationv1.Lease, err error) {
		if isNew {
			written, err = leases.Create(ctx, object, metav1.CreateOptions{})
		} else {
			written, err = leases.Update(ctx, object, metav1.UpdateOptions{})
		}
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && !isNew {
			err = lease.ErrConflict
		}
		return written, err
	})
	return err
}

// RemoveLease implements lease.Store.
func (c *Client) RemoveLease(ctx context.Context, name, version string) error {
	return c.leases().Delete(ctx, leasePrefix+name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &version}})
}

// AwaitLease implements lease.Store.
func (c *Client) AwaitLease(ctx context.Context, name, version string, limit time.Duration) error {
	return awaitChange(ctx, limit, func(ctx context.Context) (watch.Interface, error) {
		return c.leases().Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + leasePrefix + name, ResourceVersion: version})
	})
}
