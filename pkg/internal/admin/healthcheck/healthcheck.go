// Package healthcheck keeps Node Health Check from resetting a node that is down for its install.
// The medik8s operators leave a node alone while another party holds its Lease in their namespace.
package healthcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/utils/ptr"

	"rhel-upgrade/pkg/internal/admin/lease"
	"rhel-upgrade/pkg/internal/common/problem"
)

const (
	Namespace = "medik8s-leases"
	// Holder is the same for every run, so that the next one goes on with the Lease of one that died. Our own Leases keep runs apart.
	Holder = "rhel-upgrade"
	// backdated allows for the operator's clock. It takes over a Lease that was renewed in its future.
	backdated = time.Minute
)

// ErrTaken is for a Lease that another party holds.
var ErrTaken = errors.New("another party has the node's Lease in " + Namespace)

// Presence is what can be told of a thing that an account may not be allowed to see.
type Presence int

// The answers.
const (
	Unknown Presence = iota
	Absent
	Present
)

// Setup is how a cluster stands with those operators.
type Setup struct {
	// Operator says that the cluster serves Node Health Check's API.
	Operator  bool
	Namespace Presence
	// Lacking has the verbs on its Leases that the account may not use.
	Lacking []string
}

// API is the cluster.
type API interface {
	HealthCheckSetup(ctx context.Context) (Setup, error)
	// ReadHealthLease returns nil for one that does not exist, and the API server's time.
	ReadHealthLease(ctx context.Context, name string) (*coordinationv1.Lease, time.Time, error)
	// WriteHealthLease and RemoveHealthLease fail with lease.ErrConflict unless it is still as it was read.
	WriteHealthLease(ctx context.Context, changed *coordinationv1.Lease) error
	RemoveHealthLease(ctx context.Context, read *coordinationv1.Lease) error
}

// Leases are those of one cluster. Where it has no such operator, they do nothing.
type Leases struct {
	API   API
	known atomic.Pointer[Setup]
}

func nameOf(node string) string { return strings.ToLower("node-" + node) }

// HowToRemove is for a Lease of ours that is left behind.
func HowToRemove(node string) string {
	return fmt.Sprintf("remove it with: oc -n %s delete lease %s", Namespace, nameOf(node))
}

func (l *Leases) setup(ctx context.Context) (Setup, error) {
	if known := l.known.Load(); known != nil {
		return *known, nil
	}
	setup, err := l.API.HealthCheckSetup(ctx)
	if err != nil {
		return setup, fmt.Errorf("look for Node Health Check: %w", err)
	}
	l.known.Store(&setup)
	return setup, nil
}

// inUse is false with no error where there is nobody to hold off.
func (l *Leases) inUse(ctx context.Context) (bool, error) {
	setup, err := l.setup(ctx)
	switch {
	case err != nil, setup.Namespace == Absent:
		return false, err
	case setup.Lacking == nil:
		return true, nil
	case setup.Operator || setup.Namespace == Present:
		return false, problem.New("Node Health Check may reset the node in the middle of its install, as this account may not %s leases in the namespace %s", strings.Join(setup.Lacking, ", "), Namespace).
			Then("give it those rights, as rbac-health-check.yaml does")
	}
	return false, nil
}

// Check refuses an account that could not hold the operator off.
func (l *Leases) Check(ctx context.Context) (warnings []string, _ error) {
	if _, err := l.inUse(ctx); err != nil {
		return nil, err
	}
	setup, err := l.setup(ctx)
	if setup.Operator && setup.Namespace == Absent {
		warnings = append(warnings, "Node Health Check is installed, and there is no namespace "+Namespace+" in which to hold it off; pause any NodeHealthCheck that selects the node")
	}
	return warnings, err
}

// OtherHolder names the party that has a node's Lease, unless that is us or nobody.
func (l *Leases) OtherHolder(ctx context.Context, node string) (string, error) {
	if inUse, err := l.inUse(ctx); !inUse {
		return "", err
	}
	found, now, err := l.API.ReadHealthLease(ctx, nameOf(node))
	return otherHolder(found, now), err
}

func isOurs(found *coordinationv1.Lease) bool {
	return found != nil && ptr.Deref(found.Spec.HolderIdentity, "") == Holder
}

// otherHolder goes by the times in the Lease, as the operators do.
func otherHolder(found *coordinationv1.Lease, now time.Time) string {
	if found == nil || isOurs(found) || found.Spec.RenewTime == nil || found.Spec.LeaseDurationSeconds == nil {
		return ""
	}
	if ends := found.Spec.RenewTime.Add(time.Duration(*found.Spec.LeaseDurationSeconds) * time.Second); ends.Before(now) {
		return ""
	}
	return cmp.Or(ptr.Deref(found.Spec.HolderIdentity, ""), "a party with no name")
}

// Hold takes or renews a node's Lease, for so long from now.
func (l *Leases) Hold(ctx context.Context, node *corev1.Node, length time.Duration) error {
	return l.change(ctx, node.Name, func(found *coordinationv1.Lease, now time.Time) error {
		if otherHolder(found, now) != "" {
			return ErrTaken
		}
		return l.API.WriteHealthLease(ctx, heldFrom(found, node, now.Add(-backdated), length+backdated))
	})
}

func heldFrom(found *coordinationv1.Lease, node *corev1.Node, start time.Time, length time.Duration) *coordinationv1.Lease {
	held := cmp.Or(found.DeepCopy(), &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: nameOf(node.Name)}})
	held.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
	spec := &held.Spec
	spec.RenewTime, spec.LeaseDurationSeconds = &metav1.MicroTime{Time: start}, new(int32(min(length.Seconds(), math.MaxInt32)))
	if !isOurs(found) {
		spec.HolderIdentity, spec.AcquireTime = new(Holder), spec.RenewTime
		spec.LeaseTransitions = new(ptr.Deref(spec.LeaseTransitions, -1) + 1)
	}
	return held
}

// Release removes a node's Lease if it is ours.
func (l *Leases) Release(ctx context.Context, node string) error {
	if setup, err := l.setup(ctx); err != nil || setup.Lacking != nil { // such an account has taken none
		return err
	}
	return l.change(ctx, node, func(found *coordinationv1.Lease, _ time.Time) error {
		if !isOurs(found) {
			return nil
		}
		return l.API.RemoveHealthLease(ctx, found)
	})
}

// mostRaces is how often a write may lose to another's.
const mostRaces = 5

func (l *Leases) change(ctx context.Context, node string, write func(found *coordinationv1.Lease, now time.Time) error) error {
	if inUse, err := l.inUse(ctx); !inUse {
		return err
	}
	for races := 0; ; races++ {
		found, now, err := l.API.ReadHealthLease(ctx, nameOf(node))
		if err == nil {
			err = write(found, now)
		}
		if !errors.Is(err, lease.ErrConflict) || races == mostRaces {
			return err
		}
	}
}
