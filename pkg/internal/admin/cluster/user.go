package cluster

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var users = schema.GroupVersionResource{Group: "user.openshift.io", Version: "v1", Resource: "users"}

// User is the API server's name for whoever is asking. Everybody may ask that.
func (c *Client) User(ctx context.Context) (string, error) {
	return retry(ctx, func(ctx context.Context) (string, error) {
		review, err := c.kube.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err == nil {
			return review.Status.UserInfo.Username, nil
		} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return "", err
		}
		user, err := c.dynamic.Resource(users).Get(ctx, "~", metav1.GetOptions{}) // before Kubernetes 1.28
		if err != nil {
			return "", err
		}
		return user.GetName(), nil
	})
}
