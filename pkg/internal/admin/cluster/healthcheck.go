package cluster

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"rhel-upgrade/pkg/internal/admin/healthcheck"
	"rhel-upgrade/pkg/internal/admin/lease"
)

// HealthCheckSetup implements healthcheck.API. Every account may ask which APIs there are, and what it may do.
func (c *Client) HealthCheckSetup(ctx context.Context) (healthcheck.Setup, error) {
	return retry(ctx, func(ctx context.Context) (setup healthcheck.Setup, _ error) {
		err := c.kube.Discovery().RESTClient().Get().AbsPath("/apis/remediation.medik8s.io").Do(ctx).Error()
		if err != nil && !apierrors.IsNotFound(err) {
			return setup, err
		}
		setup.Operator = err == nil
		switch _, err := c.kube.CoreV1().Namespaces().Get(ctx, healthcheck.Namespace, metav1.GetOptions{}); {
		case err == nil:
			setup.Namespace = healthcheck.Present
		case apierrors.IsNotFound(err):
			setup.Namespace = healthcheck.Absent
			return setup, nil
		case !apierrors.IsForbidden(err):
			return setup, err
		}
		setup.Lacking, err = c.lackingOnHealthLeases(ctx)
		return setup, err
	})
}

func (c *Client) lackingOnHealthLeases(ctx context.Context) (verbs []string, _ error) {
	for _, verb := range []string{"get", "create", "update", "delete"} {
		question := &authorizationv1.SelfSubjectAccessReview{}
		question.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Namespace: healthcheck.Namespace, Verb: verb, Group: coordinationv1.GroupName, Resource: "leases"}
		answer, err := c.kube.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, question, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		} else if !answer.Status.Allowed {
			verbs = append(verbs, verb)
		}
	}
	return verbs, nil
}

func (c *Client) healthLeases() coordinationclient.LeaseInterface {
	return c.kube.CoordinationV1().Leases(healthcheck.Namespace)
}

func explainHealthLease(verb, name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s the Lease %s/%s: %w", verb, healthcheck.Namespace, name, err)
}

// ReadHealthLease implements healthcheck.API.
func (c *Client) ReadHealthLease(ctx context.Context, name string) (*coordinationv1.Lease, time.Time, error) {
	found, err := retry(ctx, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return c.healthLeases().Get(ctx, name, metav1.GetOptions{})
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, c.clock.now(), nil
	case err != nil:
		return nil, time.Time{}, explainHealthLease("read", name, err)
	}
	return found, c.clock.now(), nil
}

// WriteHealthLease implements healthcheck.API.
func (c *Client) WriteHealthLease(ctx context.Context, changed *coordinationv1.Lease) error {
	err := writeLease(ctx, c.healthLeases(), changed)
	if apierrors.IsNotFound(err) { // there is no such namespace, which the account could not see
		return nil
	}
	return explainHealthLease("take", changed.Name, err)
}

// RemoveHealthLease implements healthcheck.API.
func (c *Client) RemoveHealthLease(ctx context.Context, read *coordinationv1.Lease) error {
	_, err := retry(ctx, func(ctx context.Context) (any, error) {
		err := c.healthLeases().Delete(ctx, read.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &read.ResourceVersion}})
		if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
			err = lease.ErrConflict
		}
		return nil, err
	})
	return explainHealthLease("remove", read.Name, err)
}
