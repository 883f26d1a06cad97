// Package cluster is what an upgrade asks of the API server.
package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"rhel-upgrade/pkg/internal/admin/login"
	"rhel-upgrade/pkg/internal/admin/snapshot"
)

const (
	mcoNamespace   = "openshift-machine-config-operator"
	fieldManager   = "rhel-upgrade"
	requestTimeout = 30 * time.Second
)

// Client talks to one cluster.
type Client struct {
	kube    kubernetes.Interface
	dynamic dynamic.Interface
	live    *snapshot.Live
	events  sync.WaitGroup
	policy  atomic.Pointer[schema.GroupVersion]
	budgets atomic.Pointer[watched[*unstructured.UnstructuredList]]
	// pods has the *nodePods of each node whose pods are being watched.
	pods  sync.Map
	clock *serverClock
}

// New makes no request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.WarningHandler = 200, 400, rest.NoWarnings{}
	clock := &serverClock{}
	config.Wrap(clock.setBy)
	kube, kubeErr := kubernetes.NewForConfig(config)
	dyn, dynErr := dynamic.NewForConfig(config)
	live, liveErr := snapshot.NewLive(config)
	return &Client{kube: kube, dynamic: dyn, live: live, clock: clock}, errors.Join(kubeErr, dynErr, liveErr)
}

// retry repeats a request through an API server's restart or a lapse of the login, and a read-modify-write that lost a race.
func retry[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	start := time.Now()
	for delay := 10 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		result, err := request(attempt)
		cancel()
		// A server that has just started refuses everyone until it has loaded the roles.
		warmingUp := apierrors.IsForbidden(err) && delay > 10*time.Millisecond && time.Since(start) < 30*time.Second
		if err == nil || !transient(err) && !warmingUp || time.Since(start) > login.Patience {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, context.Cause(ctx)
		case <-time.After(delay):
		}
	}
}

func transient(err error) bool {
	if login.Lasting(err) {
		return false
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsHTTP2ConnectionLost(err) || utilnet.IsProbableEOF(err) ||
		apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) ||
		apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}
